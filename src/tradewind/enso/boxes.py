"""The central and far-eastern equatorial Pacific boxes, and summary features of a mean state."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import annual_means
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box

BOXES = (Box("central", -5, 5, 160, 220), Box("eastern", -5, 5, 240, 265))


def box_weights(maps: xr.DataArray) -> xr.DataArray:
    """Compute each cell's share of the area of each box.

    Parameters
    ----------
    maps
        Any array with the coordinates `lat` and `lon`. Only its grid is used.

    Returns
    -------
    Weights (box, lat, lon) that sum to 1 over each box.
    """
    grid = Grid.of(maps)
    areas = np.stack([grid.areas * box.contains(grid) for box in BOXES])
    coords = {"box": [box.name for box in BOXES], "lat": maps.lat, "lon": maps.lon}
    return xr.DataArray(areas / areas.sum(axis=(1, 2), keepdims=True), coords)


def box_means(maps: xr.DataArray) -> xr.DataArray:
    """Average maps over the central and the eastern box, weighting by area.

    Parameters
    ----------
    maps
        Maps (..., lat, lon). Missing cells are skipped.

    Returns
    -------
    The means (..., box), which are missing where a box has no data.
    """
    return maps.weighted(box_weights(maps)).mean(("lat", "lon"))


def trends(sst: xr.DataArray) -> xr.DataArray:
    """Fit a least-squares trend to the annual mean SST of each box.

    Parameters
    ----------
    sst
        Monthly SST (time, lat, lon), in degC.

    Returns
    -------
    The trend (box) in K per century.
    """
    annual = box_means(annual_means(sst))
    return 100 * xr.cov(annual, annual.year, "year", ddof=0) / annual.year.var()


def features(states: xr.DataArray) -> xr.DataArray:
    """Summarise each mean state by five numbers, to compare it with the training samples.

    Parameters
    ----------
    states
        Mean states (..., lat, lon), in K.

    Returns
    -------
    Values (feature, ...) in K: the `central` and `eastern` box means, their `gradient` (eastern
    minus central), and the unweighted `mean` and standard deviation (`contrast`) of all cells.
    """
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
    """Find the range of each of the `features` over the training samples.

    Parameters
    ----------
    states
        Mean states (sample, lat, lon), in K.

    Returns
    -------
    `training_low` and `training_high` (feature), in K.
    """
    seen = features(states)
    return xr.Dataset({"training_low": seen.min("sample"), "training_high": seen.max("sample")})


def outside_training(found: xr.DataArray, networks: xr.Dataset) -> xr.DataArray:
    """Flag the mean states on which the weighted network has to extrapolate.

    Parameters
    ----------
    found
        The `features` (feature, ...) of the mean states.
    networks
        Each network's `weight`, and its `training_range`.

    Returns
    -------
    1 where networks with more than half of the weight have some feature outside their training
    range, otherwise 0. It is missing where there is no mean state.
    """
    slack = 1e-3  # K, for rounding
    beyond = (found < networks.training_low - slack) | (found > networks.training_high + slack)
    share = (beyond.any("feature") * networks.weight).sum("network")
    return (share > 0.5).where(found.notnull().all("feature"))
