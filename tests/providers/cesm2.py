"""The CESM2 ensembles in NCAR's layouts, on a loopback server."""

from pathlib import Path

import cftime
import numpy as np
import xarray as xr

from tests.providers import thredds
from tests.providers.cmip6 import backdate

UNITS = "days since 1850-01-01 00:00:00"
LABELS = [f"r{n + 1}i{1001 + 20 * n}p1f1" for n in range(10)]
GDEX = {
    "cesm2-pacemaker": "files/d651068",
    "cesm2-goga": "files/d651010/global/CESM2.1_GOGA_ERSSTv5",
}
CASES = {
    "cesm2-pacemaker": (
        "b.e21.BHISTcmip6.f09_g17.pacemaker_pacific.0{:02}",
        "b.e21.BSSP370cmip6.f09_g17.pacemaker_pacific.0{:02}",
    ),
    "cesm2-goga": (
        "f.e21.FHIST_BGC.f09_f09.historical.ersstv5.goga.ens{:02}",
        "f.e21.FSSP370_BGC.f09_f09.ssp370.ersstv5.goga.ens{:02}",
    ),
}
LEV = np.array(
    [
        *(3.643466, 7.59482, 14.356632, 24.61222, 35.92325, 43.19375, 51.677499, 61.520498),
        *(73.750958, 87.82123, 103.317127, 121.547241, 142.994039, 168.22508, 197.908087),
        *(232.828619, 273.910817, 322.241902, 379.100904, 445.992574, 524.687175, 609.778695),
        *(691.38943, 763.404481, 820.858369, 859.534767, 887.020249, 912.644547, 936.198398),
        *(957.48548, 976.325407, 992.556095),
    ]
)
"""CAM6's level axis, in hPa."""
# CAM's hybm grows linearly with pressure from the interface at 182 hPa, which gives coefficients
# that do not come from the product's table.
HYBM = 0.985112190 * np.clip((LEV - 181.863352) / (985.112190 - 181.863352), 0, None)
HYBM[-1] = LEV[-1] / 1000
HYAM = LEV / 1000 - HYBM
SCALE_HEIGHT = 7400.0


def edges(years, frequency):
    """The limits of each month or day of these years, in UNITS."""
    first, stop = years[0], years[1] + 1
    if frequency == "daily":
        return np.arange((first - 1850) * 365.0, (stop - 1850) * 365 + 1)
    months = range(first * 12, stop * 12 + 1)
    starts = [cftime.DatetimeNoLeap(month // 12, month % 12 + 1, 1) for month in months]
    return cftime.date2num(starts, UNITS).astype(float)


def _timed(field, stamps, bounds, name="time_bnds"):
    attrs = {"units": UNITS, "calendar": "noleap", "bounds": name}
    dataset = field.assign_coords(time=("time", stamps, attrs)).to_dataset()
    return dataset.assign({name: (("time", "nbnd"), bounds)}).assign_attrs(synthetic="true")


def write_series(folder, case, field, years, frequency="monthly"):
    """One of CAM's time series, stamped at each mean's end. A daily one opens with an instant."""
    limits = edges(years, frequency)
    bounds = np.c_[limits[:-1], limits[1:]]
    first, last = years
    stream, period, dates = "h0", "month_1", f"{first}01-{last}12"
    if frequency == "daily":
        stream, period, dates = "h1", "day_1", f"{first}0101-{last + 1}0101"
        bounds = np.r_[[[limits[0], limits[0]]], bounds]
        field = xr.concat([field[:1].copy(data=field.values[:1] + 500), field], "time")
    name = f"{case}.cam.{stream}.{field.name}.{dates}.nc"
    path = Path(folder, "atm/proc/tseries", period, field.name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    _timed(field, bounds[:, 1], bounds).to_netcdf(path, engine="netcdf4")
    backdate(path)
    return path


def write_store(folder, path, field, years, frequency="monthly"):
    """One of LENS2's stores: all members in the order of their labels' text, times centred."""
    limits = edges(years, frequency)
    bounds = np.c_[limits[:-1], limits[1:]]
    name = "time_bound" if path.startswith("ocn") else "time_bnds"
    dataset = _timed(field.sortby("member_id").astype("float32"), bounds.mean(1), bounds, name)
    chunks = (1, {"Z3": 24, "TEMP": 6}.get(field.name, 600), *field.shape[2:])
    _to_zarr(dataset, Path(folder, path), {field.name: {"chunks": chunks}})


def write_grids(folder, ocean_lat, ocean_lon):
    """As in NCAR's bucket, the atmosphere's has CESM1's 30 levels and no hybrid coefficients."""
    levels = {"lev": np.r_[LEV[:4], 38.2683, 54.59548, 72.012451, LEV[9:]], "P0": 1e5}
    _to_zarr(xr.Dataset(coords=levels), Path(folder, "atm/static/grid.zarr"))
    lat, lon = np.meshgrid(ocean_lat, ocean_lon, indexing="ij")
    cells = {
        "TLAT": (("nlat", "nlon"), lat, {"units": "degrees_north"}),
        "TLONG": (("nlat", "nlon"), lon, {"units": "degrees_east"}),
    }
    _to_zarr(xr.Dataset(coords=cells), Path(folder, "ocn/static/grid.zarr"))


def _to_zarr(dataset, path, encoding=None):
    dataset.to_zarr(path, mode="w", zarr_format=2, consolidated=True, encoding=encoding)
    backdate(path / ".zmetadata")


def level_pressures(surface, hyam=HYAM, hybm=HYBM):
    lev = {"lev": 1000 * (hyam + hybm)}
    pressure = xr.DataArray(hyam, lev) * 1e5 + xr.DataArray(hybm, lev) * surface
    return pressure.transpose("member_id", "time", "lev", "lat", "lon")


def as_ocean(sst):
    """`TEMP`: the SST in the top layer and a colder one below, with no horizontal coordinates."""
    layers = xr.DataArray([0.0, -3.0], {"z_t": ("z_t", [500.0, 1500.0], {"units": "centimeters"})})
    field = (sst + layers).drop_vars(["lat", "lon"]).rename(lat="nlat", lon="nlon")
    field = field.transpose("member_id", "time", "z_t", "nlat", "nlon")
    return field.rename("TEMP").drop_attrs(deep=False).assign_attrs(units="degC")


def publish(world, folder, server, years=(2005, 2019), members=2):
    """Serve the three ensembles, monthly, and return the settings of their sources.

    Member n of LENS2 is `world.observed(member=n + 1)`. The others share the observed ocean, under
    `world.weather(run, draw)` with draws n (pacemaker) and 10 + n (GOGA).
    """
    numbers = range(1, members + 1)
    spans = {
        "historical": (years[0], min(years[1], 2014)),
        "ssp370": (max(years[0], 2015), years[1]),
    }
    for position, (experiment, span) in enumerate(spans.items()):
        if span[0] > span[1]:
            continue
        runs = [world.observed(member=number + 1) for number in numbers]
        _publish_lens2(world, Path(folder, "cesm2-lens2"), runs, experiment, span)
        run = world.observed()
        kelvin = (world.sst(run, span).sortby("lat") + 273.15).fillna(0).assign_attrs(units="K")
        for draws, (name, cases) in zip((0, 10), CASES.items(), strict=True):
            for number in numbers:
                height = world.weather(run, draws + number).monthly(span).sortby("lat")
                for field in (height.rename("Z500"), kelvin.rename("SST")):
                    write_series(Path(folder, name), cases[position].format(number), field, span)
    shared = {"years": list(years), "options": {"members": members}}
    urls = {name: thredds.offer(server, Path(folder, name), GDEX[name]) for name in CASES}
    urls["cesm2-lens2"] = f"{server.url}/cesm2-lens2"
    return {name: shared | {"url": url} for name, url in urls.items()}


def _publish_lens2(world, folder, runs, experiment, span):
    labels = xr.DataArray(LABELS[: len(runs)], dims="member_id", name="member_id")
    height = xr.concat([world.weather(run).monthly(span).sortby("lat") for run in runs], labels)
    sst = xr.concat([world.sst(run, span).sortby("lat") for run in runs], labels)
    surface = xr.zeros_like(height) + 90_000 + 10_000 * np.cos(np.radians(height.lon))
    pressure = level_pressures(surface)
    isothermal = (height - SCALE_HEIGHT * np.log(pressure / 50_000)).transpose(*pressure.dims)
    fields = (
        ("atm", isothermal.rename("Z3").assign_attrs(units="m")),
        ("atm", surface.rename("PS").assign_attrs(units="Pa")),
        ("ocn", as_ocean(sst)),
    )
    for realm, field in fields:
        path = f"{realm}/monthly/cesm2LE-{experiment}-cmip6-{field.name}.zarr"
        write_store(folder, path, field, span)
    write_grids(folder, sst.lat, sst.lon)
