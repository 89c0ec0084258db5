"""165 years of a 1-degree curvilinear grid to the Pacific grid, against `griddata` by the month."""

import numpy as np
from scipy.interpolate import griddata
from scipy.ndimage import binary_erosion

from benchmarks import ocean_case
from benchmarks.timing import Row, side_by_side
from tradewind.climate import weights
from tradewind.climate.grids import PACIFIC
from tradewind.climate.land import is_ocean
from tradewind.climate.regridding import regrid


def run() -> list[Row]:
    field = ocean_case.sst(1850, 165)
    lat, lon = field.lat.values, field.lon.values
    ocean = field[0].notnull().values
    nearby = ocean & (abs(lat) < 30) & (lon > 115) & (lon < 290)

    def ours() -> np.ndarray:
        weights.delaunay.cache_clear()
        weights.neighbourhood.cache_clear()
        return regrid(field, "pacific").values

    def month(cells: np.ndarray) -> np.ndarray:
        return griddata((lon[cells], lat[cells]), field.values[0][cells], PACIFIC.points[::-1])

    open_sea = binary_erosion(is_ocean(PACIFIC), iterations=3, border_value=1)
    error = np.abs(ours()[0] - month(ocean))[open_sea].max()
    if not error < 1e-5:
        raise AssertionError(f"away from coasts, the two differ by {error:.2g} K")
    months = field.time.size
    baseline = f"griddata, one month of {months}; they agree to {error:.1e} K away from coasts"
    cut = f"griddata on the cells near the Pacific only, one month of {months}"
    return [
        side_by_side("regridding", ours, baseline, lambda: month(ocean), scale=months),
        side_by_side("regridding-precut", ours, cut, lambda: month(nearby), scale=months),
    ]
