"""Reading a user's SST or height as winter means, without holding the whole record."""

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
    label: str
    name: str
    winters: xr.DataArray
    nino34: xr.DataArray
    """Empty for height."""


def _open(data: Data, names: Sequence[str], is_sst: bool) -> AbstractContextManager[Record]:
    """The first of `names` that is such a field of the data, or else its only one."""
    preferred = quantities.SST_NAMES if is_sst else quantities.HEIGHT_NAMES
    select, chosen = {} if is_sst else {"level": 500}, None
    for name in reversed(names):
        with suppress(TradewindError), open_record(data, name) as record:
            if (record.headers[0].quantity.units == "degC") == is_sst:
                chosen = name
    return open_record(data, chosen, None, select, preferred)


def read_winters(data: Data, names: Sequence[str], is_sst: bool) -> Reduced:
    """Winter means, summed a block at a time. Of height, only winter months are read."""
    with _open(data, names, is_sst) as record:
        header, time = record.headers[0], record.timeline.time
        months = month_numbers(steps := xr.DataArray(np.ones(time.size), {"time": time}))
        with about(record.label):
            whole = winter_means(steps.assign_attrs(record.attrs)).winter.values
            if not whole.size:
                raise TradewindError("holds no whole December-February. Give a longer record.")
        winter, position = np.divmod(months - 11, 12)
        used = np.isin(winter, whole) & (position < 3)
        _, month, lengths = np.unique(months, return_inverse=True, return_counts=True)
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
    maps = xr.DataArray(
        np.stack(list(sums.values())), grid.coords | {"winter": whole}, ("winter", *grid.dims)
    )
    series = monthly(concatenate(index)) if is_sst else xr.DataArray()
    return Reduced(
        record.label, header.name, maps.rename(header.name).assign_attrs(record.attrs), series
    )
