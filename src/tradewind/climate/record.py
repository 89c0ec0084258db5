"""Several files as one canonical field, read a block of time steps at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np
import xarray as xr

from tradewind.climate import quantities
from tradewind.climate.calendars import Years
from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.files import reading
from tradewind.climate.regridding import GRIDS, Target, regrid
from tradewind.climate.time_axis import Stamps, restamp
from tradewind.climate.timeline import Timeline, join
from tradewind.errors import TradewindError, about
from tradewind.phrases import some

_BLOCK_CELLS = 4_000_000
_MOST_TRIMMED = 400


class Record:
    """The files of one variable, presented as one canonical field.

    A canonical field is float32 in known units, with `time` complete and in order, `lat` ascending
    and `lon` from 0 to 360. Its attribute `frequency` is "yr", "mon", "day" or "other".

    Parameters
    ----------
    headers
        One for each file, in any order.
    open_file
        Returns the variable of the file at a position in `headers`.
    target
        The grid to interpolate to. Without one, all files must have the same grid.
    years
        The first and last year to keep; by default all.
    gaps
        Whether `time` may skip steps.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if no file says.
    """

    def __init__(
        self,
        headers: list[Header],
        open_file: Callable[[int], FileVariable],
        target: Target | None = None,
        years: Years | None = None,
        gaps: bool = False,
        stamps: Stamps | None = None,
    ) -> None:
        self.headers, self._open_file, self._target = headers, open_file, target
        self.label = some([header.label for header in headers], 1)
        first = headers[0]
        for header in headers[1:]:
            if difference := _difference(first, header, compare_grids=target is None):
                raise TradewindError(
                    f"{first.label} and {header.label} differ in their {difference}. "
                    "Give files of one variable from one product."
                )
        with about(self.label):
            axes = [restamp(h.time_axis, stamps) for h in headers]
        self.timeline = join(axes, [h.label for h in headers], years, gaps)
        # Where files disagree on an attribute, the first file wins.
        self.attrs = {key: value for h in reversed(headers) for key, value in h.attrs.items()}
        self.attrs["frequency"] = self.timeline.frequency
        if first.quantity.units:
            self.attrs["units"] = first.quantity.units

    def trim(self) -> int:
        """Drop the empty steps that a running mean leaves at either end, and return how many."""
        full = self.timeline

        def first_with_data(positions: range) -> int:
            for at in positions[:_MOST_TRIMMED]:
                with reading(self.headers[full.file[at]].label):
                    if not self._open_file(full.file[at]).is_empty(full.step[at]):
                        return at
            return positions[0]

        steps = range(full.time.size)
        kept = slice(first_with_data(steps), first_with_data(steps[::-1]) + 1)
        self.timeline = Timeline(full.time[kept], full.frequency, full.file[kept], full.step[kept])
        return len(steps) - self.timeline.time.size

    def slices(self) -> list[slice]:
        """Split the time axis into blocks that fit in memory. All but the last are equally long."""
        cells = max(
            (h.grid.points[0].size if h.grid else 1)
            * (1 if h.vertical is None else h.vertical.size)
            for h in {h.grid: h for h in self.headers}.values()
        )
        length, total = int(np.clip(_BLOCK_CELLS // cells, 1, 2400)), self.timeline.time.size
        return [slice(start, min(start + length, total)) for start in range(0, total, length)]

    def blocks(self) -> Iterator[xr.DataArray]:
        """Iterate over the record in time order, reading one of `slices` at a time."""
        return map(self.read, self.slices())

    def lazy(self) -> xr.DataArray:
        """Return the record as a dask array, whose blocks are read and checked when computed."""
        import dask.array  # only dask input leads here

        header, time = self.headers[0], self.timeline.time
        if self._target:
            header = replace(header, grid=GRIDS.get(self._target))
        levels = () if header.vertical is None else header.vertical.shape
        shape = (*levels, *(header.grid.shape if header.grid else ()))
        read = dask.delayed(lambda steps: self.read(steps).values)
        blocks = [
            dask.array.from_delayed(read(steps), (time[steps].size, *shape), np.float32)
            for steps in self.slices()
        ]
        return self._field(header, blocks, time)

    def read(self, steps: slice) -> xr.DataArray:
        """Read, check and regrid some time steps.

        Parameters
        ----------
        steps
            Positions on the record's time axis.

        Returns
        -------
        xarray.DataArray
            A canonical field. Its attribute `corrections`, if any, says what had to be corrected.
        """
        timeline = self.timeline
        positions = np.arange(timeline.time.size)[steps]
        # Each run is a series of consecutive steps from one file. Neighbouring runs on the same
        # grid are regridded together.
        runs = np.split(positions, np.flatnonzero(np.diff(timeline.file[positions])) + 1)
        parts, notes = [], set()
        for _, group in groupby(runs, key=lambda run: self.headers[timeline.file[run[0]]].grid):
            same_grid, values = list(group), []
            for run in same_grid:
                header = self.headers[timeline.file[run[0]]]
                with reading(header.label):
                    read, corrected = self._open_file(timeline.file[run[0]]).read(
                        timeline.step[run], timeline.time[run]
                    )
                values.append(read)
                notes |= corrected
            native = self._field(header, values, timeline.time[np.concatenate(same_grid)])
            with reading(header.label):
                if header.quantity == quantities.SST and native.ndim == 3:
                    _check_land_is_fixed(native)
                parts.append(regrid(native, self._target) if self._target else native)
        block = concatenate(parts).astype(np.float32, copy=False)
        return block.assign_attrs(as_attribute(notes))

    def _field(self, header: Header, values: list[np.ndarray], time: np.ndarray) -> xr.DataArray:
        coords: dict = {"time": ("time", time, {"standard_name": "time"})}
        if header.vertical is not None:
            coords[header.vertical.name] = header.vertical.variable
        dims = (*coords, *(header.grid.dims if header.grid else ()))
        coords |= header.grid.coords if header.grid else {}
        data = values[0] if len(values) == 1 else np.concatenate(values)
        return xr.DataArray(data, coords, dims, self.headers[0].name, self.attrs)


def concatenate(blocks: list[xr.DataArray]) -> xr.DataArray:
    """Join blocks along `time`, and merge their `corrections`.

    Parameters
    ----------
    blocks
        Consecutive blocks of one record. Their other coordinates are not compared.
    """
    if len(blocks) == 1:
        return blocks[0]
    field = xr.concat(blocks, "time", coords="minimal", compat="override", join="override")
    return field.assign_attrs(as_attribute(corrections(block.attrs for block in blocks)))


def corrections(blocks: Iterable[Mapping]) -> set[str]:
    """Return the distinct corrections that the reader made to some blocks.

    Parameters
    ----------
    blocks
        The attributes of each block.
    """
    return {note for block in blocks for note in block.get("corrections", "").split("; ") if note}


def as_attribute(notes: Collection[str]) -> dict[str, str]:
    """Return the `corrections` attribute as a mapping, which is empty if there are none.

    Parameters
    ----------
    notes
        A description of each correction. None may contain "; ", which separates them.
    """
    return {"corrections": "; ".join(sorted(notes))} if notes else {}


def _difference(first: Header, other: Header, compare_grids: bool) -> str | None:
    """Name what keeps two files from being one record, or return None if nothing does."""
    if first.name.lower() != other.name.lower():
        return f"variable ({first.name}, {other.name})"
    if first.quantity != other.quantity:
        return f"units ({first.quantity.units}, {other.quantity.units})"
    if compare_grids and first.grid != other.grid:
        return "grid"
    ours, theirs = (np.empty(0) if h.vertical is None else h.vertical for h in (first, other))
    if not np.array_equal(ours, theirs):
        return "levels"
    return None


def _check_land_is_fixed(sst: xr.DataArray) -> None:
    """Refuse a map whose land fits the others' far better when it is turned upside down."""
    # About 40 columns are enough to recognise the continents.
    land = np.isnan(sst.values[:, :, :: max(1, sst.shape[2] // 40)])
    usual = land.mean(axis=0) > 0.5 if len(land) > 2 else land[0]
    upright, flipped = ((maps != usual).sum(axis=(1, 2)) for maps in (land, land[:, ::-1]))
    if (wrong := 2 * flipped < upright).any():
        raise TradewindError(
            f"the map of {str(sst.time.values[wrong][0])[:10]} is upside down: its land differs "
            "from that of the other steps. Fetch the file again, or report it to the provider."
        )
