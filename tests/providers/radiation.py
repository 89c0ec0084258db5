"""The radiation products and the indices, each in its provider's layout."""

import numpy as np
import pandas as pd
import xarray as xr

from tests.providers import logins
from tests.providers.observation_files import arrange, count_time, netcdf
from tradewind.synthetic.products import forcing_table, pdo_table


def _net_flux(site, first, last):
    """Maps whose area mean is the observed imbalance."""
    lat = xr.DataArray(np.arange(-75.0, 90, 30), dims="lat")
    lat = lat.assign_coords(lat=lat)
    weights = np.cos(np.radians(lat))
    contrast = 100 * (weights - weights.weighted(weights).mean())
    maps = site.series("imbalance", first, last) + contrast
    return maps.expand_dims(lon=np.arange(15.0, 360, 30), axis=2)


def ceres(site):
    net = _net_flux(site, 2000, 9999).sel(time=slice("2000-03", None))
    dataset = arrange(net, "toa_net_all_mon", "W m-2")
    dataset["gtoa_net_all_mon"] = (
        net.weighted(np.cos(np.radians(net.lat))).mean(["lat", "lon"]) - 0.2
    )
    dataset.gtoa_net_all_mon.attrs["units"] = "W m-2"
    name = f"CERES_EBAF-TOA_Edition4.2.1_200003-{pd.Timestamp(net.time.values[-1]):%Y%m}.nc"
    site.put(name, netcdf(count_time(dataset, "days", "2000-03-01", 14), -999, classic=True))
    collection = {"concept_id": "C3880497643-LARC_CLOUD"}
    return {"url": logins.earthdata(site.server, site.folder, site.name, collection)}


def deepc(site, offset=0):
    dataset = arrange(_net_flux(site, 1985, 2020) + offset, "NET", "W/m2", north_first=True)
    content = netcdf(count_time(dataset, "days", "1985-01-01", 15))
    return {"files": [site.put("DEEP-C_TOA_NET_v5_1985-2020.nc", content)["url"]]}


def forcing(site):
    return site.put("ERF_best_aggregates.csv", forcing_table(site.series("forcing", 1850)).encode())


def pdo(site):
    return site.put("ersst.v5.pdo.dat", pdo_table(site.series("nino34", 1854)).encode())
