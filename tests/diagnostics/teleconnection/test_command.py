"""`tradewind teleconnection` and its function, on files as users save them."""

import re
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.diagnostics.teleconnection.worlds import RUN, WORLD
from tests.published import EL_NINO, LA_NINA
from tradewind.cli import main
from tradewind.climate import record
from tradewind.climate.reader import read

YEARS = (1970, 2009)
SST = read(WORLD.sst(RUN, YEARS))
HEIGHT = read(WORLD.weather(RUN).monthly(YEARS))


def composite(sst=SST, height=HEIGHT, **options):
    return tradewind.teleconnection_composite(sst, height, samples=100, **options)


@pytest.fixture(scope="module")
def clean():
    return composite()


def command(folder, sst, height, *options):
    for name, field in (("sst", sst), ("height", height)):
        field.to_netcdf(folder / f"{name}.nc")
    files = ["--sst", folder / "sst.nc", "--height", folder / "height.nc", "-o", folder / "o.zarr"]
    return CliRunner().invoke(main, ["teleconnection", *map(str, files), *options])


def test_real_files_give_the_reference_composite_without_heavy_imports(data, tmp_path):
    code = (
        "import sys; from tradewind_flows.cli import main; main(standalone_mode=False); "
        "assert not {'torch', 'prefect', 'apache_beam', 'numba'} & set(sys.modules)"
    )
    files = ["--sst", data / "obs_sst/ersstv5_sst_*.nc", "--height", data / "z500/ncep_*.nc"]
    options = ["--winters", "1900", "2008", "-o", tmp_path / "out.zarr"]
    subprocess.run([sys.executable, "-c", code, "teleconnection", *files, *options], check=True)
    found = xr.open_zarr(tmp_path / "out.zarr").load()
    for (lat, lon), expected in {(45, 200): -138.7, (55, 270): 45.4, (30, 270): -48.1}.items():
        assert found.composite.sel(lat=lat, lon=lon) == pytest.approx(expected, abs=0.05)
    assert found.composite.el_nino == [year for year in EL_NINO if year > 1980]
    assert found.composite.la_nina == [year for year in LA_NINA if year > 1980]
    assert found.winter[found.phase == 1].values.tolist() == EL_NINO
    low = found.sel(lat=45, lon=200)
    assert low.lower < low.composite < low.upper < 0
    assert low.composite_p_value < 0.05
    assert found.sst_composite.sel(ocean_lat=0, ocean_lon=220) > 2.5
    assert 2 <= 1 / (found.spectrum / found.red_noise).sel(frequency=slice(1)).idxmax() <= 7
    assert all({"long_name", "units"} <= found[name].attrs.keys() for name in found.variables)


def turned(field):
    field = field.assign_coords(lon=(field.lon + 180) % 360 - 180).sortby("lon")
    return field[:, ::-1].transpose("lon", "time", "lat").rename(lat="Latitude", lon="LON")


def era5():
    """One file with both fields among others: kelvin, and geopotential on levels."""
    levels = xr.DataArray([1.7, 1], {"pressure_level": [250, 500]})
    height = (HEIGHT * levels * 9.80665).assign_attrs(units="m**2 s**-2")
    both = xr.Dataset({"z": height, "t": height * 0})
    return both.rename(time="valid_time")


def daily(field):
    """Every day of a 360-day calendar holds its month's value."""
    days = xr.date_range("1970", periods=30 * field.time.size, calendar="360_day", use_cftime=True)
    return field.isel(time=np.arange(days.size) // 30).assign_coords(time=days)


@pytest.mark.parametrize(
    ("sst", "height", "options"),
    [
        (lambda: turned(SST), lambda: turned(HEIGHT), []),
        (lambda: (SST + 273.15).assign_attrs(units="K").rename("TOS"), era5, []),
        (lambda: SST, lambda: (HEIGHT - HEIGHT.mean("time")).assign_attrs(units="gpm"), []),
        (lambda: SST, lambda: daily(HEIGHT).rename("Z500"), []),
        (
            lambda: SST,
            lambda: HEIGHT.drop_attrs(deep=False).rename("height_anom").assign_attrs(units="m"),
            [],
        ),
        (
            lambda: xr.Dataset({"a": SST, "b": SST[::-1].variable}),
            lambda: xr.Dataset({"zg": HEIGHT, "z": HEIGHT[::-1].variable}),
            ["--variable", "ZG", "--variable", "a"],
        ),
    ],
)
def test_a_file_saved_another_way_gives_the_same_result(tmp_path, clean, sst, height, options):
    done = command(tmp_path, sst(), height(), "--samples", "100", *options)
    assert done.exit_code == 0, done.output
    names = ["composite", "composite_q_value", "lower", "upper", "phase", "sst_composite"]
    xr.testing.assert_allclose(xr.open_zarr(tmp_path / "o.zarr")[names], clean[names], atol=5e-3)


def test_a_record_may_be_the_several_names_of_a_shells_pattern(tmp_path, clean, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, part in {"a": SST[:100], "b": SST[100:], "y": HEIGHT[:7], "z": HEIGHT[7:]}.items():
        part.to_netcdf(name)
    line = "teleconnection --sst a b --height y --samples 100 --height z -o o.zarr"
    assert CliRunner().invoke(main, line).exit_code == 0
    xr.testing.assert_allclose(xr.open_zarr("o.zarr").composite, clean.composite, atol=5e-3)


def test_blocks_that_split_winters_change_nothing(clean, monkeypatch):
    monkeypatch.setattr(record, "_BLOCK_CELLS", 25 * SST[0].size)
    xr.testing.assert_allclose(composite(), clean, atol=5e-3)


def test_a_winter_includes_the_december_before_it_and_partial_winters_are_dropped(clean):
    counting = HEIGHT.copy(
        data=np.arange(HEIGHT.time.size)[:, None, None] + 0 * HEIGHT.values + 5000
    )
    found = composite(height=counting[:-11]).composite
    assert max(found.el_nino + found.la_nina) < 2008
    assert found[0, 0] == pytest.approx(
        12 * (np.mean(found.el_nino) - np.mean(found.la_nina)), abs=1e-3
    )
    assert "SYNTHETIC" in clean.title


def test_a_run_is_scored_against_a_reanalysis_on_another_grid():
    finer = WORLD.model_copy(update={"air_spacing": 10})
    strong = finer.weather(RUN, draw=1, gain=2).monthly(YEARS)
    found = composite(height=strong, reference_height=HEIGHT)
    assert 1 < found.amplitude_ratio_lower < found.amplitude_ratio < found.amplitude_ratio_upper
    assert found.composite.shape == HEIGHT[0].shape
    bias = found.difference.sel(events="composite")
    np.testing.assert_allclose(bias, found.composite - found.observed_composite, atol=1e-3)

    other = WORLD.observed(member=2)
    free = WORLD.sst(other, YEARS), WORLD.weather(other).monthly(YEARS)
    found = composite(*free, reference_height=HEIGHT, reference_sst=SST)
    assert found.composite.el_nino != found.observed_composite.el_nino
    assert found.amplitude_ratio_lower < 1 < found.amplitude_ratio_upper


@pytest.mark.parametrize(
    ("sst", "height", "options", "message"),
    [
        (SST, HEIGHT[-50:], [], "height.nc: .* too few events for a composite"),
        (SST[:60], HEIGHT, [], "sst.nc: 4 winters are too few"),
        (SST[:240], HEIGHT[240:], [], r"height.nc: its winters \(1990-2008\) are not among"),
        (HEIGHT, SST, [], "sst.nc: 'hgt' is not a surface temperature"),
        (SST, SST, [], "height.nc: 'tos' is not 500 hPa height"),
        (SST, (HEIGHT * 2).assign_attrs(units="m"), [], "height.nc: 'hgt' is not 500 hPa"),
        (SST, HEIGHT.expand_dims(level=[200]), [], "height.nc: has no level 500"),
        (SST, HEIGHT[2:11], [], "height.nc: has no complete December-February"),
        (SST, HEIGHT.mean(["lat", "lon"]), [], "height.nc: 'hgt' has no latitude"),
        (SST.sel(lon=slice(0, 150)), HEIGHT, [], "sst.nc: 'tos' does not cover the Nino3.4"),
        (SST * 0 + SST[0].variable, HEIGHT, [], "sst.nc: its Nino3.4 does not vary"),
        (SST, HEIGHT, ["--variable", "zz"], "height.nc has an SST or height 'zz'"),
        (SST, HEIGHT, ["--winters", "2000", "1980"], "out of order"),
        (SST, HEIGHT, ["--samples", "10000000"], "samples: .* 100000"),
    ],
)
def test_a_mistake_names_its_file_and_cause(tmp_path, sst, height, options, message):
    done = command(tmp_path, sst, height, *options)
    assert done.exit_code == 1
    assert re.search(message, done.output), done.output
    assert not (tmp_path / "o.zarr").exists()
