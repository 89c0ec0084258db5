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
    options = ["--winters", "1900", "2008", "--no-detrend", "-o", tmp_path / "out.zarr"]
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


def test_real_heights_give_an_independent_regression_whatever_their_trend(data):
    sst = next(data.glob("obs_sst/ersstv5_sst_*.nc"))
    height = read(data / "z500/ncep_*.nc")
    found = composite(sst, height)
    winters = height.astype(float).rolling(time=3).mean().sel(time=height.time.dt.month == 2)
    winters = winters.sel(time=slice("1982", "2022"))
    years = winters.time.dt.year.values - 1
    regressors = np.c_[np.ones(years.size), years, found["index"].sel(winter=years)]
    slopes = np.linalg.lstsq(regressors, winters.values.reshape(years.size, -1))[0]
    np.testing.assert_allclose(found.regression.values.ravel(), slopes[2], atol=1e-3)
    assert found.regression.units == "m K-1"
    warming = xr.DataArray(np.linspace(0, 200, height.time.size), dims="time")
    assert abs(composite(sst, height + warming).composite - found.composite).max() < 0.01


def box_mean(south, north, west, east):
    cells = SST.sel(lat=slice(south, north), lon=slice(west, east))
    return cells.weighted(np.cos(np.radians(cells.lat))).mean(["lat", "lon"])


@pytest.mark.parametrize("months", [range(1, 13), (6, 7, 8)])
def test_any_field_season_and_box_give_a_planted_response(months):
    pattern = np.cos(np.radians(HEIGHT.lon)) * xr.ones_like(HEIGHT.lat)
    rain = 3e-5 + 1e-5 * (box_mean(-10, 10, 200, 250) - 27) * pattern * (
        SST.time.dt.season == "JJA"
    )
    rain = rain.rename("pr").drop_attrs().assign_attrs(units="kg m-2 s-1")
    sst, rain = (field.sel(time=field.time.dt.month.isin(months)) for field in (SST, rain))
    found = composite(sst, None, field=rain, season="jja", box=(-10, 10, 200, 250))
    np.testing.assert_allclose(found.regression.T, 1e-5 * pattern, atol=1e-8)
    assert (found.composite.units, found.winter.size) == ("kg m-2 s-1", 40)
    assert "JJA pr" in found.composite.long_name
    assert "Nino" not in found.composite.long_name


def test_files_of_only_the_season_or_of_its_means_give_the_same_composite(clean, caplog):
    def only(field, *months):
        return field.sel(time=field.time.dt.month.isin(months))

    means = HEIGHT[2:-1].resample(time="QS-DEC").mean(keep_attrs=True)
    for height in (only(HEIGHT, 12, 1, 2), only(daily(HEIGHT), 12, 1, 2), means, only(means, 12)):
        found = composite(only(SST, 10, 11, 12, 1, 2), height)
        names = ["composite", "sst_composite"]
        xr.testing.assert_allclose(found[names], clean[names], atol=5e-3)
    found = composite(only(SST, 12, 1, 2))
    assert "the index is that of DJF" in caplog.text
    assert "DJF" in found["index"].long_name
    xr.testing.assert_allclose(found.composite, composite(index_season="DJF").composite, atol=5e-3)


def test_an_earlier_index_season_is_that_of_the_year_before(clean):
    found = composite(season="JJA", index_season="NDJ")
    np.testing.assert_array_equal(found.phase, clean.phase)
    np.testing.assert_array_equal(found.winter, clean.winter + 1)


def test_a_level_and_a_region_are_picked(clean):
    found = composite(height=None, field=era5(), level=250, variable="z")
    np.testing.assert_allclose(found.composite, 1.7 * clean.composite, atol=0.01)
    assert "Z250" in found.composite.long_name
    south_doubled = (HEIGHT + (HEIGHT - HEIGHT.mean("time")) * (HEIGHT.lat < 0)).assign_attrs(
        units="m"
    )
    for region, ratio in ((None, 1), ((-90, -20, -60, 60), 2)):
        found = composite(height=south_doubled, reference_height=HEIGHT, region=region)
        assert found.variability_ratio == pytest.approx(ratio, abs=1e-3)


def test_each_member_has_the_result_that_it_has_alone(tmp_path, clean):
    other = read(WORLD.weather(RUN, draw=1).monthly(YEARS))
    both = xr.concat([other, HEIGHT], xr.DataArray([5, 7], dims="number"))
    done = command(tmp_path, SST, both, "--samples", "100", "--plot", str(tmp_path / "a.png"))
    assert done.exit_code == 0, done.output
    found = xr.open_zarr(tmp_path / "o.zarr")
    assert found.member.values.tolist() == [5, 7]
    assert '"season": "DJF"' in found.options
    assert "height.nc" in found.inputs
    for one in (found.sel(member=7, drop=True), composite(height=both, select={"member": 7})):
        xr.testing.assert_allclose(one[list(clean)], clean, atol=5e-3)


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
    found = composite(height=counting[:-11], detrend=False).composite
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
        (SST, HEIGHT[2:11], [], "height.nc: has no complete DJF"),
        (SST, HEIGHT.mean(["lat", "lon"]), [], "height.nc: 'hgt' has no latitude"),
        (SST.sel(lon=slice(0, 150)), HEIGHT, [], "sst.nc: 'tos' does not cover the Nino3.4"),
        (SST * 0 + SST[0].variable, HEIGHT, [], "sst.nc: its Nino3.4 does not vary"),
        (SST, HEIGHT, ["--variable", "zz"], "no input has a field or SST 'zz'"),
        (SST, HEIGHT.drop_isel(time=120), [], "height.nc: .* DJF season that begins in 1979"),
        (SST.drop_isel(time=126), HEIGHT, [], "sst.nc: the record lacks 1980-07"),
        (SST, HEIGHT.resample(time="YS").mean(), [], "height.nc: has no complete DJF"),
        (SST, HEIGHT, ["--season", "JJJ"], "does not identify a season"),
        (SST, HEIGHT, ["--index", "iod", "--box", "0", "9", "0", "9"], "Leave one out"),
        (SST, HEIGHT, ["--region", "50", "20", "0", "9"], "is not a box"),
        (SST, HEIGHT, ["--field", "x.nc"], "one of --height and --field"),
        (SST, HEIGHT, ["--winters", "2000", "1980"], "out of order"),
        (SST, HEIGHT, ["--samples", "10000000"], "samples: .* 100000"),
    ],
)
def test_a_mistake_names_its_file_and_cause(tmp_path, sst, height, options, message):
    done = command(tmp_path, sst, height, *options)
    assert done.exit_code == 1
    assert re.search(message, done.output), done.output
    assert not (tmp_path / "o.zarr").exists()
