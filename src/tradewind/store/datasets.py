"""Ingested datasets: a canonical field in Zarr, and a manifest with a hash of each month."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr
from pydantic import AfterValidator, BaseModel

from tradewind.climate.calendars import Dates, Years, month_numbers, name_month, select_years
from tradewind.climate.grids import Grid
from tradewind.climate.record import concatenate
from tradewind.climate.regridding import Target, regrid
from tradewind.climate.timeline import Frequency
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.store.channel import Channel, NumberedManifest
from tradewind.store.manifests import digest
from tradewind.store.root import Root, concurrently
from tradewind.store.strict_zarr import IN_SECONDS, open_strict

_CHUNKS_AT_ONCE = 4
"""Enough to hide a bucket's latency, and few enough that a fine grid is never whole in memory."""


class InputFile(BaseModel):
    """One of the source files that a dataset was ingested from."""

    url: Annotated[str, AfterValidator(redact)]
    """Its address, without credentials or query."""
    sha256: str | None
    """The hash of its content, or None for a Zarr store."""
    fingerprint: str | None
    """A value that changes when the file does and needs no download, if the source offers one."""
    steps: tuple[int, int] | None
    """The start and stop of its time steps in the dataset, or None if they are not consecutive."""


class DatasetManifest(NumberedManifest):
    """The manifest of one immutable copy of an ingested source."""

    pointer_omits: ClassVar[set[str]] = {"files", "months", "first_declaration", "code", "reader"}

    name: str
    variable: str
    frequency: Frequency
    first: str
    last: str
    last_month_complete: bool
    layout: str
    """A hash of its grid, levels and units."""
    recipe: str
    reading: str
    """A hash of the settings that decide its values."""
    reader: int = 1
    """The version of the reader that gave its values."""
    declaration: str
    """A hash of all its settings."""
    first_declaration: str | None = None
    """Its `declaration` before its licence or citation was corrected, if either was."""
    code: str | None = None
    """A hash of the recipe's source code, if that is a plug-in."""
    licence: str
    commercial_use: bool
    citation: str
    corrections: list[str]
    revised: list[str]
    """Months whose values differ from those of the previous release."""
    preliminary: list[str] = []
    """Months that the provider will replace. They are fetched again at each update."""
    files: list[InputFile]
    months: dict[str, str]
    """The hash of each month's values, by "YYYY-MM", in time order."""

    @property
    def lineage(self) -> str:
        """A hash of its settings that stays the same when a licence or citation is corrected."""
        return self.first_declaration or self.declaration

    @property
    def month_numbers(self) -> np.ndarray:
        """Its complete months, counted from January of year 0."""
        numbers = np.array([int(name[:-3]) * 12 + int(name[-2:]) - 1 for name in self.months])
        return numbers if self.last_month_complete else numbers[:-1]

    @property
    def dates(self) -> Dates:
        """Its complete months, in the form that checks of a study's periods use."""
        return Dates(self.name, self.month_numbers, self.frequency == "yr")

    def content(self, years: Years | None = None) -> str:
        """Return the hash that goes into the key of a job that reads this dataset.

        Parameters
        ----------
        years
            The first and last year that the job reads; by default all. Other years may be added or
            revised without changing the hash.
        """
        first, last = years or (-np.inf, np.inf)
        months = {name: h for name, h in self.months.items() if first <= int(name[:-3]) <= last}
        return digest([self.layout, self.synthetic, months])


def channel(root: Root, name: str) -> Channel[DatasetManifest]:
    """Return the releases of a dataset.

    Parameters
    ----------
    root
        The store.
    name
        The dataset's folder under `datasets/`.
    """
    return Channel(root, f"datasets/{name}", DatasetManifest)


def layout(field: xr.DataArray) -> str:
    """Return a hash of a field's grid, levels and units.

    Parameters
    ----------
    field
        A canonical field. Its values and times do not matter.
    """
    grid = Grid.of(field).digest if "lat" in field.coords else None
    levels = [field[dim].values.tolist() for dim in ("level", "depth") if dim in field.dims]
    return digest([grid, levels, field.attrs.get("units")])


def hash_steps(block: xr.DataArray) -> list[tuple[int, bytes]]:
    """Return the month number and the SHA-256 of each time step.

    Parameters
    ----------
    block
        Steps of a canonical field, with `time` as the first dimension.
    """
    steps = np.ascontiguousarray(block.values).reshape(block.time.size, -1)
    hashes = (hashlib.sha256(step.data).digest() for step in steps)
    return list(zip(month_numbers(block).tolist(), hashes, strict=True))


def hash_months(steps: Iterable[tuple[int, bytes]]) -> dict[str, str]:
    """Combine the hashes of time steps into one for each month, keyed by "YYYY-MM".

    Parameters
    ----------
    steps
        The output of `hash_steps`, in time order. Hashing each step separately makes the result
        independent of how the record was split into blocks.
    """
    months: dict[str, bytes] = {}
    for month, step in steps:
        months[name_month(month)] = months.get(name_month(month), b"") + step
    return {name: digest(joined)[:20] for name, joined in months.items()}


def damaged(root: Root, dataset: DatasetManifest) -> TradewindError:
    """Withdraw a damaged copy, so that the next update ingests it again.

    Parameters
    ----------
    root
        The store.
    dataset
        The manifest of the damaged copy.

    Returns
    -------
    TradewindError
        The error for the caller to raise.
    """
    releases = channel(root, dataset.name)
    with suppress(OSError):  # a read-only user cannot withdraw; the next update will
        for release in list(releases.history()):
            # Several releases share one Zarr store if only their manifests differ.
            if release.zarr == dataset.zarr:
                releases.withdraw(release.release, "its stored copy is damaged")
    return TradewindError(
        f"the stored copy of {dataset.name} is damaged. Run the update again, which replaces it."
    )


def open_copy(root: Root, dataset: DatasetManifest) -> xr.Dataset:
    """Open a dataset's Zarr store lazily. Reading a lost chunk raises the error of `damaged`.

    Unlike `load`, this does not check the values against their hashes.

    Parameters
    ----------
    root
        The store.
    dataset
        The manifest of the copy to open.
    """
    folder = f"{channel(root, dataset.name).folder}/{dataset.zarr}"
    return open_strict(root, folder, lambda: damaged(root, dataset), decode_times=IN_SECONDS)


def load(
    root: Root, dataset: DatasetManifest, years: Years | None = None, grid: Target | None = None
) -> xr.DataArray:
    """Read a dataset into memory, a few chunks at a time, and verify each month's hash.

    Parameters
    ----------
    root
        The store.
    dataset
        The manifest of the copy to read.
    years
        The first and last year to read; by default all.
    grid
        The grid to interpolate each chunk to; by default the stored one.

    Returns
    -------
    xarray.DataArray
        A canonical field.

    Raises
    ------
    TradewindError
        If the copy is damaged. It is then withdrawn; see `damaged`.
    """
    field = open_copy(root, dataset)[dataset.variable]
    # Label each step with its chunk before selecting years, so that the blocks follow the chunk
    # boundaries and each chunk is read once.
    chunk = np.arange(field.time.size) // field.encoding["chunks"][0]
    field = field.assign_coords(chunk=("time", chunk))
    field = select_years(field, years) if years else field
    edges = [0, *np.flatnonzero(np.diff(field["chunk"])) + 1, field.time.size]
    spans = [slice(*span) for span in pairwise(edges)]

    def fetch(span: slice) -> xr.DataArray:
        try:
            return field.isel(time=span).drop_vars("chunk").load().drop_encoding()
        except RuntimeError as error:  # a chunk that does not decompress
            raise damaged(root, dataset) from error

    blocks, steps = [], []
    for first in range(0, len(spans), _CHUNKS_AT_ONCE):
        for block in concurrently(fetch, spans[first : first + _CHUNKS_AT_ONCE]):
            # The hashes are of the stored values, so they are taken before regridding.
            steps += hash_steps(block)
            blocks.append(regrid(block, grid) if grid else block)
    if not hash_months(steps).items() <= dataset.months.items():
        raise damaged(root, dataset)
    return concatenate(blocks)
