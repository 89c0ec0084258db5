"""Declarations of what to ingest. The recipes carry them out; the job graph only names them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from tradewind.settings import Settings


def _ordered(years: tuple[int, int]) -> tuple[int, int]:
    if years[0] > years[1]:
        raise ValueError("give the first year, then the last")
    return years


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Period = Annotated[tuple[int, int], AfterValidator(_ordered)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
Locations = Annotated[tuple[str, ...], BeforeValidator(_listed)]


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


class File(Settings):
    """One file or Zarr store that has been located."""

    url: str
    mirrors: tuple[str, ...] = ()
    checksum: str | None = None
    """As `sha256:HEX`, with any algorithm of hashlib."""
    size: int | None = None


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
