"""Declarations of what to ingest. The recipes carry them out; the job graph only names them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveInt,
    model_validator,
)

from tradewind.settings import Listed, Locations, Period, Settings

_Part = Annotated[str, Field(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$")]
_LOCAL_RUNNERS = ("fnapi", "direct", "bundlebaseddirect", "switchingdirect", "prism")


def _unset(value: Any) -> bool:
    """A setting that is left out of the JSON until it is set changes no hash of other sources."""
    return not value


def _importable(name: str) -> str:
    if not re.fullmatch(r"[\w.]+:[\w.]+", name):
        raise ValueError("name a FilePattern as module:name. A path with * belongs under `files`")
    return name


class Source(Settings):
    """One entry of `sources`: where a product's files are, and how to read them."""

    recipe: str | None = None
    """The recipe that reads it. By default the one with the entry's name, or else `files`."""
    files: Locations = ()
    """Paths, URLs or `*` patterns to read in place of the provider's files."""
    pattern: Annotated[str, AfterValidator(_importable)] | None = Field(None, exclude_if=_unset)
    """A pangeo-forge `FilePattern` to read in place of the provider's files, as `module:name`."""
    stored: bool | Annotated[tuple[_Part, ...], Listed] = Field(False, exclude_if=_unset)
    """Whether a pipeline of the user's stores it, or the names of the parts that it stores."""
    url: str | None = None
    """Another address for the provider."""
    variable: str | None = None
    """The name of the field to read. It is needed only when the files hold several."""
    select: dict[str, float | str] = {}
    """A label for each extra axis, such as `level: 500` (hPa)."""
    stamps: Literal["start", "end"] | None = Field(None, exclude_if=_unset)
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

    @property
    def is_own(self) -> bool:
        """Whether the user says where its data are, so that no provider is asked."""
        return bool(self.files or self.pattern or self.stored)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.pattern and self.files:
            raise ValueError("give `files` or `pattern`, not both")
        if self.stored and (unused := sorted(self.model_fields_set - {"stored", "overdue_days"})):
            raise ValueError(f"`{unused[0]}` has no effect beside `stored`. Set it in the pipeline")
        return self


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
    storage_options: dict[str, Any] | None = Field(None, exclude=True, repr=False)
    """Options for its fsspec file system, which may hold a login."""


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
    """A URL for downloads that all workers can reach.

    By default a temporary folder or, on Dask and Dataflow, one under the root.
    """
    large_mb: NonNegativeFloat = 500
    """In a deployed update, an ingest that downloads more gets a container of its own."""

    @property
    def runner(self) -> str:
        """The short name of Beam's runner, such as "dask". Beam ignores the rest of its name."""
        name = str(self.beam.get("runner") or "FnApiRunner")
        return name.rpartition(".")[2].lower().removesuffix("runner")

    @property
    def distributed(self) -> bool:
        """Whether the runner has workers of its own, so that all datasets share one pipeline."""
        return self.runner not in _LOCAL_RUNNERS
