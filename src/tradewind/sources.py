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
    """The name of the built-in recipe that reads the source, or `package.module:Class`.

    By default it is the recipe with the entry's name, or else `files`.
    """
    files: Locations = ()
    """Paths, URLs or `*` patterns to read in place of the provider's files.

    The provider's login is then not needed.
    """
    pattern: Annotated[str, AfterValidator(_importable)] | None = Field(None, exclude_if=_unset)
    """A pangeo-forge `FilePattern` to read in place of the provider's files, as `module:name`."""
    stored: bool | Annotated[tuple[_Part, ...], Listed] = Field(False, exclude_if=_unset)
    """`true` if a Beam pipeline of yours stores the source, or the names of its parts.

    Such an entry takes no other setting but `overdue_days`.
    """
    url: str | None = None
    """Another address for the provider, such as a mirror."""
    variable: str | None = None
    """The name of the field to read. It is needed only when the files hold several."""
    select: dict[str, float | str] = {}
    """The label to pick along each extra axis, such as `{level: 500}` in hPa."""
    stamps: Literal["start", "end"] | None = Field(None, exclude_if=_unset)
    """Whether a mean is dated at the `start` or the `end` of its period.

    It is needed only if the files do not show that.
    """
    grid: Literal["pacific", "global", "mean"] | None = None
    """Store the field on the `pacific` or the `global` grid, or as its global `mean`.

    Most recipes default to the files' own grid, and the studies regrid as they need.
    """
    years: Period | None = None
    """The first and last year to keep.

    It also limits the download if the provider has a file for each period.
    """
    options: dict[str, JsonValue] = {}
    """The settings that belong to one recipe, such as `{members: 20}`."""
    licence: str | None = None
    """The licence to record with the data, in place of the recipe's.

    A correction is published as a new release.
    """
    citation: str | None = None
    """The citation to record with the data, in place of the recipe's.

    A correction is published as a new release.
    """
    overdue_days: PositiveInt | Literal["never"] | None = Field(None, exclude=True)
    """The days after the end of its last month until the source counts as late, or `never`.

    By default it is the recipe's, if the files come from the provider. Changing it ingests nothing.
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
    """How the Beam pipelines that ingest the sources are run."""

    beam: dict[str, JsonValue] = {}
    """Beam's pipeline options, such as `runner`.

    By default a pipeline runs in the calling process.
    """
    scratch: str | None = None
    """A URL for the downloads, which all of Beam's workers must reach.

    By default it is a temporary folder or, on Dask and Dataflow, `scratch/` under the root.
    """
    large_mb: NonNegativeFloat = 500
    """An ingest that downloads more megabytes than this gets its own container or Slurm job."""

    @property
    def runner(self) -> str:
        """The short name of Beam's runner, such as "dask". Beam ignores the rest of its name."""
        name = str(self.beam.get("runner") or "FnApiRunner")
        return name.rpartition(".")[2].lower().removesuffix("runner")

    @property
    def distributed(self) -> bool:
        """Whether the runner has workers of its own, so that all datasets share one pipeline."""
        return self.runner not in _LOCAL_RUNNERS
