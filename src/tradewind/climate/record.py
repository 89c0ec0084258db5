"""Several files as one canonical field, read a block of time steps at a time."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby

import numpy as np
import xarray as xr

from tradewind.climate import breaks, quantities
from tradewind.climate.calendars import Years
from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.files import reading
from tradewind.climate.grids import PACIFIC, Grid, Part
from tradewind.climate.regions import GLOBE, Box
from tradewind.climate.regridding import GRIDS, Target, regrid
from tradewind.climate.time_axis import Stamps
from tradewind.climate.timeline import join
from tradewind.errors import TradewindError, about
from tradewind.phrases import some

_BLOCK_CELLS = 4_000_000
_MOST_TRIMMED = 400
_LARGE_MAP = 20_000
"""Cells. Below it, they may be so coarse that interpolation needs some beyond `_MARGIN`."""
_MARGIN = 10
"""Degrees that are read beyond a target."""
_AROUND_PACIFIC = Box(
    "Pacific",
    PACIFIC.lat[0] - _MARGIN,
    PACIFIC.lat[-1] + _MARGIN,
    PACIFIC.lon[0] - _MARGIN,
    PACIFIC.lon[-1] + _MARGIN,
)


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
    boxes
        The only regions that the caller needs, if any. Rows outside them may then be left out.

    Attributes
    ----------
    summary
        What `breaks.summarise` gave for each step that has been read, and NaN for the others.
    """

    def __init__(
        self,
        headers: list[Header],
        open_file: Callable[[int], FileVariable],
        target: Target | None = None,
        years: Years | None = None,
        gaps: bool = False,
        stamps: Stamps | None = None,
        boxes: Sequence[Box] = (),
    ) -> None:
        self._open_file, self._target = open_file, target
        self.label = some([header.label for header in headers], 1)
        first = headers[0]
        for header in headers[1:]:
            if difference := _difference(first, header, compare_grids=target is None):
                remedy = "Give files of one variable from one product, or name the variable."
                raise TradewindError(
                    f"{first.label} and {header.label} differ in their {difference}. {remedy}"
                )
        axes, labels = [h.time_axis for h in headers], [h.label for h in headers]
        self.timeline = join(axes, labels, years, gaps, stamps)
        if target is None:  # the grids may differ by rounding, and the earliest file's is kept
            headers = [replace(h, grid=headers[self.timeline.file[0]].grid) for h in headers]
        self.headers = headers
        self._parts = {grid: _needed(grid, target, boxes) for grid in {h.grid for h in headers}}
        self._grids = {g: g if p is None else g.cut(p) for g, p in self._parts.items() if g}
        self.summary = np.full((self.timeline.time.size, 4), np.nan)
        # Where files disagree on an attribute, the first file wins.
        self.attrs = {key: value for h in reversed(headers) for key, value in h.attrs.items()}
        self.attrs["frequency"] = self.timeline.frequency
        if first.quantity.units:
            self.attrs["units"] = first.quantity.units

    def trim(self, most: int | None = _MOST_TRIMMED) -> int:
        """Drop the empty steps that a running mean leaves at either end, and return how many.

        Parameters
        ----------
        most
            The most to drop at each end. None is any number.
        """
        full = self.timeline

        def first_with_data(positions: range) -> int:
            for at in positions[:most]:
                with reading(self.headers[full.file[at]].label):
                    if not self._open_file(full.file[at]).is_empty(full.step[at]):
                        return at
            return positions[0]

        steps = range(full.time.size)
        kept = slice(first_with_data(steps), first_with_data(steps[::-1]) + 1)
        self.timeline = replace(
            full, time=full.time[kept], file=full.file[kept], step=full.step[kept]
        )
        self.summary = self.summary[kept]
        return len(steps) - self.timeline.time.size

    def slices(self) -> list[slice]:
        """Split the time axis into blocks that fit in memory. All but the last are equally long."""
        # A coarse map grows when it is regridded.
        target = GRIDS.get(self._target) if self._target else None
        cells = max(
            math.prod(grid.shape if grid else ()) * (1 if h.vertical is None else h.vertical.size)
            for h in {h.grid: h for h in self.headers}.values()
            for grid in (self._grid(h), target if h.grid else None)
        )
        # Regridding recognises a moving mask only if it sees several steps at once.
        fewest = 2 if self._target and cells < 4 * _BLOCK_CELLS else 1
        length, total = int(np.clip(_BLOCK_CELLS // cells, fewest, 2400)), self.timeline.time.size
        return [slice(start, min(start + length, total)) for start in range(0, total, length)]

    def batches(self, size: int) -> list[list[slice]]:
        """Group `slices` for workers to share out, so that no two need the same Zarr chunk.

        Parameters
        ----------
        size
            The number of slices in a batch. One that would end inside a chunk goes on.
        """
        file, step = self.timeline.file, self.timeline.step
        chunk = step // np.array([h.chunk if h.zarr else 1 for h in self.headers])[file]
        first, *others = self.slices()
        batches = [[first]]
        for steps in others:
            at = steps.start
            if len(batches[-1]) >= size and (file[at], chunk[at]) != (file[at - 1], chunk[at - 1]):
                batches.append([])
            batches[-1].append(steps)
        return batches

    def blocks(self, slices: Sequence[slice] | None = None) -> Iterator[xr.DataArray]:
        """Read one slice at a time. A Zarr store's chunks are fetched ahead, and once each.

        Parameters
        ----------
        slices
            Positions on the record's time axis, such as one of `batches`. By default all `slices`.
        """
        slices = self.slices() if slices is None else slices
        file, step = (
            np.concatenate([along[steps] for steps in slices])
            for along in (self.timeline.file, self.timeline.step)
        )
        announced: dict[int, ExitStack] = {}
        with ExitStack() as stack:
            for steps in slices:
                files = np.unique(self.timeline.file[steps]).tolist()
                for ended in [index for index in announced if index not in files]:
                    announced[ended].close()
                for index in files:
                    header = self.headers[index]
                    # A store that one block uses up gains nothing, and a block may span hundreds.
                    wanted = step[file == index] if header.zarr and index not in announced else ()
                    if len(wanted) > np.count_nonzero(self.timeline.file[steps] == index):
                        announced[index] = stack.enter_context(ExitStack())
                        with reading(header.label):
                            variable = self._open_file(index)
                        ahead = variable.expecting(np.asarray(wanted), self._parts[header.grid])
                        announced[index].enter_context(ahead)
                yield self.read(steps)

    def lazy(self) -> xr.DataArray:
        """Return the record as a dask array, whose blocks are read and checked when computed."""
        import dask.array  # only dask input leads here

        header, time = self.headers[0], self.timeline.time
        grid = GRIDS.get(self._target) if self._target else self._grid(header)
        levels = () if header.vertical is None else header.vertical.shape
        shape = (*levels, *(grid.shape if grid else ()))

        @dask.delayed
        def read(steps: slice) -> np.ndarray:
            values = self.read(steps).values
            self.check()  # no later moment is certain to come
            return values

        blocks = [
            dask.array.from_delayed(read(steps), (time[steps].size, *shape), np.float32)
            for steps in self.slices()
        ]
        return self._field(header, grid, blocks, time).assign_attrs(
            as_attribute(self.timeline.notes)
        )

    def read(self, steps: slice | np.ndarray) -> xr.DataArray:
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
        files, time = timeline.file[positions], timeline.time[positions]
        block, self.summary[positions] = self._read(files, timeline.step[positions], time)
        if timeline.repeats:
            self._compare_repeats(block, files, timeline.step[positions])
        if positions[-1] == timeline.time.size - 1:  # before the caller works with the values
            self.check()
        return block

    def check(self) -> None:
        """Compare the steps that have been read, and refuse one that no climate gives."""
        timeline, quantity = self.timeline, self.headers[0].quantity
        if found := breaks.check(self.summary, timeline.time, timeline.frequency, quantity):
            with about(self.headers[timeline.file[found[0]]].label):
                raise found[1]

    def _read(
        self, files: np.ndarray, steps: np.ndarray, time: np.ndarray
    ) -> tuple[xr.DataArray, np.ndarray]:
        """Return the canonical field and the summary of some steps, given by file and position."""
        # Each run is a series of consecutive steps from one file. Neighbouring runs on the same
        # grid are regridded together.
        runs = np.split(np.arange(files.size), np.flatnonzero(np.diff(files)) + 1)
        parts, summaries, notes = [], [], set(self.timeline.notes)
        for grid, group in groupby(runs, key=lambda run: self.headers[files[run[0]]].grid):
            same_grid, values = list(group), []
            for run in same_grid:
                header = self.headers[files[run[0]]]
                with reading(header.label):
                    variable = self._open_file(int(files[run[0]]))  # as `blocks` names it
                    read, corrected = variable.read(steps[run], time[run], self._parts[grid])
                values.append(read)
                notes |= corrected
            native = self._field(
                header, self._grid(header), values, time[np.concatenate(same_grid)]
            )
            with reading(header.label):
                if (
                    header.quantity == quantities.SST
                    and native.ndim == 3
                    and header.vertical is None
                ):
                    _check_land_is_fixed(native)
                parts.append(regrid(native, self._target) if self._target else native)
            # Steps are compared as they are stored, which is alike for files of different grids.
            summaries.append(breaks.summarise(parts[-1].values))
            if self._target == "mean":  # a map of zeros does not show in a mean of anomalies
                summaries[-1][:, 1:] = breaks.summarise(native.values)[:, 1:]
        block = concatenate(parts).astype(np.float32, copy=False)
        return block.assign_attrs(as_attribute(notes)), np.concatenate(summaries)

    def _compare_repeats(self, block: xr.DataArray, files: np.ndarray, steps: np.ndarray) -> None:
        """Refuse a date that occurs twice, unless both steps hold the same values."""
        pairs = [
            (at, *other)
            for at, place in enumerate(zip(files, steps, strict=True))
            for other in self.timeline.repeats.get(place, ())
        ]
        if not pairs:
            return
        at, other_files, other_steps = np.array(sorted(pairs, key=lambda pair: pair[1:])).T
        time = block.time.values[at]
        others = self._read(other_files, other_steps, time)[0].values
        # Packing, and a change from kelvin to Celsius, round the values differently.
        slack = 0 if self.headers[0].quantity.name == "other" else 2e-3
        same = np.isclose(block.values[at], others, rtol=1e-5, atol=slack, equal_nan=True)
        for row in np.flatnonzero(~same.reshape(at.size, -1).all(axis=1))[:1]:
            labels = dict.fromkeys(
                self.headers[i].label for i in (files[at[row]], other_files[row])
            )
            raise TradewindError(
                f"{' and '.join(labels)}: {str(time[row])[:16]} occurs twice, with different "
                "values. Give one run of one variable, with each time step once. If the files are "
                "members of an ensemble, put labels such as r1i1p1 and r2i1p1 in their names."
            )

    def _grid(self, header: Header) -> Grid | None:
        """Return the part of a file's grid that is read."""
        return self._grids[header.grid] if header.grid else None

    def _field(
        self, header: Header, grid: Grid | None, values: list[np.ndarray], time: np.ndarray
    ) -> xr.DataArray:
        coords: dict = {"time": ("time", time, {"standard_name": "time"})}
        if header.vertical is not None:
            coords[header.vertical.name] = header.vertical.variable
        dims = (*coords, *(grid.dims if grid else ()))
        coords |= grid.coords if grid else {}
        data = values[0] if len(values) == 1 else np.concatenate(values)
        return xr.DataArray(data, coords, dims, self.headers[0].name, self.attrs)


def _needed(grid: Grid | None, target: Target | None, boxes: Sequence[Box]) -> Part | None:
    """Return the part of a grid that some boxes or the target need, or None for all of it."""
    if grid and target == "pacific" and grid.points[0].size > _LARGE_MAP:
        region = _AROUND_PACIFIC
    elif grid and boxes and not target:
        # The areas of a list's cells depend on their neighbours.
        margin = _MARGIN * grid.unstructured
        south, north = min(box.south for box in boxes), max(box.north for box in boxes)
        region = replace(GLOBE, south=south - margin, north=north + margin)
    else:
        return None
    inside = region.contains(grid)
    if grid.unstructured:
        return (np.flatnonzero(inside),) if inside.sum() > 1000 else None
    if not inside.any():
        return None
    (height, width), rows, columns = grid.shape, *(np.flatnonzero(inside.any(a)) for a in (1, 0))
    # Two more cells keep the areas. The mirrored rows are kept too, for `_check_land_is_fixed`.
    first = max(min(rows[0], height - 1 - rows[-1]) - 2, 0)
    columns = np.arange(max(columns[0] - 2, 0), min(columns[-1] + 3, width))
    return np.arange(first, height - first), columns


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
    if compare_grids and not (
        first.grid.matches(other.grid) if first.grid and other.grid else first.grid is other.grid
    ):
        return "grid"
    ours, theirs = (np.empty(0) if h.vertical is None else h.vertical for h in (first, other))
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-4):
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
