"""Reading a user's SST or height as winter means, without holding the record in memory."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind.climate import quantities
from tradewind.climate.calendars import month_numbers, monthly, winter_means
from tradewind.climate.grids import Grid
from tradewind.climate.heights import require_z500_or_anomaly
from tradewind.climate.reader import Data, open_record
from tradewind.climate.record import Record, concatenate
from tradewind.climate.regions import nino34
from tradewind.errors import TradewindError, about


@dataclass(frozen=True)
class Reduced:
    """A record reduced to what the composites need."""

    label: str
    """Names its files in error messages."""
    winters: xr.DataArray
    """December-February means, by `winter` and the axes of the grid, named as in the file."""
    nino34: xr.DataArray
    """The monthly Nino3.4 SST. For height it is an empty placeholder."""


def _open(data: Data, names: Sequence[str], is_sst: bool) -> AbstractContextManager[Record]:
    """Open the first of `names` that is the right kind of field, or else let the reader choose."""
    preferred = quantities.SST_NAMES if is_sst else quantities.HEIGHT_NAMES
    select, chosen = {} if is_sst else {"level": 500}, None
    for name in reversed(names):
        with suppress(TradewindError), open_record(data, name) as record:
            if (record.headers[0].quantity.units == "degC") == is_sst:
                chosen = name
    return open_record(data, chosen, None, select, preferred)


def read_winters(data: Data, names: Sequence[str], is_sst: bool) -> Reduced:
    """Read the mean of each complete December-February, a block of time steps at a time.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs or patterns of one record.
    names
        Candidate variables. Those that the data lack, or that are of the other kind, are ignored.
    is_sst
        Whether to read SST or 500 hPa height. Blocks of height without a winter month are skipped.

    Raises
    ------
    TradewindError
        If the record is not that kind of field, or has no complete winter.
    """
    with _open(data, names, is_sst) as record:
        header, time = record.headers[0], record.timeline.time
        months = month_numbers(steps := xr.DataArray(np.ones(time.size), {"time": time}))
        with about(record.label):
            # Averaging a dummy series finds the complete winters without reading any data.
            complete = winter_means(steps.assign_attrs(record.attrs)).winter.values
            if not complete.size:
                raise TradewindError("has no complete December-February. Use a longer record.")
        winter, position = np.divmod(months - 11, 12)
        used = np.isin(winter, complete) & (position < 3)
        _, month, lengths = np.unique(months, return_inverse=True, return_counts=True)
        # The three months weigh the same, however many time steps each has.
        weights = 1 / (3 * lengths[month])
        sums: dict[int, np.ndarray] = {}
        index = []
        for part in record.slices():
            if not (is_sst or used[part].any()):
                continue
            block = record.read(part)
            with about(record.label):
                grid = Grid.of(block)
                if is_sst:
                    index.append(nino34(block))
                else:
                    require_z500_or_anomaly(block)
            for year in np.unique(winter[part][used[part]]):
                rows = used[part] & (winter[part] == year)
                total = np.tensordot(weights[part][rows], block.values[rows], 1)
                sums[year] = (sums.get(year, 0) + total).astype(np.float32)
    coords, dims = grid.coords | {"winter": complete}, ("winter", *grid.dims)
    maps = xr.DataArray(np.stack(list(sums.values())), coords, dims, header.name, record.attrs)
    series = monthly(concatenate(index)) if is_sst else xr.DataArray()
    return Reduced(record.label, maps, series)
