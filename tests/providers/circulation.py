"""Z500, the initial states and the ocean reanalysis, each in its provider's layout."""

from functools import cache
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import xarray as xr

from tests.providers import logins, thredds
from tests.providers.observation_files import (
    EAST,
    NORTH,
    arrange,
    count_time,
    daily_cycle,
    grib,
    netcdf,
)
from tests.providers.surface_temperature import as_from_cds, requested

GRAVITY = 9.80665
ERA20C_AT_GDEX = "files/g/d626000/e20c.oper.an.pl.3hr"


def _ncep(height):
    level = xr.DataArray([850.0, 500.0], dims="level", attrs={"units": "millibar"})
    levels = xr.concat([height - 4200, height], level).transpose("time", ...)
    dataset = arrange(levels, "hgt", "m", north_first=True)
    return netcdf(count_time(dataset, "hours", "1800-01-01"), -9.96921e36)


def ncep_monthly(site):
    return site.put("hgt.mon.mean.nc", _ncep(site.monthly_height(1948)))


def _daily_period(site, first):
    return site.period(2025 - site.world.daily_years if site.world.daily_years else first)


def ncep_daily(site):
    first, last = _daily_period(site, 1948)
    for year in range(first, last + 1):
        site.put(f"hgt.{year}.nc", _ncep(site.daily_height(year, year)))
    return {"url": site.url}


def era5_z500(site):
    """The store's record ends six days into the month after the world's last."""
    end = np.datetime64(site.world.last_month)

    def make(request):
        assert (request["variable"], request["pressure_level"]) == (["geopotential"], ["500"])
        year = int(request["year"][0])
        days = requested(site.daily_height(year, year), request)
        field = _with_daily_cycle(days, [int(text[:2]) for text in request["time"]])
        field = field.expand_dims(pressure_level=[500.0], axis=1)
        return as_from_cds(field * GRAVITY, "z", "m**2 s**-2", end - 2)

    collection = "reanalysis-era5-pressure-levels"
    url = logins.climate_data_store(site.server, collection, f"{end + 1}-06", make)
    return {"url": url, "years": [_daily_period(site, 1940)[0], (site.years or (0, 9999))[1]]}


def era20c_grib(site, year, months=range(1, 13), **sampling):
    """The provider's own files, which cannot be labelled synthetic. Returns their URLs."""
    height, urls = site.daily_height(year, year), []
    for month in months:
        days = height.sel(time=f"{year}-{month:02d}")
        name = _era20c_name(pd.Timestamp(year, month, 1))
        urls.append(site.put(name, grib(days, **sampling))["url"])
    return urls


def era20c(site, hours=(0, 12)):
    """NCAR's THREDDS server, with its subset service. The complete files are only placeholders.

    A long record is a user's daily NetCDF instead, since a request for each month takes too long.
    """
    first, last = site.period(1900, 2010)
    if last > first + 1:
        height = site.daily_height(first, last) * GRAVITY
        dataset = count_time(
            arrange(height, "z", "m**2 s**-2", north_first=True), "hours", "1900-01-01"
        )
        return {"files": [site.put("z500.nc", netcdf(dataset))["url"]]}
    daily = cache(lambda year: site.daily_height(year, year))

    def subset(request):
        query = dict(parse_qsl(urlsplit(request.path).query))
        if query["var"] != "Geopotential_isobaric":
            return 400, {}, b"Variable is not contained in the requested dataset"
        start, end = (query[key].removesuffix("Z") for key in ("time_start", "time_end"))
        days = daily(int(start[:4])).sel(time=slice(start, end))
        field = _with_daily_cycle(days, hours).sel(time=slice(start, end))
        return 200, {}, _as_from_subset_service(field, float(query["vertCoord"]))

    for month in pd.date_range(f"{first}-01", f"{last}-12", freq="MS"):
        site.put(_era20c_name(month), b"GRIB")
        year = f"ERA_20th_Century_3_hourly_atmospheric_isobaric_analysis-{month.year}"
        site.server.routes[f"/thredds/ncss/grid/aggregations/g/d626000/6/{year}"] = subset
    return {"url": thredds.offer(site.server, site.folder / site.name, ERA20C_AT_GDEX)}


def _era20c_name(month):
    period = f"{month:%Y%m}0100_{month:%Y%m}{month.days_in_month}21"
    decade = month.year // 10
    return f"{decade}0_{decade}9/e20c.oper.an.pl.3hr.128_129_z.regn80sc.{period}.grb"


def _with_daily_cycle(days, hours):
    steps = [
        (days + daily_cycle(hour)).assign_coords(time=days.time + pd.Timedelta(hours=hour))
        for hour in hours
    ]
    return xr.concat(steps, "time").sortby("time")


def _as_from_subset_service(z500, level):
    """GRIB as netCDF-Java translates it: its names, a level axis of one, and reference times."""
    field = (z500 - 12 * (level - 500)).expand_dims("isobaric", 1) * GRAVITY
    axes = ("latitude", "longitude")
    dataset = arrange(field, "Geopotential_isobaric", "m2 s-2", north_first=True, axes=axes)
    epoch = f"{z500.time.dt.year.values[0]}-01-01"
    hours = count_time(dataset, "hours", epoch).time.values
    units = {"units": f"Hour since {epoch}T00:00:00Z", "calendar": "proleptic_gregorian"}
    dataset = dataset.assign_coords(
        time=("time", hours, units | {"standard_name": "time"}),
        reftime=("time", hours, units | {"standard_name": "forecast_reference_time"}),
        isobaric=("isobaric", np.float32([level]), {"units": "hPa", "positive": "down"}),
    )
    return netcdf(dataset.assign(GaussLatLon_Projection=np.int32(0)), classic=True)


def weatherbench2(site):
    """Longitude before latitude, levels without units, and 48 days of all levels in a chunk."""
    height = site.daily_height(*_daily_period(site, 1959))
    level = xr.DataArray([300, 500, 850], dims="level", name="level")
    field = ((height - 12 * (level - 500)) * GRAVITY).assign_coords(level=level)
    store = arrange(field, "geopotential", "m**2 s**-2", axes=("latitude", "longitude"))
    store = store.transpose("time", "level", "longitude", "latitude")
    store = count_time(store.assign(temperature=store.geopotential * 0), "days", "1959-01-01")
    chunks = {name: {"chunks": (48, *store.geopotential.shape[1:])} for name in store}
    store.to_zarr(site.folder / site.name / "era5.zarr", mode="w", zarr_format=2, encoding=chunks)
    return {"url": f"{site.url}era5.zarr"}


def initial_states(site, dates=("1950-01-01", "1951-01-01")):
    """ARCO's layout, but with only the hours around each date. Each field gains 0.01 an hour."""
    time = np.concatenate([np.datetime64(day, "h") + np.arange(-50, 3) for day in dates])
    hour = xr.DataArray(np.tile(np.arange(-50, 3), len(dates)), {"time": time.astype("M8[s]")})
    level = xr.DataArray([250, 300, 500, 700, 850, 1000], dims="level")
    level = level.assign_coords(level=level.assign_attrs(units="Hectopascal(hPa)"))
    site = type(site)(site.world, site.folder, site.server, site.name, (1950, 1950))
    z500 = site.monthly_height(1950).isel(time=0, drop=True)
    air, sst = (
        field.isel(time=0, drop=True).reindex_like(z500, method="nearest")
        for field in (site.air(1950), site.sst(1950))
    )
    fields = {
        "geopotential": ((z500 + 7500 * np.log(500 / level)) * GRAVITY, "m**2 s**-2"),
        "temperature": (air - (1000 - level) / 12, "K"),
        "2m_temperature": (air, "K"),
        "total_column_water_vapour": ((air - 220) / 2, "kg m**-2"),
        "10m_u_component_of_wind": (0 * air + 3, "m s**-1"),
        "10m_v_component_of_wind": (0 * air - 4, "m s**-1"),
        "sea_surface_temperature": (sst + 273.15, "K"),
        "top_net_thermal_radiation": (-3600 * (air - 50), "J m**-2"),
    }
    store = xr.Dataset(attrs={"synthetic": "true", "valid_time_stop": "2024-12-31"})
    for name, (field, units) in fields.items():
        field = (field + 0.01 * hour).transpose("time", ..., "lat", "lon")
        dataset = arrange(field, name, units, north_first=True, axes=("latitude", "longitude"))
        store[name] = dataset[name]
    store = count_time(store, "hours", "1900-01-01", 0, "int64")
    store.to_zarr(site.folder / site.name / "arco.zarr-v3", mode="w", zarr_format=2)
    return {"url": f"{site.url}arco.zarr-v3/", "options": {"dates": list(dates)}}


def soda(site):
    """A tilted thermocline and currents that respond to Nino3.4. Only their layout is SODA's."""
    nino = site.series("nino34", 1980, 2019)
    nino = nino.isel(time=slice(nino.size // 12 * 12))
    lat, lon = np.arange(-14.0, 15, 2), np.arange(102.5, 305, 5)
    depth = np.array([5.0, 15, 25, 35, 45, 55, 75, 100, 140, 200, 300, 500])
    down = {"units": "meters", "positive": "down"}
    yt, yu, xt, xu, st, sw = (
        xr.DataArray(values, {name: (name, values, attrs)}, name, name)
        for name, values, attrs in (
            ("yt_ocean", lat, NORTH),
            ("yu_ocean", lat + 1, NORTH),
            ("xt_ocean", lon, EAST),
            ("xu_ocean", lon + 2.5, EAST),
            ("st_ocean", depth, down),
            ("sw_ocean", depth + 5, down),
        )
    )
    east, band, lane = (xt - 205) / 80, np.exp(-((yt / 6) ** 2)), np.exp(-((yu / 6) ** 2))
    surface = 27.5 - band * (2 * east - nino * np.exp(-(((xt - 230) / 50) ** 2)))
    thermocline = 130 - east * (55 - 12 * nino)
    fields = {
        "temp": (10 + (surface - 10) / (1 + np.exp((st - thermocline) / 18)), "degrees C"),
        "u": ((0.08 * nino - 0.2) * lane * np.exp(-st / 80) + 0 * xu, "m/sec"),
        "v": ((0.04 - 0.005 * nino) * yu / 5 * lane * np.exp(-st / 60) + 0 * xu, "m/sec"),
        "wt": ((1.2 - 0.2 * nino) * 1e-5 * band * sw / 50 * np.exp(-sw / 90) + 0 * xt, "m/sec"),
        "taux": (0.012 * nino * np.exp(-(((xu - 180) / 45) ** 2)) * lane - 0.05, "N/m^2"),
        "hflux_total": (60 - 15 * (surface - 26), "W/m^2"),
    }
    order = ("time", "st_ocean", "sw_ocean", "yt_ocean", "yu_ocean", "xt_ocean", "xu_ocean")
    whole = xr.Dataset({name: field.astype("float32") for name, (field, _) in fields.items()})
    whole = whole.transpose(*order).assign_attrs(synthetic="true")
    whole = whole.assign_coords({axis.name: axis[axis.name] for axis in (yt, yu, xt, xu, st, sw)})
    for name, (_, units) in fields.items():
        whole[name].attrs = {"units": units}
    for year, months in whole.groupby("time.year"):
        months = months.assign_coords(time=np.arange(1.0, 13))  # the real units are not known
        site.put(f"soda3.3.2_mn_ocean_reg_{year}.nc", netcdf(months, -1e20))
    return {"url": site.url, "years": [int(nino.time.dt.year[i]) for i in (0, -1)]}
