"""Reading a user's record by month, without ever holding all its days."""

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
    """The monthly means of `reduce` of a record, and its name. An annual record stays annual."""
    with open_record(data, variable, grid, preferred=preferred) as record:
        label = record.label
        blocks: Iterable[xr.DataArray] = map(about(label)(reduce), record.blocks())
        if record.timeline.frequency not in ("mon", "yr"):
            blocks = map(about(label)(monthly), _whole_months(blocks))
        return concatenate(list(blocks)), label


def _whole_months(blocks: Iterable[xr.DataArray]) -> Iterator[xr.DataArray]:
    """The same steps, cut between months. No part is too short to show the length of a step."""
    held: list[xr.DataArray] = []
    for block in blocks:
        held.append(block)
        if sum(part.size for part in held) > _HELD_VALUES:
            months = month_numbers(steps := concatenate(held))
            if (cut := int(months.searchsorted(months[-1] - 1))) > 1:
                yield steps[:cut]
                held = [steps[cut:]]
    yield concatenate(held)
