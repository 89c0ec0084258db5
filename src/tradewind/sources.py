"""Declarations of what to ingest. The recipes carry them out; the job graph only names them."""

from typing import Literal

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveInt

from tradewind.settings import Locations, Period, Settings


class Source(Settings):
    """One entry of `sources`: where a product's files are, and how to read them."""

    recipe: str | None = None
    """The recipe that reads it. By default the one with the entry's name, or else `files`."""
    files: Locations = ()
    """Paths, URLs or `*` patterns to read in place of the provider's files."""
    url: str | None = None
    """Another address for the provider."""
    variable: str | None = None
    """The name of the field to read. It is needed only when the files hold several."""
    select: dict[str, float | str] = {}
    """A label for each extra axis, such as `level: 500` (hPa)."""
    # Left out of the JSON unless it is set, so that it does not change the hashes of other sources.
    stamps: Literal["start", "end"] | None = Field(None, exclude_if=lambda value: value is None)
    """Where in its period a mean is stamped. It is needed only if the files do not show that."""
    grid: Literal["pacific", "global", "mean"] | None = None
    """The grid to store it on, or its global mean. Most recipes default to the files' own grid."""
    years: Period | None = None
    """Keep these years only."""
    options: dict[str, JsonValue] = {}
    """Settings that belong to one recipe."""
    licence: str | None = None
    """The licence to record with the data. By default the recipe's."""
    citation: str | None = None
    """The citation to record with the data. By default the recipe's."""
    overdue_days: PositiveInt | Literal["never"] | None = Field(None, exclude=True)
    """The days after the end of its last month until it counts as late.

    By default the recipe's, if the files come from the provider. Changing it ingests nothing.
    """


class File(Settings):
    """One file or Zarr store that has been located."""

    url: str
    mirrors: tuple[str, ...] = ()
    """Other URLs to try in turn if `url` fails."""
    checksum: str | None = None
    """The provider's checksum, such as `sha256:HEX`, with any algorithm of hashlib."""
    size: int | None = None
    """The size in bytes, if the provider's index gives it."""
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
    """Whether to regrid only if the source's `grid` has fewer cells than the files' own."""


class Pipelines(Settings):
    """The `ingest` section: how the recipes' Beam pipelines run."""

    beam: dict[str, JsonValue] = {}
    """Beam pipeline options, such as `runner`. By default they run in this process."""
    scratch: str | None = None
    """A URL for downloads that all workers can reach. By default a temporary folder."""
    large_mb: NonNegativeFloat = 500
    """In a deployed update, an ingest that downloads more gets a container of its own."""
