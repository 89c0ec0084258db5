"""ENSO's nonlinearity: the curvature of its second principal component against its first."""

import numpy as np
import xarray as xr
from scipy import signal

from tradewind.climate.calendars import climatology, month_numbers
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_atlantic, is_ocean
from tradewind.climate.regions import NINO34, Box
from tradewind.enso.boxes import BOXES
from tradewind.learning.linear_algebra import leading_eofs

REGION = Box("tropical Pacific", -15, 15, 140, 280)


def nonlinearity(components: xr.DataArray) -> xr.DataArray:
    r"""Return alpha of the least-squares fit PC2 = alpha PC1^2 + beta PC1 + gamma.

    Alpha is dimensionless. With the signs of `principal_components`, strong eastern Pacific El Nino
    events make it negative.

    Parameters
    ----------
    components
        The first two principal components (pc, month), from `principal_components`.

    Returns
    -------
    xarray.DataArray
        Alpha, as a single dimensionless value.

    Notes
    -----
    .. math:: PC_2 = \alpha \, PC_1^2 + \beta \, PC_1 + \gamma

    References
    ----------
    Zhu et al. (2025), Nature Communications, doi:10.1038/s41467-025-63157-z.

    Examples
    --------
    >>> first = np.linspace(-2, 2, 9)
    >>> components = xr.DataArray([first, 1 - 0.3 * first**2], dims=("pc", "month"))
    >>> round(nonlinearity(components).item(), 6)
    -0.3
    """
    first, second = components.transpose("pc", "month").values
    return xr.DataArray(np.polyfit(first, second, 2)[0], name="nonlinearity")


def principal_components(sst: xr.DataArray, detrend: bool = True) -> xr.DataArray:
    """Compute the two leading principal components of tropical Pacific SST anomalies.

    The analysis is area-weighted, and uses the Pacific cells of `REGION` that have data in every
    month. PC1 is positive when Nino3.4 is warm, and PC2 when the central box is warmer than the
    eastern box.

    Parameters
    ----------
    sst
        Monthly sea surface temperature on any grid. Its seasonal cycle is removed here.
    detrend
        Whether to remove each cell's linear trend as well.

    Returns
    -------
    xarray.DataArray
        The components (pc, month), each with unit variance. `month` counts from 0.
    """
    grid = Grid.of(sst)
    sst = sst.transpose("time", *grid.dims)
    used = REGION.contains(grid) & is_ocean(grid) & ~is_atlantic(*grid.points) & (grid.areas > 0)
    used &= sst.notnull().all("time").values
    anomaly = sst.values[:, used] - climatology(sst)[:, used][month_numbers(sst) % 12]
    if detrend:
        anomaly = signal.detrend(anomaly, axis=0)
    areas, months = grid.areas[used], len(anomaly)
    weighted = anomaly * np.sqrt(areas)
    _, vectors = leading_eofs(weighted @ weighted.T, 2, partial=True)
    first, second = vectors.T * np.sqrt(months)  # from unit length to unit variance
    # An EOF's sign is arbitrary, and the sign of the nonlinearity follows that of PC2.
    nino34, central, eastern = (
        np.average(anomaly, axis=1, weights=areas * box.contains(grid)[used])
        for box in (NINO34, *BOXES)
    )
    first, second = first * np.sign(first @ nino34), second * np.sign(second @ (central - eastern))
    return xr.DataArray([first, second], {"pc": [1, 2], "month": np.arange(months)})
