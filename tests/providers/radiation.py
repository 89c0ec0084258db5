"""The radiation products and the indices, each in its provider's layout."""

import numpy as np
import pandas as pd
import xarray as xr

from tests.providers import logins
from tests.providers.observation_files import arrange, count_time, netcdf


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
    years = site.series("forcing", 1850).groupby("time.year")
    lines = ["Synthetic data", "time,timebound_lower,timebound_upper,anthro,total,minor"]
    lines += [f"{y}.5,{y},{y + 1},9,{v.mean():.6f},0" for y, v in years if v.size == 12]
    return site.put("ERF_best_aggregates.csv", "\n".join([*lines, ""]).encode())


def pdo(site):
    """A smoothed Nino3.4 stands in for the index."""
    index = site.series("nino34", 1854).rolling(time=24, min_periods=1).mean()
    lines = [" Synthetic PDO Index:", "Year  Jan   Feb   Mar   Apr   May   Jun"]
    lines[1] += "   Jul   Aug   Sep   Oct   Nov   Dec"
    for year, months in index.groupby("time.year"):
        values = [*months.values, *[99.99] * (12 - months.size)]
        lines.append(f"{year}" + "".join(f"{value:6.2f}" for value in values))
    return site.put("ersst.v5.pdo.dat", "\n".join([*lines, ""]).encode())
