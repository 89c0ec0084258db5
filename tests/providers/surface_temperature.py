"""The SST and air temperature products, each in its provider's layout."""

import io
import zipfile

import numpy as np
import pandas as pd
import xarray as xr

from tests.providers import logins
from tests.providers.observation_files import arrange, count_time, each_month, netcdf

_LONG_AXES = ("latitude", "longitude")
MEMBER_STEP = 0.001
"""HadCRUT5 member n is the mean times 1 + n times this."""


def ersst(site):
    version = site.name[-1]
    dataset = arrange(site.sst(1854 if version == "5" else 1850), "sst", "degC", north_first=True)
    dataset = count_time(dataset, "days", "1800-01-01").assign_attrs(title=f"NOAA ERSSTv{version}")
    return site.put(f"noaa.ersst.v{version}/sst.mnmean.nc", netcdf(dataset, -9.96921e36))


def ersst_at_ncei(site):
    """A file a month: classic and 360-day before 2008, each with its own epoch."""
    dataset = arrange(site.sst(1854), "sst", "degree_C")
    for start, month in each_month(dataset):
        early = start.year < 2008
        attrs = {"units": f"minutes since {start:%Y-%m-%d}", "calendar": "360_day"}
        month = month.expand_dims(lev=[0.0], axis=1)
        dated = count_time(month, "days", "1854-01-15", 14)
        month = month.assign_coords(time=("time", [0.0], attrs)) if early else dated
        site.put(f"ersst.v{site.name[-1]}.{start:%Y%m}.nc", netcdf(month, -999, classic=early))
    return {"url": site.url}


def hadisst(site):
    sst = site.sst(1870)
    sst = sst.where(sst.isnull() | (abs(sst.lat) < 75), -1000)
    dataset = arrange(sst, "sst", "C", north_first=True, west=-180, axes=_LONG_AXES)
    dataset = count_time(dataset, "days", "1870-01-01", 15.5, "float32")
    return site.put("HadISST_sst.nc.gz", netcdf(dataset, -1e30, classic=True, zipped=True))


def cobe(site):
    dataset = arrange(site.sst(1850), "sst", "degC", north_first=True)
    return site.put("sst.mon.mean.nc", netcdf(count_time(dataset, "days", "1891-01-01"), 1e20))


def berkeley(site):
    ended = site.name.endswith("2024")
    anomaly = site.anomaly((1951, 1980), 2024 if ended else 9999)
    dataset = arrange(anomaly, "temperature", "degree C", west=-180, axes=_LONG_AXES)
    dataset["land_mask"] = xr.zeros_like(dataset.temperature.isel(time=0, drop=True))
    years = (dataset.time.dt.year + (dataset.time.dt.month - 0.5) / 12).values.round(3)
    dataset = dataset.assign_coords(time=("time", years, {"units": "year A.D."}))
    name = "Land_and_Ocean_LatLong1.nc" if ended else "Global_TAVG_Gridded_1deg.nc"
    return site.put(name, netcdf(dataset))


def with_holes(anomaly):
    """One more cell is missing in each month, and never the same as in the month before."""
    holed, steps = anomaly.copy(), np.arange(anomaly.time.size)
    holed.values[steps, 0, steps % anomaly.lon.size] = np.nan
    return holed


def _hadcrut(site, name):
    anomaly = with_holes(site.anomaly((1961, 1990)))
    dataset = arrange(anomaly, name, "K", west=-180, axes=_LONG_AXES)
    return count_time(dataset, "days", "1850-01-01", 15)


def hadcrut(site):
    path = "HadCRUT.5.2.0.0/analysis/HadCRUT.5.2.0.0.analysis.anomalies.ensemble_mean.nc"
    site.put(path, netcdf(_hadcrut(site, "tas_mean"), -1e30))
    return {"url": site.url}


def hadcrut_members(site, members=2):
    """Only the members that are asked for are in the zips."""
    mean, stem = _hadcrut(site, "tas"), "HadCRUT.5.2.0.0.analysis.anomalies"
    for first in range(1, members + 1, 10):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for n in range(first, min(first + 10, members + 1)):
                member = mean.assign(tas=mean.tas.copy(data=mean.tas * (1 + n * MEMBER_STEP)))
                member = netcdf(member.assign_coords(realization=n), -1e30)
                archive.writestr(zipfile.ZipInfo(f"{stem}.{n}.nc"), member)
        path = f"HadCRUT.5.2.0.0/analysis/{stem}.{first}_to_{first + 9}_netcdf.zip"
        site.put(path, content.getvalue())
    return {"url": site.url, "options": {"members": members}}


def noaaglobaltemp(site):
    dataset = arrange(site.anomaly((1971, 1980)), "anom", "Degree C")
    last = pd.Timestamp(dataset.time.values[-1])
    dataset = count_time(dataset.expand_dims(z=[0.0], axis=1), "days", "1800-01-01")
    made = last + pd.DateOffset(months=1, days=7)
    name = f"NOAAGlobalTemp_v6.1.0_gridded_s185001_e{last:%Y%m}_c{made:%Y%m%d}T143156.nc"
    site.put(name, netcdf(dataset, -999.9))
    return {"url": site.url}


def gistemp(site):
    dataset = arrange(with_holes(site.anomaly((1951, 1980))), "tempanomaly", "K", west=-180)
    dataset = count_time(dataset, "days", "1800-01-01", 14, "int32")
    dataset.tempanomaly.encoding = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": 32767}
    return site.put("gistemp1200_GHCNv4_ERSSTv5.nc.gz", netcdf(dataset, classic=True, zipped=True))


def jra3q(site):
    air = site.air(1947).sel(time=slice("1947-09", None))
    dataset = arrange(air, "tmp2m-hgt-an-ll125-mn", "K", north_first=True)
    for start, month in each_month(dataset):
        period = f"{start:%Y%m}0100_{start:%Y%m}{start.days_in_month}18"
        name = f"jra3q-ms-mn.anl_surf125.0_0_0.tmp2m-hgt-an-ll125-mn.{period}.nc"
        site.put(f"{start:%Y%m}/{name}", netcdf(count_time(month, "hours", "1900-01-01"), 9.999e20))
    return {"url": site.url}


def merra2(site, stream=400, warming=0):
    for start, month in each_month(arrange(site.air(1980) + warming, "T2M", "K", west=-180)):
        month = count_time(month.assign(T10M=month.T2M), "minutes", f"{start:%Y-%m-%d}", 0, "int32")
        name = f"{start:%Y}/MERRA2_{stream}.tavgM_2d_slv_Nx.{start:%Y%m}.nc4"
        site.put(name, netcdf(month, 1e15))
    collection = {"short_name": "M2TMNXSLV", "version": "5.12.4"}
    return {"url": logins.earthdata(site.server, site.folder, site.name, collection)}


def as_from_cds(field, name, units, final_until):
    """The store's present layout. Steps after the month `final_until` are preliminary."""
    dataset = arrange(field, name, units, north_first=True, axes=_LONG_AXES)
    late = dataset.time.values.astype("datetime64[M]") > np.datetime64(final_until)
    dataset = dataset.assign_coords(number=0, expver=("time", np.where(late, "0005", "0001")))
    dataset = count_time(dataset, "seconds", "1970-01-01", 0, "int64")
    return netcdf(dataset.rename(time="valid_time"))


def requested(field, request):
    """The steps in a request's years and months."""
    year, month = ([int(value) for value in request[key]] for key in ("year", "month"))
    return field.isel(time=field.time.dt.year.isin(year) & field.time.dt.month.isin(month))


def era5(site, preliminary=2, error=0):
    """The last `preliminary` months are `error` kelvin too warm."""
    air, end = site.air(1940), np.datetime64(site.world.last_month)
    air = air + error * (air.time.values.astype("M8[M]") > end - preliminary)[:, None, None]

    def make(request):
        assert request["variable"] == ["2m_temperature"]
        return as_from_cds(requested(air, request), "t2m", "K", end - preliminary)

    collection = "reanalysis-era5-single-levels-monthly-means"
    return {"url": logins.climate_data_store(site.server, collection, f"{end}-01", make)}
