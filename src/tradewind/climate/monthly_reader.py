"""Reading a user's record as monthly means, without holding all its days in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import xarray as xr

from tradewind.climate.calendars import month_numbers, monthly
from tradewind.climate.indices import INDICES, SstIndex
from tradewind.climate.members import Member
from tradewind.climate.quantities import SST, SST_NAMES
from tradewind.climate.reader import Data, Selection, Stamps, open_record
from tradewind.climate.record import Record, concatenate
from tradewind.climate.regions import Box
from tradewind.climate.regridding import Target
from tradewind.errors import TradewindError, about

_HELD_VALUES = 4_000_000


def read_months(
    data: Data,
    variable: str | None,
    preferred: tuple[str, ...],
    grid: Target | None = None,
    reduce: Callable[[xr.DataArray], xr.DataArray] = lambda block: block,
    select: Selection | None = None,
    stamps: Stamps | None = None,
    boxes: Sequence[Box] = (),
) -> tuple[xr.DataArray, str]:
    """Read a record as monthly means. An annual record stays annual.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs and patterns of the record's files.
    variable
        The variable's name, or None to choose it automatically.
    preferred
        Lower-case names that settle a choice among several fields.
    grid
        The grid to interpolate to; by default the data's own.
    reduce
        Applied to each block of time steps before averaging, for example to take a box mean.
    select, stamps, boxes
        As for `open_record`.

    Returns
    -------
    field
        The monthly means.
    label
        The record's name, for messages.
    """
    with open_record(data, variable, grid, select, preferred, stamps=stamps, boxes=boxes) as record:
        return _months(record, reduce), record.label


def index_names(index: SstIndex) -> tuple[str, ...]:
    """Return the lower-case names of the variables that an index can be read from.

    Parameters
    ----------
    index
        The index. Its own names come first, and then those of SST.
    """
    own = [name for name, known in INDICES.items() if known == index]
    spellings = [name.replace("-", "_") for name in own] + [index.label.lower()]
    return (*own, *spellings, "index", *SST_NAMES)


def read_index(
    data: Data,
    index: SstIndex,
    variable: str | None = None,
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> tuple[xr.DataArray, str]:
    """Read the monthly means of an SST index, from maps of SST or from a ready series.

    Parameters
    ----------
    data
        One run: an xarray object, the paths, URLs and patterns of its files, or a `Member`.
    index
        What to compute from maps. Among several series, it picks the one of its name.
    variable, select, stamps
        As for `open_record`.

    Returns
    -------
    series
        The index in degC, along `time`. No climatology is subtracted from it. A series that was
        read as it is has the attribute `ready`.
    label
        The record's name, for messages.
    """
    boxes = [box for box in (index.box, index.minus) if box]
    names = index_names(index)
    with open_record(data, variable, None, select, names, stamps=stamps, boxes=boxes) as record:
        grid = record.headers[0].grid
        # An area mean by CDO or NCO keeps its latitude and longitude, with one element each.
        is_ready = not grid or grid.points[0].size == 1
        if is_ready:  # providers fill up the last year with missing values
            record.trim(most=None)
        series = _months(record, _ready_series if is_ready else index.of)
    if is_ready and record.headers[0].quantity != SST:
        # Whatever it is called, the series is SST here, so it must pass the checks of SST.
        known = series.assign_attrs(standard_name="sea_surface_temperature").to_dataset()
        with open_record(Member(None, ((record.label, known),), {}, "start")) as checked:
            series = series.copy(data=_months(checked, _ready_series).values)
    with about(record.label):
        return monthly(series), record.label


def _ready_series(block: xr.DataArray) -> xr.DataArray:
    series = block.squeeze([dim for dim in block.dims[1:] if block.sizes[dim] == 1], drop=True)
    if series.ndim > 1 or series.attrs.get("units", "1") not in ("degC", "1"):
        raise TradewindError(
            f"'{block.name}' is not a surface temperature or an index. Give SST, in degC or K."
        )
    return series.assign_attrs(units="degC", ready="true")


def _months(record: Record, reduce: Callable[[xr.DataArray], xr.DataArray]) -> xr.DataArray:
    blocks: Iterable[xr.DataArray] = map(about(record.label)(reduce), record.blocks())
    if record.timeline.frequency not in ("mon", "yr"):
        blocks = map(about(record.label)(monthly), _split_between_months(blocks))
    return concatenate(list(blocks))


def _split_between_months(blocks: Iterable[xr.DataArray]) -> Iterator[xr.DataArray]:
    """Regroup blocks so that none splits a month or is too short to show its time step."""
    pending: list[xr.DataArray] = []
    for block in blocks:
        pending.append(block)
        if sum(part.size for part in pending) > _HELD_VALUES:
            months = month_numbers(steps := concatenate(pending))
            # Keep back the last two months, since the last may so far have only one step.
            if (cut := int(months.searchsorted(months[-1] - 1))) > 1:
                yield steps[:cut]
                pending = [steps[cut:]]
    yield concatenate(pending)
