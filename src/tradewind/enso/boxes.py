"""The central and far-eastern equatorial Pacific, and a few numbers that sum up a mean state."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import annual_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box

BOXES = (Box("central", -5, 5, 160, 220), Box("eastern", -5, 5, 240, 265))


def box_weights(maps: xr.DataArray) -> xr.DataArray:
    """Each cell's share (box, lat, lon) of each box's area."""
    grid = Grid.of(maps)
    areas = np.stack([grid.areas * box.contains(grid) for box in BOXES])
    coords = {"box": [box.name for box in BOXES], "lat": maps.lat, "lon": maps.lon}
    return xr.DataArray(areas / areas.sum(axis=(1, 2), keepdims=True), coords)


def box_means(maps: xr.DataArray) -> xr.DataArray:
    """The mean over each `box`. It is missing where a map is."""
    return maps.weighted(box_weights(maps)).mean(("lat", "lon"))


def trends(sst: xr.DataArray) -> xr.DataArray:
    """The least-squares trend of each box's annual means, in K a century."""
    annual = box_means(annual_means(sst))
    return 100 * xr.cov(annual, annual.year, "year", ddof=0) / annual.year.var()


def features(states: xr.DataArray) -> xr.DataArray:
    """Five numbers in K along `feature`, by which a mean state is compared with the training's."""
    central, eastern = (part.drop_vars("box") for part in box_means(states).transpose("box", ...))
    found = {
        "central": central,
        "eastern": eastern,
        "gradient": eastern - central,
        "mean": states.mean(("lat", "lon"), skipna=False),
        "contrast": states.std(("lat", "lon"), skipna=False),
    }
    return xr.Dataset(found).to_dataarray("feature")


def training_range(states: xr.DataArray) -> xr.Dataset:
    """The extremes of each feature over `sample`."""
    seen = features(states)
    return xr.Dataset({"training_low": seen.min("sample"), "training_high": seen.max("sample")})


def outside_training(found: xr.DataArray, networks: xr.Dataset) -> xr.DataArray:
    """1 where networks with most of the weight never saw such features, else 0 or missing."""
    slack = 1e-3  # K, for rounding
    beyond = (found < networks.training_low - slack) | (found > networks.training_high + slack)
    share = (beyond.any("feature") * networks.weight).sum("network")
    return (share > 0.5).where(found.notnull().all("feature"))
