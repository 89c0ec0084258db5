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
from tradewind_flows.cli import main as everything

LAT, LON = np.arange(30.0, -31, -5), np.arange(-180.0, 180, 5)

AMPLITUDE = ["amplitude", "amplitude_lower", "amplitude_upper"]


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
    assert list(xr.open_zarr(out)) == AMPLITUDE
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


def imported(*commands):
    """The modules that one process has loaded after these commands, whether or not they fail."""
    script = (
        "import json, sys; from click.testing import CliRunner\n"
        "from tradewind_flows.cli import main\n"
        "print(json.dumps([[CliRunner().invoke(main, words).exit_code "
        "for words in json.loads(sys.argv[1])], list(sys.modules)]))"
    )
    command = [sys.executable, "-c", script, json.dumps(commands, default=str)]
    codes, modules = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return codes, set(modules)


def paths(command, *path):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from paths(inner, *path, name)


def test_no_help_imports_a_heavy_library():
    codes, modules = imported(*([*path, "--help"] for path in paths(everything)))
    assert len(codes) > 16
    assert not any(codes)
    assert not modules & {"numpy", "pydantic", "fsspec", "prefect"}


def test_commands_without_a_network_import_neither_torch_nor_prefect_nor_beam(sst, tmp_path):
    lat, out = np.arange(20.0, 81, 10), ["-o", tmp_path / "out.zarr"]
    noise = np.random.default_rng(0).normal(5500, 50, (3 * 372, lat.size, LON.size))
    days = xr.date_range("1980-01-01", periods=len(noise))
    daily = save(make_field(noise, lat, LON, days, "hgt", "m"), tmp_path / "daily.nc")
    height = make_field(noise[:372], lat, LON, months("1980-01", 372), "hgt", "m")
    varied = save(
        make_field(noise[:372, :1, :1] / 25 - 195, LAT, LON, height.time.values),
        tmp_path / "varied.nc",
    )
    (config := tmp_path / "tradewind.yaml").write_text(
        "{root: root, sources: {a: {files: sst.nc}}}"
    )
    codes, modules = imported(
        ["convert", sst, "--grid", "pacific", *out],
        ["enso", "events", sst],
        ["enso", "amplitude", sst, *out],
        ["teleconnection", "--sst", varied, "--height", save(height, tmp_path / "z.nc"), *out],
        ["blocking", daily, *out],
        *([command, config] for command in ("plan", "status", "doctor", "prune")),
    )
    assert codes == [0] * 6 + [1, 0, 0]  # `status`, since no update has run
    assert not modules & {"torch", "prefect", "apache_beam"}


def test_commands_with_a_network_import_neither_prefect_nor_beam(sst, tmp_path):
    rest = [sst, "--root", tmp_path, "-o", tmp_path / "out.zarr"]
    _, modules = imported(["enso", "project", *rest], ["feedback", "estimate", *rest])
    assert modules >= {"tradewind.enso.api.projection", "tradewind.feedback.api"}
    assert not modules & {"prefect", "apache_beam"}
