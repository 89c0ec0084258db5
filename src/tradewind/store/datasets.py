"""Ingested datasets: a canonical field, and a hash of each month of it."""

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
from tradewind.store.channel import Channel, Numbered
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind.store.strict_zarr import IN_SECONDS, open_strict


class InputFile(BaseModel):
    url: Annotated[str, AfterValidator(redact)]
    """Without credentials or query."""
    sha256: str | None
    """None for a Zarr store."""
    fingerprint: str | None
    """Changes when the file does, and is known without downloading it. None if there is none."""
    steps: tuple[int, int] | None
    """Where its time steps lie in the dataset, if they lie together."""


class DatasetManifest(Numbered):
    pointer_omits: ClassVar[set[str]] = {"files", "months", "first_declaration", "code"}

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
    """Months whose values differ from those of the release before."""
    preliminary: list[str] = []
    """Months that the provider will replace. They are fetched again at each update."""
    files: list[InputFile]
    months: dict[str, str]

    @property
    def lineage(self) -> str:
        """A hash of its settings that a corrected licence or citation leaves as it was."""
        return self.first_declaration or self.declaration

    @property
    def month_numbers(self) -> np.ndarray:
        """Its complete months, counted from January of year 0."""
        numbers = np.array([int(name[:-3]) * 12 + int(name[-2:]) - 1 for name in self.months])
        return numbers if self.last_month_complete else numbers[:-1]

    @property
    def dates(self) -> Dates:
        return Dates(self.name, self.month_numbers, self.frequency == "yr")

    def content(self, years: Years | None = None) -> str:
        """A hash of these years alone: other years may grow or change without touching it."""
        first, last = years or (-np.inf, np.inf)
        months = {name: h for name, h in self.months.items() if first <= int(name[:-3]) <= last}
        return digest([self.layout, self.synthetic, months])


def channel(root: Root, name: str) -> Channel[DatasetManifest]:
    return Channel(root, f"datasets/{name}", DatasetManifest)


def layout(field: xr.DataArray) -> str:
    grid = Grid.of(field).digest if "lat" in field.coords else None
    levels = [field[dim].values.tolist() for dim in ("level", "depth") if dim in field.dims]
    return digest([grid, levels, field.attrs.get("units")])


def hash_steps(block: xr.DataArray) -> list[tuple[int, bytes]]:
    """The month number and the hash of each time step."""
    steps = np.ascontiguousarray(block.values).reshape(block.time.size, -1)
    hashes = (hashlib.sha256(step.data).digest() for step in steps)
    return list(zip(month_numbers(block).tolist(), hashes, strict=True))


def hash_months(steps: Iterable[tuple[int, bytes]]) -> dict[str, str]:
    months: dict[str, bytes] = {}
    for month, step in steps:
        months[name_month(month)] = months.get(name_month(month), b"") + step
    return {name: digest(joined)[:20] for name, joined in months.items()}


def damaged(root: Root, dataset: DatasetManifest) -> TradewindError:
    """Set a damaged copy aside, so that the next update ingests it again; the error says so."""
    releases = channel(root, dataset.name)
    with suppress(OSError):  # a reader may have no right to write; the update will find it too
        for release in list(releases.history()):
            if release.zarr == dataset.zarr:
                releases.withdraw(release.release, "its stored copy is damaged")
    return TradewindError(
        f"the stored copy of {dataset.name} is damaged. Run the update again, which replaces it."
    )


def open_copy(root: Root, dataset: DatasetManifest) -> xr.Dataset:
    """Open a dataset's Zarr store lazily."""
    folder = f"{channel(root, dataset.name).folder}/{dataset.zarr}"
    return open_strict(root, folder, lambda: damaged(root, dataset), decode_times=IN_SECONDS)


def load(
    root: Root, dataset: DatasetManifest, years: Years | None = None, grid: Target | None = None
) -> xr.DataArray:
    """Read some years, a chunk at a time, and check them against their hashes."""
    field = open_copy(root, dataset)[dataset.variable]
    chunk = np.arange(field.time.size) // field.encoding["chunks"][0]
    field = field.assign_coords(chunk=("time", chunk))
    field = select_years(field, years) if years else field
    edges = [0, *np.flatnonzero(np.diff(field["chunk"])) + 1, field.time.size]
    blocks, steps = [], []
    for start, stop in pairwise(edges):
        try:
            block = field.isel(time=slice(start, stop)).drop_vars("chunk").load().drop_encoding()
        except RuntimeError as error:  # a chunk that does not decompress
            raise damaged(root, dataset) from error
        steps += hash_steps(block)
        blocks.append(regrid(block, grid) if grid else block)
    if not hash_months(steps).items() <= dataset.months.items():
        raise damaged(root, dataset)
    return concatenate(blocks)
