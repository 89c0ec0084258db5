"""Ensembles as AIMIP, ACE and earth2studio write them give the scores of a clean one."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

import tradewind
from tests.diagnostics.teleconnection.worlds import RUN, WORLD
from tradewind.climate.quantities import GRAVITY
from tradewind.climate.reader import read

YEARS = (1992, 2009)
SST = read(WORLD.sst(RUN, YEARS))
OBSERVED, *_members = (read(WORLD.weather(RUN, draw).monthly(YEARS)) for draw in range(3))
MODEL = xr.concat(_members, "member")


def score(model, **options):
    return tradewind.score({"m": model}, OBSERVED, SST, samples=100, blocking=False, **options)


def same_as_clean(model, clean=MODEL):
    names = ["composite", "members", "forced", "last_winter", "amplitude_ratio", "mean_bias"]
    xr.testing.assert_allclose(score(model)[names], score(clean)[names], atol=0.01)


def every_twelve_hours():
    """The start, and the later times and values of a run that holds each month's value."""
    times = np.arange("1992-01-01T12", "2010", 12, "datetime64[h]").astype("datetime64[us]")
    months = (times.astype("datetime64[M]") - np.datetime64("1992-01")).astype(int)
    return np.datetime64("1992-01-01", "us"), times, MODEL.values[:, months]


@pytest.mark.parametrize(("label", "scale"), [("r{}i1p1f1", 1), ("r1i1p{}f1", GRAVITY)])
def test_aimip(tmp_path, label, scale):
    """Several submissions hold geopotential in `zg`, and one numbers its members by physics."""
    levels = xr.DataArray([0.27, 1, 1.9], {"plev": ("plev", [85e3, 50e3, 25e3], {"units": "Pa"})})
    for number, member in enumerate(MODEL, 1):
        variant = label.format(number)
        (folder := tmp_path / f"aimip/{variant}/Amon/zg/gn/v1").mkdir(parents=True)
        zg = (member * levels * scale).transpose("time", "plev", ...).assign_attrs(units="m")
        zg.to_dataset(name="zg").to_netcdf(
            folder / f"zg_Amon_M_aimip_{variant}_gn_199201-200912.nc"
        )
    same_as_clean(str(tmp_path / "aimip/*/Amon/zg/gn/*/*.nc"))


def write_ace(path, values, lead, valid, counts=None):
    """`lead` and `valid` are each the values and the units of a time variable."""
    with netCDF4.Dataset(path, "w") as file:
        for name, size in zip(("sample", "time", "lat", "lon"), values.shape, strict=True):
            file.createDimension(name, None if name == "time" else size)

        def add(name, kind, dims, data, **attrs):
            variable = file.createVariable(name, kind, dims)
            variable.setncatts(attrs)
            variable[:] = data

        calendar, both = {"calendar": "proleptic_gregorian"}, ("sample", "time")
        add("time", "i8", ("time",), lead[0], units=lead[1])
        start = np.datetime64("1992-01-01", "us").astype(int)
        add(
            "init_time", "i8", ("sample",), start, units="microseconds since 1970-01-01", **calendar
        )
        add("valid_time", "i8", both, np.tile(valid[0], (2, 1)), units=valid[1], **calendar)
        for name in ("lat", "lon"):
            add(name, "f4", (name,), MODEL[name].values)
        coordinates = "init_time valid_time"
        if counts is not None:
            add("counts", "i8", both, np.tile(counts, (2, 1)))
            coordinates += " counts"
        dims, about = (*both, "lat", "lon"), "Geopotential height at 500 hPa"
        add("h500", "f4", dims, values, units="m", long_name=about, coordinates=coordinates)
        add("PRESsfc", "f4", dims, values * 18, units="Pa", coordinates=coordinates)


def test_ace_monthly_means_of_a_run_that_stops_early_in_february(tmp_path):
    months = MODEL.time[:-10]
    counts = np.r_[4 * months.dt.days_in_month.values[:-1], 1]
    days = months.values.astype("datetime64[D]").astype(int) + 14
    valid = days, "days since 1970-01-01 00:00:00"
    path = tmp_path / "monthly_mean_predictions.nc"
    write_ace(path, MODEL.values[:, :-10], (np.arange(months.size), "months"), valid, counts)
    same_as_clean(path, MODEL[:, :-11])


def test_ace_steps(tmp_path):
    start, times, values = every_twelve_hours()
    lead = (times - start).astype(int), "microseconds"
    path = tmp_path / "autoregressive_predictions.nc"
    write_ace(path, values, lead, (times.astype(int), "microseconds since 1970-01-01"))
    same_as_clean(path)


@pytest.mark.parametrize("backend", ["NetCDF4Backend", "ZarrBackend"])
def test_earth2studio_by_its_own_writers(tmp_path, backend):
    io = pytest.importorskip("earth2studio.io")
    start, times, values = every_twelve_hours()
    coords = {
        "ensemble": np.arange(2),
        "time": np.array([start], "datetime64[ns]"),
        "lead_time": (times - start).astype("timedelta64[ns]"),
        "variable": np.array(["z500", "z250"]),
        "lat": MODEL.lat.values[::-1],
        "lon": MODEL.lon.values,
    }
    values = np.stack([values, 1.9 * values], 2)[:, None, ..., ::-1, :] * np.float32(GRAVITY)
    output = xr.DataArray(values, coords, list(coords))
    path = str(tmp_path / ("out.zarr" if backend == "ZarrBackend" else "out.nc"))
    options = {"chunks": {"ensemble": 1, "lead_time": 730}} if backend == "ZarrBackend" else {}
    writer = getattr(io, backend)(path, **options)
    writer.add_array(output)
    writer.write(output)
    writer.close()
    same_as_clean(path)
    with pytest.raises(tradewind.TradewindError, match="of one level"):
        score(path, variable="z250")
