"""One file's variable, brought into canonical order and units as it is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate import axes, quantities, selection
from tradewind.climate.grids import Grid, arrange
from tradewind.climate.selection import Selection
from tradewind.climate.time_axis import TimeAxis, decode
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
    """

    def __init__(
        self,
        dataset: xr.Dataset,
        label: str,
        variable: str | None = None,
        select: Selection | None = None,
        preferred: tuple[str, ...] = (),
    ) -> None:
        name = axes.choose_variable(dataset, variable, preferred)
        dataset = dataset.isel(selection.positions(dataset[name], select or {}))
        field = dataset[name]
        time = axes.find_time(field)
        if time is None or not time.size:
            raise TradewindError(f"'{name}' has no time steps. Use a file with at least one.")
        limits.AXIS.check(time.size, f"'{time.name}' of {time.size:,}", "Give a shorter record.")
        time_axis = decode(time, axes.find_time_bounds(dataset, time))
        lat, lon = (axes.find_horizontal(dataset, name, a) for a in ("latitude", "longitude"))
        grid, self._cells = (None, {}) if lat is None or lon is None else arrange(lat, lon)

        known = (*time.dims, *self._cells, "expver")
        field, vertical = _single_level(field, [d for d in field.dims if d not in known])
        self._time = time.dims[0] if time.ndim else None
        self._field = field
        values = field.size // time.size
        limits.STEP_VALUES.check(values, f"'{name}', with {values:,} a step,", "Select one level.")
        self._vertical = [d for d in field.dims if d not in known]
        quantity = quantities.identify(field)
        attrs = {k: str(field.attrs[k]) for k in ("long_name", "standard_name") if k in field.attrs}
        if "true" in (str(source.attrs.get("synthetic")).lower() for source in (dataset, field)):
            attrs["synthetic"] = "true"
        chunk = field.encoding.get("preferred_chunks", {}).get(self._time, 1)
        self.header = Header(label, name, quantity, time_axis, grid, vertical, attrs, chunk)

    def is_empty(self, step: int) -> bool:
        """Check whether every value of one time step is missing.

        Parameters
        ----------
        step
            A position on the file's time axis.
        """
        return bool(self._field.variable[{self._time: step} if self._time else {}].isnull().all())

    def read(self, steps: np.ndarray, dates: np.ndarray) -> tuple[np.ndarray, set[str]]:
        """Read some time steps, and convert them to canonical order and units.

        Parameters
        ----------
        steps
            Positions on the file's time axis.
        dates
            The date of each step, for error messages.

        Returns
        -------
        values
            float32, with the axes time, then vertical if any, then those of the grid if any.
        notes
            A description of each correction that was made.
        """
        field, time = self._field.variable, self._time or "time"
        field = (
            field[{time: _indexer(steps)}] if self._time else field.set_dims([time, *field.dims])
        )
        # Load the steps once, so that everything below works on an array in memory.
        field = field.copy(deep=False, data=field.values).to_base_variable()
        if "expver" in field.dims:  # ERA5: final values, and preliminary ones where there are none
            final, *later = (field[{"expver": i}] for i in np.argsort(self._field.expver.values))
            for version in later:
                final = final.fillna(version)
            field = final
        values = field.transpose(time, *self._vertical, *self._cells).values
        for axis, order in enumerate(self._cells.values(), -len(self._cells)):
            if not np.array_equal(order, np.arange(values.shape[axis])):
                values = values.take(order, axis)  # several times faster than indexing by both
        # `standardise` overwrites its input, so copy values that belong to the caller or are
        # read-only. With `copy=None`, NumPy copies only if the type or the order requires it.
        copy = self._field.variable._in_memory or not values.flags.writeable or None
        dtype = np.result_type(values, np.float32)
        values = np.array(values, dtype, order="C", copy=copy)
        return quantities.standardise(values, self._field, self.header.quantity, dates)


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
            raise TradewindError(
                f"'{field.name}' has an axis '{dim}' of {field.sizes[dim]} that is not time, "
                "latitude, longitude or a level. Pick one label, as with "
                f"--select '{dim}={selection.labels(field[dim])[0]}', or `select`."
            )
    return field, vertical
