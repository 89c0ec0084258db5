"""One file's variable, brought into canonical order and units as it is read."""

import math
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate import axes, missing, quantities, selection
from tradewind.climate.grids import Grid, Part, arrange
from tradewind.climate.layouts import with_dates, with_depths
from tradewind.climate.read_ahead import ReadAhead
from tradewind.climate.selection import Selection
from tradewind.climate.stamps import Hint, read_time_axis
from tradewind.climate.time_axis import TimeAxis
from tradewind.errors import TradewindError

__all__ = ["FileVariable", "Header", "Selection"]


@dataclass(frozen=True)
class Header:
    """Everything that is known about a file's variable without reading its values."""

    label: str
    """The name of the file in messages."""
    name: str
    quantity: quantities.Quantity
    time_axis: TimeAxis
    grid: Grid | None
    """None for a plain time series."""
    vertical: xr.DataArray | None
    attrs: dict[str, Any]
    chunk: int = 1
    """The number of time steps in one of the file's chunks."""
    zarr: bool = False
    """Whether its values are still in a Zarr store, where a chunk can only be read whole."""


class FileVariable:
    """One variable of one file, read lazily. Its `header` describes it.

    Parameters
    ----------
    dataset
        The file's contents, with times decoded or not.
    label
        The name of the file in messages.
    variable
        The variable's name. It is needed only if the file has several fields.
    select
        A label to pick along each extra axis.
    preferred
        Lower-case names that settle a choice among several fields.
    settled
        Whether Tradewind stored the data itself, so that their stamps are not in doubt.
    """

    def __init__(
        self,
        dataset: xr.Dataset,
        label: str,
        variable: str | None = None,
        select: Selection | None = None,
        preferred: tuple[str, ...] = (),
        settled: bool = False,
    ) -> None:
        dataset = with_depths(with_dates(dataset))
        name = axes.choose_variable(dataset, variable, preferred)
        if picked := selection.positions(dataset[name], select or {}):
            dataset = dataset.isel(picked)
        time = axes.find_time(dataset[name])
        if time is None or not time.size:
            raise TradewindError(f"'{name}' has no time steps. Use a file with at least one.")
        limits.AXIS.check(time.size, f"'{time.name}' of {time.size:,}", "Give a shorter record.")
        if time.ndim > 1:  # a forecast, which usually has one start
            dataset = dataset.isel({dim: 0 for dim, size in time.sizes.items() if size == 1})
            time = dataset[name][time.name]
        time_axis = read_time_axis(dataset, name, time, label)
        if settled:
            time_axis = replace(time_axis, hints=frozenset({Hint.SETTLED}))
        if time.ndim > 1 and np.unique(time_axis.ticks).size < time.size:
            starts = next((d for d in time.dims if axes.holds_dates(time[d])), time.dims[0])
            raise _extra_axis(dataset[name], starts)
        self._time = dict(time.sizes)
        grid, self._cells = _find_grid(dataset, name, time)

        field, known = dataset[name], (*time.dims, *self._cells, "expver")
        field, vertical = _single_level(field, [d for d in field.dims if d not in known])
        self._field = field
        values = field.size // time.size
        limits.STEP_VALUES.check(values, f"'{name}', with {values:,} a step,", "Select one level.")
        self._vertical = [d for d in field.dims if d not in known]
        top = selection.find_axis(field, "level")
        is_pressure = (
            top is not None and top.dtype.kind in "fiu" and axes.as_vertical(top) is not None
        )
        self._top = float(selection.labels(top).min()) if top is not None and is_pressure else None
        self._zero_land: dict[Grid, np.ndarray | None] = {}
        quantity = quantities.identify(field)
        attrs = {k: str(field.attrs[k]) for k in ("long_name", "standard_name") if k in field.attrs}
        if "true" in (str(source.attrs.get("synthetic")).lower() for source in (dataset, field)):
            attrs["synthetic"] = "true"
        chunks = field.encoding.get("preferred_chunks", {})
        chunk = chunks.get(time.dims[-1], 1) if time.ndim else 1
        is_lazy = not (field.variable._in_memory or field.chunks)
        zarr = bool(field.encoding.get("chunks")) and is_lazy and time.ndim == 1
        self.header = Header(label, name, quantity, time_axis, grid, vertical, attrs, chunk, zarr)
        self._ahead: ReadAhead | None = None

    @contextmanager
    def expecting(self, steps: np.ndarray, part: Part | None = None) -> Iterator[None]:
        """Announce the next calls of `read`, so that each chunk of a Zarr store is fetched once.

        Parameters
        ----------
        steps
            The positions on the file's time axis that will be read within this context, in order.
        part
            The argument of `read`, which must be the same in each call.
        """
        field, _ = self._window(part)
        size = field.dtype.itemsize
        step_bytes = size * field.size // self.header.time_axis.months.size
        chunk_bytes = size * math.prod(self._field.encoding["chunks"])
        load = partial(self._load, field)
        with closing(ReadAhead(load, steps, self.header.chunk, step_bytes, chunk_bytes)) as ahead:
            self._ahead = ahead
            try:
                yield
            finally:
                self._ahead = None

    def is_empty(self, step: int) -> bool:
        """Check whether every value of one time step is missing.

        Parameters
        ----------
        step
            A position on the file's time axis.
        """
        return bool(np.isnan(self._standardised(np.array([step]), None, None)[0]).all())

    def read(
        self, steps: np.ndarray, dates: np.ndarray, part: Part | None = None
    ) -> tuple[np.ndarray, set[str]]:
        """Read some time steps, and convert them to canonical order and units.

        Parameters
        ----------
        steps
            Positions on the file's time axis.
        dates
            The date of each step, for error messages.
        part
            The positions to keep along each axis of the canonical grid; by default all.

        Returns
        -------
        values
            float32, with the axes time, then vertical if any, then those of the grid if any.
        notes
            A description of each correction that was made.
        """
        fetched = self._ahead.take(steps) if self._ahead else None
        values, notes = self._standardised(steps, dates, part, fetched)
        quantity, grid = self.header.quantity, self.header.grid
        if grid and quantity in (quantities.SST, quantities.TEMPERATURE):
            grid = grid if part is None else grid.cut(part)
            if grid not in self._zero_land and missing.has_zeros_on_land(values[0], grid):
                # An odd spacing meets several seasons, in which only land stays at zero.
                count = self.header.time_axis.months.size
                sampled = np.unique((np.array([0, 0.23, 0.47, 0.71, 1]) * (count - 1)).astype(int))
                samples = self._standardised(sampled, None, part)[0]
                self._zero_land[grid] = missing.zero_land(samples, grid)
            if (land := self._zero_land.get(grid)) is not None:
                values[:, land] = np.nan
                notes.add("zeros over land were masked")
            if quantity == quantities.SST and missing.mask_tropical_zeros(values, grid):
                notes.add("zeros in the tropics were masked")
        return values, notes

    def _window(self, part: Part | None) -> tuple[xr.Variable, dict[Hashable, np.ndarray]]:
        """Return the rectangle of the field that holds a part, and the part's cells within it."""
        field, cells = self._field.variable, dict(self._cells)
        for dim, kept in zip(cells, () if len(cells) > 2 else part or (), strict=False):
            order = cells[dim][kept]
            field, cells[dim] = (
                field[{dim: slice(order.min(), order.max() + 1)}],
                order - order.min(),
            )
        return field, cells

    def _standardised(
        self,
        steps: np.ndarray,
        dates: np.ndarray | None,
        part: Part | None,
        fetched: np.ndarray | None = None,
    ) -> tuple[np.ndarray, set[str]]:
        field, cells = self._window(part)
        values = self._load(field, steps) if fetched is None else fetched
        for axis, order in enumerate(cells.values(), -len(cells)):
            if not np.array_equal(order, np.arange(values.shape[axis])):
                values = values.take(order, axis)  # several times faster than indexing by both
        if len(cells) > 2:  # faces
            values = values.reshape(*values.shape[: -len(cells)], -1)
            values = values.take(part[0], -1) if part else values
        # `standardise` overwrites its input, so copy values that belong to the caller or are
        # read-only. With `copy=None`, NumPy copies only if the type or the order requires it.
        copy = field._in_memory or bool(field.chunks) or not values.flags.writeable or None
        values = np.array(values, np.result_type(values, np.float32), order="C", copy=copy)
        return quantities.standardise(values, self._field, self.header.quantity, dates, self._top)

    def _load(self, field: xr.Variable, steps: np.ndarray) -> np.ndarray:
        """Return some steps as they are stored, with the axes in canonical order."""
        time = next(iter(self._time), "steps")
        if len(self._time) > 1:  # dates along several axes: read each step alone
            places = zip(*np.unravel_index(steps, tuple(self._time.values())), strict=True)
            maps = [field[dict(zip(self._time, place, strict=True))].compute() for place in places]
            field = xr.Variable.concat(maps, time)
        elif self._time:
            field = field[{time: _indexer(steps)}]
        else:
            field = field.set_dims([time, *field.dims])
        # Load the steps once, so that everything below works on an array in memory.
        field = field.copy(deep=False, data=field.values).to_base_variable()
        if "expver" in field.dims:  # ERA5: final values, and preliminary ones where there are none
            final, *later = (field[{"expver": i}] for i in np.argsort(self._field.expver.values))
            for version in later:
                final = final.fillna(version)
            field = final
        return field.transpose(time, *self._vertical, *self._cells).values


def _find_grid(
    dataset: xr.Dataset, name: str, time: xr.DataArray
) -> tuple[Grid | None, dict[Hashable, np.ndarray]]:
    """Return what `arrange` does, or None and no axes for a series."""
    found = []
    for axis in ("latitude", "longitude"):
        if (coordinate := axes.find_horizontal(dataset, name, axis)) is None:
            return None, {}
        # WRF repeats its coordinates at every step, and so does xarray when it joins files.
        along = [dim for dim in coordinate.dims if dim in time.dims]
        first, last = (coordinate.isel(dict.fromkeys(along, at)) for at in (0, -1))
        if not first.ndim:
            return None, {}
        if along and (abs(first.values - last.values) > 0.011).any():
            raise TradewindError(
                f"its '{coordinate.name}' changes with time. Interpolate it to a fixed grid first."
            )
        found.append(first.reset_coords(drop=True))
    return arrange(*found)


def _indexer(positions: np.ndarray) -> slice | np.ndarray:
    """Return a slice if the positions are consecutive, because slices are read much faster."""
    first = int(positions[0])
    if np.array_equal(positions, np.arange(first, first + positions.size)):
        return slice(first, first + positions.size)
    return positions


def _single_level(
    field: xr.DataArray, extra: list[Any]
) -> tuple[xr.DataArray, xr.DataArray | None]:
    """Drop the extra axes that have one element. One vertical axis may remain."""
    vertical = None
    for dim in extra:
        levels = axes.as_vertical(field[dim]) if field[dim].dtype.kind in "fiu" else None
        if field.sizes[dim] == 1:
            field = field.isel({dim: 0})
        elif levels is not None and vertical is None:
            order = np.argsort(levels.values)
            field, vertical = field.isel({dim: _indexer(order)}), levels[order]
        else:
            raise _extra_axis(field, dim)
    return field, vertical


def _extra_axis(field: xr.DataArray, dim: Hashable) -> TradewindError:
    size = field.sizes[dim]
    if size > 1000 or str(dim).lower() in ("x", "y", "i", "j", "cell", "ncells", "nlat", "nlon"):
        remedy = "If it counts cells, add their latitude and longitude as coordinates."
    else:
        label = selection.labels(field[dim])[0]
        remedy = f"Pick one label, as with --select '{dim}={label}', or `select`."
    return TradewindError(
        f"'{field.name}' has an axis '{dim}' of {size} that is not time, latitude, longitude or a "
        f"level. {remedy}"
    )
