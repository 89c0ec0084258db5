import gzip
import re

import netCDF4
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from tradewind.synthetic import axes
from tradewind.synthetic.land import is_land


def test_every_file_and_object_says_that_it_is_synthetic(written):
    assert sorted(written.paths) == sorted(p for p in written.folder.rglob("*") if p.is_file())
    for path in written.paths:
        memory = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else None
        with netCDF4.Dataset(path, memory=memory) as file:
            assert file.synthetic == "true" and "Synthetic" in file.title
    world = written.world
    run = world.observed()
    weather = world.weather(run)
    for result in (
        run.indices(), run.windows(), run.annual_anomaly([0], [0]), world.sst(run, (2000, 2000)),
        world.green_function([0], [0]), weather.daily(2000), weather.blocks((2000, 2000)),
    ):  # fmt: skip
        assert result.attrs["synthetic"] == "true"


def test_cmip6_names_attributes_and_time_bounds_agree(written):
    facets = (
        "variable_id",
        "table_id",
        "source_id",
        "experiment_id",
        "variant_label",
        "grid_label",
    )
    calendars, covered = {}, {}
    for path in sorted(written.folder.glob("cmip6/*/*.nc")):
        *named, period = path.stem.split("_")
        with netCDF4.Dataset(path) as file:
            assert named == [file.getncattr(facet) for facet in facets]
            assert file[file.variable_id]._FillValue == np.float32(1e20)
            time, bounds = file["time"], file["time_bnds"][:]
            first, last = netCDF4.num2date(time[[0, -1]], time.units, time.calendar)
            assert period == f"{first.year:04}{first.month:02}-{last.year:04}{last.month:02}"
            assert (bounds[1:, 0] == bounds[:-1, 1]).all() and (time[:] == bounds.mean(1)).all()
            calendars[file.source_id] = time.calendar
        covered.setdefault(tuple(named[:4]), []).extend(range(first.year, last.year + 1))

    periods = {
        "historical": (1850, 2014), "piClim-histall": (1850, 2014), "ssp585": (2015, 2030),
        "amip-piForcing": (1870, 2014), "piControl": (1, 30),
    }  # fmt: skip
    assert len(covered) == 3 * (5 + 3 + 1 + 5 + 1)
    for (*_, experiment), years in covered.items():
        assert years == list(range(periods[experiment][0], periods[experiment][1] + 1))
    assert set(calendars.values()) == {"noleap", "360_day", "proleptic_gregorian"}


def test_a_split_curvilinear_run_holds_the_values_given_in_memory(written):
    tos = written.model("SYNTH-B", "tos", "historical")
    assert tos.dims == ("time", "j", "i") and tos.latitude.ndim == 2
    np.testing.assert_array_equal(tos, written.world.sst(written.world.run("SYNTH-B")))


def test_observations_have_their_providers_conventions(written):
    sst = written.open("ersstv5/sst.mnmean.nc").sst
    height = written.open("ncep/hgt.mon.mean.nc").hgt
    for field, first in ((sst, "1854-01-01"), (height, "1948-01-01")):
        assert [str(t)[:10] for t in field.time.values[[0, -1]]] == [first, "2024-12-01"]
        assert (np.diff(field.lat) < 0).all()
    assert sst.units == "degC" and -1.81 < sst.min() < 0 and 29 < sst.max() < 35
    assert height.dims == ("time", "level", "lat", "lon") and height.level.units == "millibar"
    assert height.sel(level=500).min() > 4800 and height.max() < 6000


def test_gistemp_is_packed_with_gaps_that_close(written):
    (path,) = written.folder.glob("gistemp/*")
    anomaly = written.open(path).tempanomaly
    coverage = anomaly.notnull().weighted(np.cos(np.radians(anomaly.lat))).mean(("lat", "lon"))
    base = anomaly.sel(time=slice("1951", "1980")).mean("time", skipna=False)
    assert re.match(b"CDF", gzip.decompress(path.read_bytes()))
    assert anomaly.encoding["dtype"] == np.int16 and anomaly.lon[0] == -176.25
    assert anomaly.time.values[0].year == 1880 and abs(base).max() < 0.002
    assert coverage[0] < 0.7 and 0.96 < coverage.sel(time=slice("1950", None)).min() < 1


@pytest.mark.parametrize("spacing", [1, 2, 2.5, 4, 5, 6, 10])
@pytest.mark.parametrize(
    "make", [axes.centred, axes.curvilinear, lambda s: axes.nodes(s, poles=False)]
)
def test_central_america_is_unbroken(make, spacing):
    grid = make(spacing)
    nearby = (grid.lat > -12) & (grid.lat < 36) & (grid.lon > 230) & (grid.lon < 320)
    basins, _ = ndimage.label(nearby & ~is_land(grid, spacing), np.ones((3, 3)))
    pacific, atlantic = (
        basins.flat[np.hypot(grid.lat - lat, grid.lon - lon).argmin()]
        for lat, lon in ((0, 250), (22, 295))
    )
    assert 0 not in (pacific, atlantic) and pacific != atlantic


def test_the_pacific_box_is_ocean_where_the_earth_is(data):
    with xr.open_dataset(data / "obs_sst" / "ersstv5_sst_190001-202212.nc") as file:
        real = file.sst.isel(time=0).squeeze().sortby("lat")
        real = real.sel(lat=slice(-24.5, 24.5), lon=slice(120.5, 284.5)).load()
    grid = axes.regular(real.lat, real.lon)
    lost = is_land(grid, 2) & real.notnull().values
    central_america = (grid.lon > 255) & (grid.lat > 3)
    assert not (lost & ~central_america).any()
    assert lost.mean() < 0.01
