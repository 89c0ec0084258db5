"""Occlusion sensitivity: where in the basin the mean state matters to a network."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.enso.boxes import box_means
from tradewind.enso.settings import OcclusionSettings

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble

PERIODS = {
    "historical": (None, 2014),
    "2015-2100": (2015, 2100),
    "2101-2200": (2101, 2200),
    "2201-2300": (2201, 2300),
}
"""By the windows' last years."""


def occlude(
    ensemble: "Ensemble", states: xr.DataArray, settings: OcclusionSettings
) -> xr.DataArray:
    """The root mean square change in K (period, lat, lon) when a cell of `states` is zeroed."""
    states = states.dropna("year").transpose("year", "lat", "lon")
    maps = {}
    for period, years in PERIODS.items():
        if count := len(own := states.sel(year=slice(*years)).values):
            chosen = np.linspace(0, count - 1, min(count, settings.windows)).round().astype(int)
            maps[period] = ensemble.occlusion(own[chosen], settings.patch)
    coords = {"period": list(maps), "lat": states.lat, "lon": states.lon}
    return xr.DataArray(np.stack(list(maps.values())), coords, name="occlusion")


def summarise(changes: xr.DataArray, groups: xr.DataArray) -> xr.Dataset:
    """Maps over their own maxima, for each network and averaged over each group of networks."""
    whole = _normalised((changes**2).mean("period") ** 0.5)
    by_period = _normalised(changes).where(groups).mean("network")
    return xr.Dataset(
        {
            "occlusion": whole,
            "occlusion_by_group": whole.where(groups).mean("network"),
            "occlusion_by_period": by_period,
            "occlusion_box_mean": box_means(whole),
            "occlusion_box_mean_by_period": box_means(by_period),
        }
    )


def _normalised(maps: xr.DataArray) -> xr.DataArray:
    return maps / maps.max(("lat", "lon"))
