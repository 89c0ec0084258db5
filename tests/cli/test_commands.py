import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.buckets import bucket
from tests.fields import make_field, months, save
from tests.published import AMPLITUDES, EL_NINO, LA_NINA
from tradewind.cli import main

LAT, LON = np.arange(30.0, -31, -5), np.arange(-180.0, 180, 5)


def run(*arguments, ok=True):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result.output


@pytest.fixture
def sst(tmp_path):
    index = 300 + np.cos(np.arange(372) * np.pi / 18)[:, None, None]
    field = make_field(index, LAT, LON, months("1980-01", 372), "Temp", "K")
    field.attrs["standard_name"] = "sea_surface_temperature"
    return save(field.to_dataset().assign_attrs(synthetic="true"), tmp_path / "sst.nc")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("grid", "shape"), [(None, (13, 72)), ("pacific", (50, 165)), ("global", (64, 128))]
)
def test_convert_keeps_the_name_writes_celsius_and_equals_python(sst, tmp_path, grid, shape):
    run("convert", sst, *(["--grid", grid] if grid else []), "-o", tmp_path / "out.zarr")
    written = xr.open_zarr(tmp_path / "out.zarr", consolidated=True)
    assert (written.Temp.shape[1:], written.Temp.units, written.synthetic) == (
        shape,
        "degC",
        "true",
    )
    assert written.Temp[0].mean().compute() == pytest.approx(27.85, abs=1e-3)
    xr.testing.assert_equal(written.Temp, tradewind.convert(sst, grid=grid))


def test_convert_writes_to_a_bucket_and_reads_from_one(sst, tmp_path):
    with bucket("s3", tmp_path) as url:
        for _ in range(2):
            run("convert", sst, "-o", f"{url}/out.zarr")
        run("enso", "amplitude", f"{url}/*.zarr", "-o", tmp_path / "a.zarr")
    np.testing.assert_allclose(xr.open_zarr(tmp_path / "a.zarr").amplitude, 0.5**0.5, atol=0.005)


def test_an_output_replaces_only_an_earlier_output_and_only_when_whole(sst, tmp_path):
    out = tmp_path / "out.zarr"
    run("convert", sst, "-o", out)
    broken = xr.load_dataset(sst)
    broken.Temp[-1] = np.nan
    assert "holds no data" in run("convert", save(broken, tmp_path / "bad.nc"), "-o", out, ok=False)
    assert "also an input" in run("convert", out, "-o", out, ok=False)
    assert xr.open_zarr(out).Temp.notnull().all()
    broken.to_zarr(tmp_path / "theirs.zarr", zarr_format=2)
    for theirs in ("theirs.zarr", "bad.nc", "."):
        assert "exists" in run("convert", sst, "-o", tmp_path / theirs, ok=False)
    run("enso", "amplitude", sst, "-o", out)
    assert list(xr.open_zarr(out)) == ["amplitude"]
    assert len(list(tmp_path.iterdir())) == 4


def test_daily_sst_gives_the_amplitude_of_its_monthly_means(sst):
    monthly = xr.load_dataarray(sst)[:, 4:9]
    days = xr.date_range("1980-01-01", "2010-12-31")
    daily = monthly.reindex(time=days, method="ffill")
    xr.testing.assert_allclose(tradewind.enso_amplitude(daily), tradewind.enso_amplitude(monthly))


def test_mistakes_name_the_file_and_the_cause(sst, tmp_path):
    short = save(xr.load_dataset(sst).isel(time=slice(60)), tmp_path / "short.nc")
    height = save(make_field(5500, LAT, LON, name="hgt", units="m"), tmp_path / "z.nc")
    for arguments, cause in [
        ((short,), "short.nc: the record has 5 complete years"),
        ((height,), "z.nc: 'hgt' is not a surface temperature"),
        ((sst, "--variable", "tos"), "sst.nc: has no variable 'tos'. Choose one of: Temp"),
        ((tmp_path / "absent.nc",), "absent.nc: no such file"),
    ]:
        assert cause in run("enso", "amplitude", *arguments, "-o", tmp_path / "o.zarr", ok=False)
    assert not (tmp_path / "o.zarr").exists()


def test_synthetic_events_say_so(sst):
    assert json.loads(run("enso", "events", sst, "--json"))["synthetic"]
    assert "SYNTHETIC" in run("enso", "events", sst)


def test_the_enso_commands_on_ersst(data, tmp_path):
    path = data / "obs_sst/ersstv5_sst_190001-202212.nc"
    events = json.loads(run("enso", "events", path, "--winters", 1900, 2008, "--json"))
    assert events == {"el_nino": EL_NINO, "la_nina": LA_NINA}
    run("enso", "amplitude", path, "-o", tmp_path / "a.zarr")
    found = xr.open_zarr(tmp_path / "a.zarr").sel(year=list(AMPLITUDES))
    np.testing.assert_allclose(found.amplitude, list(AMPLITUDES.values()), atol=0.002)
    assert (found.midpoint[0], *found.year_bounds[0]) == (1915, 1900, 1929)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (["enso", "events"], {"prefect", "apache_beam", "torch"}),
    ],
)
def test_commands_import_only_what_they_need(sst, arguments, unwanted):
    script = (
        "import sys; from tradewind_flows.cli import main; "
        "main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, *arguments, sst]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "click" in modules
    assert not unwanted & set(modules)
