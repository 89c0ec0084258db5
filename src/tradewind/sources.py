"""Declarations of what to ingest. The recipes carry them out; the job graph only names them."""

from typing import Literal

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveInt

from tradewind.settings import Locations, Period, Settings


class Source(Settings):
    """One entry of `sources`."""

    recipe: str | None = None
    """How to read it. By default the recipe of the entry's name, or `files` if there is none."""
    files: Locations = ()
    """Paths, URLs or `*` patterns to read in place of the provider's files."""
    url: str | None = None
    """Another address for the provider."""
    variable: str | None = None
    """Needed only when the files hold several fields."""
    select: dict[str, float | str] = {}
    """A label for each extra axis, such as `level: 500` (hPa)."""
    grid: Literal["pacific", "global", "mean"] | None = None
    """The grid to store it on, or its global mean. By default the recipe's, mostly its own."""
    years: Period | None = None
    """Keep these years only."""
    options: dict[str, JsonValue] = {}
    """Settings that belong to one recipe."""
    licence: str | None = None
    """Recorded with the data. By default the recipe's."""
    citation: str | None = None
    """Recorded with the data. By default the recipe's."""
    overdue_days: PositiveInt | Literal["never"] | None = Field(None, exclude=True)
    """How long after the end of its last month it is late. By default the recipe's, if the files
    come from the provider. Changing it ingests nothing."""


class File(Settings):
    """One file or Zarr store that has been located."""

    url: str
    mirrors: tuple[str, ...] = ()
    checksum: str | None = None
    """As `sha256:HEX`, with any algorithm of hashlib."""
    size: int | None = None
    redacted: bool = False
    """Whether `url` has lost a login or query in the store, and so may name other data."""


class Ingest(Settings):
    """One dataset to keep current."""

    name: str
    source: Source
    located: tuple[File, ...] = ()
    """Its files, if a search has already found them."""
    expect: dict[str, str] = {}
    """Global attributes that a file must not contradict."""
    shrink_only: bool = False
    """Move to the source's `grid` only if that has fewer cells than the files' own."""


class Pipelines(Settings):
    """The `ingest` section: how the recipes' Beam pipelines run."""

    beam: dict[str, JsonValue] = {}
    """Beam pipeline options, such as `runner`. By default they run in this process."""
    scratch: str | None = None
    """A URL for downloads that all workers can reach. By default a temporary folder."""
    large_mb: NonNegativeFloat = 500
    """In a deployed update, an ingest that downloads more gets a container of its own."""
