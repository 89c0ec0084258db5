"""The network's input and target: annual anomalies of temperature and of radiative response."""

import xarray as xr

from tradewind.climate.calendars import Years, require_years
from tradewind.climate.regions import global_mean
from tradewind.errors import TradewindError


def reference_mean(annual: xr.DataArray, reference: Years) -> xr.DataArray:
    """The mean over the reference years. It is missing in a cell that lacks over half of them."""
    require_years(annual.year.values * 12, reference, "the reference period", annual=True)
    years = annual.sel(year=slice(*reference)).astype(float)
    count = years.count("year")
    return years.sum("year") / count.where(2 * count >= years.year.size)


def anomaly_maps(annual: xr.DataArray, normal: xr.DataArray) -> xr.Dataset:
    """Anomalies from `normal` with missing cells set to 0, as the network takes them.

    Returns
    -------
    `maps`, their global mean `temperature`, and the `observed` fraction of the globe.
    """
    if annual.attrs.get("units") != "degC" or annual.ndim != 3:
        raise TradewindError(f"'{annual.name}' is not a surface temperature. Give one.")
    anomaly = (annual - normal).transpose("year", "lat", "lon").drop_attrs(deep=False)
    maps = anomaly.fillna(0).astype("float32")
    observed = global_mean(anomaly.notnull().astype(float))
    return xr.Dataset({"maps": maps, "temperature": global_mean(maps), "observed": observed})


def complete_maps(annual: xr.DataArray, reference: Years) -> xr.Dataset:
    """The anomaly maps of a model, which may have no gaps."""
    maps = anomaly_maps(annual, reference_mean(annual, reference))
    if (maps.observed < 0.999).any():
        raise TradewindError("it does not cover the globe. Give the model's whole field.")
    return maps.drop_vars("observed")


def net_flux(rsdt: xr.DataArray, rsut: xr.DataArray, rlut: xr.DataArray) -> xr.DataArray:
    """Net downward radiation at the top of the atmosphere."""
    return rsdt.astype(float) - rsut - rlut


def response(net: xr.DataArray, forcing: xr.DataArray, reference: Years) -> xr.DataArray:
    """The radiative response R = N - F in W m-2, as an anomaly."""
    difference = net - forcing
    return (difference - reference_mean(difference, reference)).drop_attrs(deep=False)
