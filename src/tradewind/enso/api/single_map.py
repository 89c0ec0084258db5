"""Reading one map of SST or of its change, which may have no date."""

import numpy as np
import xarray as xr

from tradewind.climate import axes
from tradewind.climate.files import open_dataset, reading
from tradewind.climate.grids import check_map_size
from tradewind.climate.quantities import SST_NAMES
from tradewind.climate.reader import Data
from tradewind.redaction import redact
from tradewind.urls import expand


def single_map(sst: Data, variable: str | None) -> tuple[str, xr.Dataset | None]:
    """The input's name and, if it is one map, that map with a date, which the reader needs."""
    if isinstance(sst, xr.DataArray):
        sst = sst.to_dataset(name=sst.name or "field")
    if isinstance(sst, xr.Dataset):
        with reading("the input"):
            return "the input", _dated(sst, variable)
    first, *others = expand(sst)
    with reading(redact(first)), open_dataset(first) as dataset:
        return redact(first), None if others else _dated(dataset, variable)


def _dated(dataset: xr.Dataset, variable: str | None) -> xr.Dataset | None:
    times = [time for name in dataset if (time := axes.find_time(dataset[name])) is not None]
    if any(time.size > 1 for time in times):
        return None
    dataset = dataset.squeeze(drop=True).drop_vars([t.name for t in times], errors="ignore")
    maps = dataset[[name for name in dataset if dataset[name].ndim >= 2]]
    placed = [n for n in maps if str(n).lower() not in ("lat", "lon", "latitude", "longitude")]
    for name in placed:
        check_map_size(sorted(maps[name].shape)[-2:])
    stamp = np.array(["2000-01-15"], "datetime64[s]")
    dataset = dataset.assign({name: maps[name].expand_dims(time=stamp) for name in placed})
    name = axes.choose_variable(dataset, variable, SST_NAMES)
    # As SST, it is interpolated as the training samples were, and never across the Americas.
    kept = dataset.drop_vars([other for other in placed if other != name])
    return kept.rename({name: "sst"}).load()
