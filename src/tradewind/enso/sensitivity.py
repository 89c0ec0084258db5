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
"""The range of the windows' last years in each period. None leaves the start open."""


def occlude(
    ensemble: "Ensemble", states: xr.DataArray, settings: OcclusionSettings
) -> xr.DataArray:
    """Measure how much an ensemble's amplitude changes when each cell is set to zero.

    Parameters
    ----------
    ensemble
        The trained networks.
    states
        Mean states (year, lat, lon), in K. Missing years are skipped.
    settings
        The size of the zeroed patch, and how many evenly spaced windows of each period to use.

    Returns
    -------
    The root-mean-square change (period, lat, lon) in K, for each of `PERIODS` that has a window.
    """
    states = states.dropna("year").transpose("year", "lat", "lon")
    maps = {}
    for period, years in PERIODS.items():
        if count := len(in_period := states.sel(year=slice(*years)).values):
            chosen = np.linspace(0, count - 1, min(count, settings.windows)).round().astype(int)
            maps[period] = ensemble.occlusion(in_period[chosen], settings.patch)
    coords = {"period": list(maps), "lat": states.lat, "lon": states.lon}
    return xr.DataArray(np.stack(list(maps.values())), coords, name="occlusion")


def summarise(changes: xr.DataArray, groups: xr.DataArray) -> xr.Dataset:
    """Normalise the occlusion maps by their maxima, and average them by group and by box.

    Parameters
    ----------
    changes
        The result of `occlude` for each network (network, period, lat, lon).
    groups
        The result of `rank`.

    Returns
    -------
    The variables `occlusion*`, between 0 and 1. In those without a dimension `period`, every period
    counts equally.
    """
    overall = _normalised((changes**2).mean("period") ** 0.5)
    by_period = _normalised(changes).where(groups).mean("network")
    return xr.Dataset(
        {
            "occlusion": overall,
            "occlusion_by_group": overall.where(groups).mean("network"),
            "occlusion_by_period": by_period,
            "occlusion_box_mean": box_means(overall),
            "occlusion_box_mean_by_period": box_means(by_period),
        }
    )


def _normalised(maps: xr.DataArray) -> xr.DataArray:
    return maps / maps.max(("lat", "lon"))
