import subprocess
import sys

import matplotlib
import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.fields import make_field, save, series
from tradewind.cli import main
from tradewind.synthetic.world import World

WORLD = World(ocean_spacing=10, air_spacing=10, daily_years=2)
COMMANDS = {
    "convert": "convert sst.nc -o out.zarr",
    "curvilinear": "convert tos.nc -o out.zarr",
    "amplitude": "enso amplitude sst.nc -o out.zarr",
    "events": "enso events sst.nc --json",
    "teleconnection": "teleconnection --sst sst.nc --height z.nc --samples 100 -o out.zarr",
    "blocking": "blocking daily.nc --threshold 150 -o out.zarr",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, run = tmp_path_factory.mktemp("files"), WORLD.observed()
    weather = WORLD.weather(run)
    for name, field in {
        "sst": WORLD.sst(run, (1985, 2024)),
        "tos": WORLD.sst(WORLD.run("SYNTH-B"), (2000, 2000)),
        "z": weather.monthly((1985, 2024)),
        "daily": xr.concat([weather.daily(year) for year in range(2021, 2025)], "time"),
    }.items():
        save(field.to_dataset().assign_attrs(synthetic="true"), folder / f"{name}.nc")
    return folder


@pytest.fixture
def run(files, monkeypatch):
    monkeypatch.chdir(files)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_plots_its_result_and_says_that_it_is_synthetic(run, files, name):
    done = run(f"{COMMANDS[name]} --plot plots/{name}.PNG")
    assert done.exit_code == 0, done.output
    image = (files / "plots" / f"{name}.PNG").read_bytes()
    assert image.startswith(b"\x89PNG") and b"SYNTHETIC DATA" in image


def test_the_plot_holds_the_results_values(files, tmp_path):
    result = tradewind.enso_amplitude(files / "sst.nc")
    (line,) = tradewind.plot(result, tmp_path / "a.pdf").axes[0].lines
    np.testing.assert_array_equal(line.get_data(), [result.year, result.amplitude])
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_a_users_names_are_not_parsed_as_formulas_and_their_settings_are_kept(tmp_path):
    name = r"$\frac{a$_b"
    with matplotlib.rc_context({"text.usetex": True}):
        for field in (make_field(1, [0, 5], [350, 355, 0], name=name), series([1, 2]).rename(name)):
            tradewind.plot(tradewind.convert(field.assign_attrs(units="K")), tmp_path / "a.svg")
            assert name in (tmp_path / "a.svg").read_text()
        assert matplotlib.rcParams["text.usetex"]


def test_a_wrong_name_is_refused_first_and_a_failed_plot_keeps_the_result(run, files):
    done = run("enso amplitude sst.nc -o kept.zarr --plot a.docx")
    assert "must end in .png, .pdf or .svg" in done.output and not (files / "kept.zarr").exists()
    done = run("enso amplitude sst.nc -o kept.zarr --plot sst.nc/a.png")
    assert done.exit_code == 1 and "sst.nc/a.png could not be drawn" in done.output
    assert xr.open_zarr(files / "kept.zarr").amplitude.size == 11


def test_matplotlib_is_imported_only_to_draw(files):
    code = (
        "import sys, tradewind.report.page; from tradewind.cli import main;"
        f"main({COMMANDS['amplitude'].split()}, standalone_mode=False);"
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=files, check=True)
