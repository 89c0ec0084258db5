"""Several files as one canonical field, read a block of time steps at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby

import numpy as np
import xarray as xr

from tradewind.climate import quantities
from tradewind.climate.calendars import Years
from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.files import reading
from tradewind.climate.regridding import Target, regrid
from tradewind.climate.timeline import Timeline, join, name_files
from tradewind.errors import TradewindError

_BLOCK_CELLS = 4_000_000
_MOST_TRIMMED = 400


class Record:
    """The canonical field: `time` complete and in order, `lat` ascending, `lon` from 0 to 360,
    float32, in known units.

    Parameters
    ----------
    headers
        One for each file, in any order.
    piece
        Opens the file at a position in `headers`.
    target
        The grid to move to. Without one, all files must share their grid.
    gaps
        Whether `time` may skip steps.
    """

    def __init__(
        self,
        headers: list[Header],
        piece: Callable[[int], FileVariable],
        target: Target | None = None,
        years: Years | None = None,
        gaps: bool = False,
    ) -> None:
        self.headers, self._piece, self._target = headers, piece, target
        self.label = name_files([header.label for header in headers])
        first = headers[0]
        for header in headers[1:]:
            if difference := _difference(first, header, compare_grids=target is None):
                raise TradewindError(
                    f"{first.label} and {header.label} differ in their {difference}. "
                    "Give files of one variable from one product."
                )
        self.timeline = join([h.stamps for h in headers], [h.label for h in headers], years, gaps)
        self.attrs = {key: value for h in reversed(headers) for key, value in h.attrs.items()}
        self.attrs["frequency"] = self.timeline.frequency
        if first.quantity.units:
            self.attrs["units"] = first.quantity.units

    def trim(self) -> int:
        """Drop the empty steps that a running mean leaves at either end, and count them."""
        line = self.timeline

        def held(positions: range) -> int:
            for at in positions[:_MOST_TRIMMED]:
                with reading(self.headers[line.file[at]].label):
                    if not self._piece(line.file[at]).is_empty(line.step[at]):
                        return at
            return positions[0]

        steps = range(line.time.size)
        kept = slice(held(steps), held(steps[::-1]) + 1)
        self.timeline = Timeline(line.time[kept], line.frequency, line.file[kept], line.step[kept])
        return len(steps) - self.timeline.time.size

    def slices(self) -> list[slice]:
        """Equal blocks of time steps, each small enough to hold in memory."""
        cells = max(
            (h.grid.points[0].size if h.grid else 1)
            * (1 if h.vertical is None else h.vertical.size)
            for h in {h.grid: h for h in self.headers}.values()
        )
        length, total = int(np.clip(_BLOCK_CELLS // cells, 1, 2400)), self.timeline.time.size
        return [slice(start, min(start + length, total)) for start in range(0, total, length)]

    def blocks(self) -> Iterator[xr.DataArray]:
        return map(self.read, self.slices())

    def read(self, steps: slice) -> xr.DataArray:
        """These time steps, checked. The attribute `corrections` says what had to be mended."""
        line = self.timeline
        positions = np.arange(line.time.size)[steps]
        runs = np.split(positions, np.flatnonzero(np.diff(line.file[positions])) + 1)
        parts, notes = [], set()
        for _, group in groupby(runs, key=lambda run: self.headers[line.file[run[0]]].grid):
            same_grid, values = list(group), []
            for run in same_grid:
                header = self.headers[line.file[run[0]]]
                with reading(header.label):
                    read, mended = self._piece(line.file[run[0]]).read(
                        line.step[run], line.time[run]
                    )
                values.append(read)
                notes |= mended
            native = self._field(header, values, line.time[np.concatenate(same_grid)])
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
    """Consecutive blocks of one record as one field, with all their corrections."""
    if len(blocks) == 1:
        return blocks[0]
    field = xr.concat(blocks, "time", coords="minimal", compat="override", join="override")
    return field.assign_attrs(as_attribute(corrections(block.attrs for block in blocks)))


def corrections(blocks: Iterable[Mapping]) -> set[str]:
    """What the reader had to mend, from the attributes of blocks."""
    return {note for block in blocks for note in block.get("corrections", "").split("; ") if note}


def as_attribute(notes: Collection[str]) -> dict[str, str]:
    """The `corrections` attribute, if there are any."""
    return {"corrections": "; ".join(sorted(notes))} if notes else {}


def _difference(first: Header, other: Header, compare_grids: bool) -> str | None:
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
    land = np.isnan(sst.values[:, :, :: max(1, sst.shape[2] // 40)])
    usual = land.mean(axis=0) > 0.5 if len(land) > 2 else land[0]
    upright, flipped = ((maps != usual).sum(axis=(1, 2)) for maps in (land, land[:, ::-1]))
    if (wrong := 2 * flipped < upright).any():
        raise TradewindError(
            f"the map of {str(sst.time.values[wrong][0])[:10]} is upside down: its land differs "
            "from that of the other steps. Fetch the file again, or report it to the provider."
        )
