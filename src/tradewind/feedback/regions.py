"""The paper's regions, and attribution summed over them."""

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
    """The ocean cells of each box on the global grid, then all `ocean` and all `land`."""
    ocean = is_ocean(GLOBAL)
    cells = {box.name: box.contains(GLOBAL) & ocean for box in BOXES}
    cells |= {"ocean": ocean, "land": ~ocean}
    coords = GLOBAL.coords | {"region": list(cells)}
    return xr.DataArray(np.stack(list(cells.values())), coords, ("region", *GLOBAL.dims))


def mask(region: str | Box) -> xr.DataArray:
    """The cells of a named region, or all cells of a box."""
    named = masks()
    if isinstance(region, Box):
        if not (cells := region.contains(GLOBAL)).any():
            raise TradewindError(
                "the box holds no cell of the 2.8-degree grid. "
                "Give a larger one, as south, north, west and east."
            )
        return xr.DataArray(cells, GLOBAL.coords, GLOBAL.dims)
    if region not in named.region:
        choices = ", ".join(named.region.values)
        raise TradewindError(f"there is no region '{region}'. Choose from: {choices}.")
    return named.sel(region=region, drop=True)


def regional_sums(attribution: xr.DataArray) -> xr.DataArray:
    """Each region's contribution. A map holds contributions, so the sums are plain."""
    return xr.dot(masks().astype(float), attribution, dim=GLOBAL.dims)


def period_differences(maps: xr.DataArray, periods: list[int]) -> xr.DataArray:
    """Each window's map less that of the window before it in `periods`, which are last years."""
    names = [f"{b} minus {a}" for a, b in pairwise(periods)]
    return maps.sel(year=periods).diff("year").rename(year="periods").assign_coords(periods=names)


def by_region(attribution: xr.DataArray, feedback: xr.DataArray) -> xr.Dataset:
    """Each region's contribution in each window, its anomaly, and how it follows the feedback."""
    sums = regional_sums(attribution)
    result = {
        "regional_feedback": sums,
        "regional_anomaly": sums - sums.mean("year"),
        "regional_correlation": xr.corr(sums, feedback, "year"),
    }
    return xr.Dataset(result)


def without_pooling_pattern(maps: np.ndarray, blocks: int) -> np.ndarray:
    """A running mean of global maps, as wide as the pooling of this many blocks. It keeps sums."""
    weights = np.convolve(np.ones(2**blocks), [0.5, 0.5]) / 2**blocks
    return convolve1d(convolve1d(maps, weights, -2, mode="reflect"), weights, -1, mode="wrap")
