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


def from_own_mean(annual: xr.DataArray, reference: Years) -> xr.Dataset:
    """The `anomaly_maps` of a record, from its own mean over the reference years."""
    return anomaly_maps(annual, reference_mean(annual, reference))


def with_maps(anomalies: xr.Dataset, maps: xr.DataArray) -> xr.Dataset:
    """The same record with other maps, and so with another global temperature."""
    maps = maps.transpose(*anomalies.maps.dims).astype("float32")
    return anomalies.assign(maps=maps, temperature=global_mean(maps))


def filled(annual: xr.DataArray, donor: xr.DataArray, reference: Years) -> xr.Dataset:
    """A record whose gaps hold the anomaly maps `donor`. `observed` stays the record's own."""
    normal = reference_mean(annual, reference)
    anomalies = anomaly_maps(annual, normal)
    donor = donor.reindex(year=annual.year, fill_value=0)
    return with_maps(anomalies, anomalies.maps.where((annual - normal).notnull(), donor))


def complete_maps(annual: xr.DataArray, reference: Years) -> xr.Dataset:
    """The anomaly maps of a model, which may have no gaps."""
    maps = from_own_mean(annual, reference)
    if (maps.observed < 0.999).any():
        raise TradewindError("it does not cover the globe. Give the model's whole field.")
    return maps.drop_vars("observed")


def response(net: xr.DataArray, forcing: xr.DataArray | float, reference: Years) -> xr.DataArray:
    """The radiative response R = N - F in W m-2, as an anomaly."""
    difference = net - forcing
    return (difference - reference_mean(difference, reference)).drop_attrs(deep=False)
