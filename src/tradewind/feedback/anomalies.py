"""The network's input and target: annual anomalies of temperature and of radiative response."""

import xarray as xr

from tradewind.climate.calendars import Years, require_years
from tradewind.climate.regions import global_mean
from tradewind.errors import TradewindError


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


def anomaly_maps(annual: xr.DataArray, normal: xr.DataArray) -> xr.Dataset:
    """Compute temperature anomalies as the networks take them, with missing cells set to 0.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC.
    normal
        The climatology (lat, lon) to subtract.

    Returns
    -------
    xr.Dataset
        The anomaly `maps` in K, their global mean `temperature` (year), and the `observed` fraction
        of the globe's area (year).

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
    maps = anomaly.fillna(0).astype("float32")
    observed = global_mean(anomaly.notnull().astype(float))
    return xr.Dataset({"maps": maps, "temperature": global_mean(maps), "observed": observed})


def from_own_mean(annual: xr.DataArray, reference: Years) -> xr.Dataset:
    """Return the `anomaly_maps` of a record, relative to its own mean over the reference years.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC.
    reference
        The first and last year of the reference period.
    """
    return anomaly_maps(annual, reference_mean(annual, reference))


def with_maps(anomalies: xr.Dataset, maps: xr.DataArray) -> xr.Dataset:
    """Replace a record's maps, and recompute its global temperature from them.

    Parameters
    ----------
    anomalies
        A record from `anomaly_maps`. Its `observed` fraction is kept.
    maps
        The new anomalies in K, with the same dimensions in any order.
    """
    maps = maps.transpose(*anomalies.maps.dims).astype("float32")
    return anomalies.assign(maps=maps, temperature=global_mean(maps))


def filled(annual: xr.DataArray, donor: xr.DataArray, reference: Years) -> xr.Dataset:
    """Return the `anomaly_maps` of a record whose gaps are filled from another record.

    Filled cells still count as missing in `observed`.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC, with NaN in its gaps.
    donor
        The anomaly maps that fill the gaps. In a year that it lacks, they are filled with 0.
    reference
        The first and last year of the reference period.
    """
    normal = reference_mean(annual, reference)
    anomalies = anomaly_maps(annual, normal)
    donor = donor.reindex(year=annual.year, fill_value=0)
    return with_maps(anomalies, anomalies.maps.where((annual - normal).notnull(), donor))


def complete_maps(annual: xr.DataArray, reference: Years) -> xr.Dataset:
    """Return the anomaly `maps` and global `temperature` of a model run, which must have no gaps.

    Parameters
    ----------
    annual
        Annual mean surface temperature (year, lat, lon) in degC.
    reference
        The first and last year of the reference period.

    Raises
    ------
    TradewindError
        If more than 0.1% of the globe is missing in any year.
    """
    maps = from_own_mean(annual, reference)
    if (maps.observed < 0.999).any():
        raise TradewindError("the field does not cover the globe. Use the model's unmasked output.")
    return maps.drop_vars("observed")


def response(net: xr.DataArray, forcing: xr.DataArray | float, reference: Years) -> xr.DataArray:
    """Return the radiative response R = N - F in W m-2, as an anomaly from the reference period.

    Parameters
    ----------
    net
        The annual net downward flux N at the top of the atmosphere (year, ...), in W m-2.
    forcing
        The radiative forcing F in W m-2. Any constant cancels in the anomaly.
    reference
        The first and last year of the reference period.
    """
    difference = net - forcing
    return (difference - reference_mean(difference, reference)).drop_attrs(deep=False)
