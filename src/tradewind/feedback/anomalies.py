"""The network's input and target: annual anomalies of temperature and of radiative response."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years, require_years
from tradewind.climate.grids import GLOBAL
from tradewind.climate.land import is_ocean
from tradewind.climate.regions import global_mean
from tradewind.errors import TradewindError
from tradewind.feedback.gaps import infill

OBSERVED = 0.9
"""A window is omitted if less than this share of the area read was observed in any of its years."""
SPARSE = 0.5
"""A year's global mean temperature needs this share of the globe to have been observed."""


def reference_mean(annual: xr.DataArray, reference: Years) -> xr.DataArray:
    """Return the mean over the reference years, or NaN in a cell that lacks over half of them.

    Parameters
    ----------
    annual
        Annual means (year, ...).
    reference
        The first and last year of the reference period.

    Raises
    ------
    TradewindError
        If the record does not cover the reference period.
    """
    require_years(annual.year.values * 12, reference, "the reference period", annual=True)
    years = annual.sel(year=slice(*reference)).astype(float)
    count = years.count("year")
    return years.sum("year") / count.where(2 * count >= years.year.size)


def cells_read(latitude: float | None) -> np.ndarray:
    """Return the mask (lat, lon) of the cells that the networks read.

    Parameters
    ----------
    latitude
        For the SST monitor, which reads the ocean up to this latitude. None for the whole globe.
    """
    if latitude is None:
        return np.ones(GLOBAL.shape, bool)
    return is_ocean(GLOBAL) & (abs(GLOBAL.points[0]) <= latitude)


def anomaly_maps(
    annual: xr.DataArray,
    normal: xr.DataArray,
    latitude: float | None = None,
    donor: xr.DataArray | None = None,
) -> xr.Dataset:
    """Compute temperature anomalies as the networks take them, with their gaps filled.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC.
    normal
        The climatology (lat, lon) to subtract.
    latitude
        As for `cells_read`. The cells that are not read are 0.
    donor
        Anomaly maps to fill gaps from. The gaps that remain are interpolated.

    Returns
    -------
    xr.Dataset
        The anomaly `maps` in K, their global mean `temperature` (year), and the fraction of the
        area read that was `observed` (year).

    Raises
    ------
    TradewindError
        If `annual` is not a series of maps in degC.
    """
    if annual.attrs.get("units") != "degC" or annual.ndim != 3:
        raise TradewindError(
            f"'{annual.name}' is not a surface temperature. Choose a variable with temperature "
            "maps in K or degC."
        )
    anomaly = (annual - normal).transpose("year", "lat", "lon").drop_attrs(deep=False)
    cells = cells_read(latitude)
    areas = GLOBAL.areas * cells
    observed = 1 - np.tensordot(anomaly.isnull().values, areas / areas.sum())
    if donor is not None:
        anomaly = anomaly.fillna(donor.reindex(year=annual.year))
    values = anomaly.values.astype("float32")
    # No result uses a year with less data, and its large gaps would be slow to fill.
    values[observed >= SPARSE] = infill(values[observed >= SPARSE], cells)
    maps = anomaly.copy(data=np.where(cells & ~np.isnan(values), values, np.float32(0)))
    return xr.Dataset(
        {"maps": maps, "temperature": global_mean(maps), "observed": ("year", observed)}
    )


def from_own_mean(
    annual: xr.DataArray, reference: Years, latitude: float | None = None
) -> xr.Dataset:
    """Return the `anomaly_maps` of a record, relative to its own mean over the reference years.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC.
    reference
        The first and last year of the reference period.
    latitude
        As for `cells_read`.
    """
    return anomaly_maps(annual, reference_mean(annual, reference), latitude)


def with_maps(anomalies: xr.Dataset, maps: xr.DataArray) -> xr.Dataset:
    """Replace a record's maps, and move its global temperature by the global mean of the change.

    Parameters
    ----------
    anomalies
        A record from `anomaly_maps`. Its `observed` fraction is kept.
    maps
        The new anomalies in K, with the same dimensions in any order.
    """
    maps = maps.transpose(*anomalies.maps.dims).astype("float32")
    change = global_mean(maps - anomalies.maps)
    return anomalies.assign(maps=maps, temperature=anomalies.temperature + change)


def complete_maps(
    annual: xr.DataArray, reference: Years, latitude: float | None = None
) -> xr.Dataset:
    """Return the anomaly `maps` and their global mean `temperature`, for a model run.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC.
    reference
        The first and last year of the reference period.
    latitude
        As for `cells_read`.

    Raises
    ------
    TradewindError
        If any year lacks more than 0.1% of the globe, or for the SST monitor 10% of the ocean,
        since every model has its own coasts.
    """
    maps = from_own_mean(annual, reference, latitude)
    if latitude is None and (maps.observed < 0.999).any():
        raise TradewindError("the field does not cover the globe. Use the model's unmasked output.")
    if latitude is not None and (maps.observed < OBSERVED).any():
        raise TradewindError(
            f"the field covers only {maps.observed.min().item():.0%} of the ocean up to "
            f"{latitude:g} degrees. Use global output, or lower `feedback.sst.latitude`."
        )
    return maps.drop_vars("observed")


def response(net: xr.DataArray, forcing: xr.DataArray | float, reference: Years) -> xr.DataArray:
    r"""Return the radiative response R = N - F in W m-2, as an anomaly from the reference period.

    Parameters
    ----------
    net
        The annual net downward flux N at the top of the atmosphere (year, ...), in W m-2.
    forcing
        The radiative forcing F in W m-2. Any constant cancels in the anomaly.
    reference
        The first and last year of the reference period.

    Returns
    -------
    xarray.DataArray
        The response (year, ...) in W m-2. It is negative when more energy leaves the planet.

    Notes
    -----
    With a bar for the mean over the reference period,

    .. math:: R = (N - F) - \overline{(N - F)}

    References
    ----------
    Van Loon et al., Recent Weakening of the Global Radiative Feedback, arXiv:2603.12515.

    Examples
    --------
    The forcing rises by 2 W m-2 a year, but the net flux by only 0.5:

    >>> net = xr.DataArray([0, 0.5, 1], {"year": [2000, 2001, 2002]})
    >>> response(net, 4 * net, reference=(2000, 2000)).values.tolist()
    [0.0, -1.5, -3.0]
    """
    difference = net - forcing
    return (difference - reference_mean(difference, reference)).drop_attrs(deep=False)
