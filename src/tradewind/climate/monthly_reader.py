"""Reading a user's record as monthly means, without holding all its days in memory."""

from collections.abc import Callable, Iterable, Iterator

import xarray as xr

from tradewind.climate.calendars import month_numbers, monthly
from tradewind.climate.reader import Data, open_record
from tradewind.climate.record import concatenate
from tradewind.climate.regridding import Target
from tradewind.errors import about

_HELD_VALUES = 4_000_000


def read_months(
    data: Data,
    variable: str | None,
    preferred: tuple[str, ...],
    grid: Target | None = None,
    reduce: Callable[[xr.DataArray], xr.DataArray] = lambda block: block,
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

    Returns
    -------
    field
        The monthly means.
    label
        The record's name, for messages.
    """
    with open_record(data, variable, grid, preferred=preferred) as record:
        label = record.label
        blocks: Iterable[xr.DataArray] = map(about(label)(reduce), record.blocks())
        if record.timeline.frequency not in ("mon", "yr"):
            blocks = map(about(label)(monthly), _split_between_months(blocks))
        return concatenate(list(blocks)), label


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
