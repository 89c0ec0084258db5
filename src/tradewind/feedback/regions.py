"""The regions of Van Loon et al., and sums, differences and smoothing of attribution maps."""

from itertools import pairwise

import numpy as np
import xarray as xr
from scipy.ndimage import convolve1d

from tradewind.climate.grids import GLOBAL
from tradewind.climate.land import is_ocean
from tradewind.climate.regions import Box
from tradewind.errors import TradewindError

BOXES = (
    Box("northeast-pacific", 10, 35, 210, 255),
    Box("southeast-pacific", -40, 0, 250, 290),
    Box("warm-pool", -15, 15, 90, 160),
    Box("nino3", -5, 5, 210, 270),
    Box("nino4", -5, 5, 160, 210),
    Box("southern-ocean", -90, -45, 0, 360),
)


def masks() -> xr.DataArray:
    """Return boolean masks (region, lat, lon): the ocean in each box, all ocean, and all land."""
    ocean = is_ocean(GLOBAL)
    cells = {box.name: box.contains(GLOBAL) & ocean for box in BOXES}
    cells |= {"ocean": ocean, "land": ~ocean}
    coords = GLOBAL.coords | {"region": list(cells)}
    return xr.DataArray(np.stack(list(cells.values())), coords, ("region", *GLOBAL.dims))


def mask(region: str | Box) -> xr.DataArray:
    """Return the boolean mask (lat, lon) of one region on the global grid.

    Parameters
    ----------
    region
        The name of one of `masks`, or a box. A box selects land as well as ocean.

    Raises
    ------
    TradewindError
        If the name is unknown, or if the box contains no cell.
    """
    named = masks()
    if isinstance(region, Box):
        if not (cells := region.contains(GLOBAL)).any():
            raise TradewindError(
                "the box holds no cell of the 2.8-degree grid. "
                "Make it larger, and check the order: south, north, west, east."
            )
        return xr.DataArray(cells, GLOBAL.coords, GLOBAL.dims)
    if region not in named.region:
        choices = ", ".join(named.region.values)
        raise TradewindError(f"there is no region '{region}'. Choose from: {choices}.")
    return named.sel(region=region, drop=True)


def regional_sums(attribution: xr.DataArray) -> xr.DataArray:
    """Return each region's contribution to the feedback (region, ...) in W m-2 K-1.

    Parameters
    ----------
    attribution
        Each cell's contribution (..., lat, lon). It already reflects the cell's area, so the sums
        are not weighted.
    """
    return xr.dot(masks().astype(float), attribution, dim=GLOBAL.dims)


def period_differences(maps: xr.DataArray, periods: list[int]) -> xr.DataArray:
    """Subtract from each chosen window's map the map of the chosen window before it.

    Parameters
    ----------
    maps
        Maps (year, lat, lon).
    periods
        The last years of two or more windows, in order.

    Returns
    -------
    xr.DataArray
        The differences along `periods`, with labels such as "2010 minus 1980".
    """
    names = [f"{b} minus {a}" for a, b in pairwise(periods)]
    return maps.sel(year=periods).diff("year").rename(year="periods").assign_coords(periods=names)


def by_region(attribution: xr.DataArray, feedback: xr.DataArray) -> xr.Dataset:
    """Summarise each region's contribution to the feedback.

    Parameters
    ----------
    attribution
        Each cell's contribution (year, lat, lon) in W m-2 K-1.
    feedback
        The global feedback (year).

    Returns
    -------
    xr.Dataset
        `regional_feedback` (region, year), its `regional_anomaly` from the mean over all windows,
        and its `regional_correlation` (region) with the global feedback.
    """
    sums = regional_sums(attribution)
    result = {
        "regional_feedback": sums,
        "regional_anomaly": sums - sums.mean("year"),
        "regional_correlation": xr.corr(sums, feedback, "year"),
    }
    return xr.Dataset(result)


def without_pooling_pattern(maps: np.ndarray, blocks: int) -> np.ndarray:
    """Smooth out the checkerboard pattern that max pooling leaves in gradient and attribution maps.

    The filter is a running mean as wide as the pooling. It wraps in longitude and reflects at the
    poles, so it preserves the sum of each map.

    Parameters
    ----------
    maps
        Global maps (..., lat, lon).
    blocks
        The number of 2x2 poolings in the network. The mean spans 2**blocks cells each way.
    """
    # The width is even, so averaging two adjacent positions centres the filter on a cell.
    weights = np.convolve(np.ones(2**blocks), [0.5, 0.5]) / 2**blocks
    return convolve1d(convolve1d(maps, weights, -2, mode="reflect"), weights, -1, mode="wrap")
