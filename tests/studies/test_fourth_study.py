"""A copy of Tradewind gains a study from one new folder and one line in the list of studies."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from tests.commands import tradewind
from tests.conftest import REPOSITORY
from tests.report.pages import Page
from tradewind.studies import STUDIES

CONFIG = "root: root\nsources: {air: {files: air.nc}}\nwarming: {temperature: air}\n"


def write_air(path, kelvin_per_decade):
    time = xr.date_range("2000-01-01", periods=120, freq="MS")
    values = (time.year.values - 2000) * kelvin_per_decade / 10
    coords = {"time": time, "lat": np.arange(-75.0, 90, 30), "lon": np.arange(0.0, 360, 60)}
    field = values[:, None, None] * np.ones((6, 6)) - values.mean()
    xr.DataArray(field, coords, name="tas", attrs={"units": "degC"}).to_netcdf(path)


@pytest.fixture
def command(tmp_path):
    """Runs the console script on the extended copy, in a project that has the study's section."""
    package = tmp_path / "code/tradewind"
    shutil.copytree(REPOSITORY / "src/tradewind", package)
    shutil.copytree(Path(__file__).with_name("warming"), package / "warming")
    listing = package / "studies.py"
    listing.write_text(
        listing.read_text().replace("STUDIES = [\n", 'STUDIES = [\n    "warming",\n')
    )
    (tmp_path / "t.yaml").write_text(CONFIG)
    write_air(tmp_path / "air.nc", 0.2)
    return partial(tradewind, cwd=tmp_path, PYTHONPATH=str(package.parent), TRADEWIND_FIGURES="")


def test_it_is_planned_run_checked_and_reported(command, tmp_path):
    planned = json.loads(command("plan", "t.yaml", "--json").stdout)["steps"]
    assert [step["name"] for step in planned] == ["air", "warming/mean/air", "warming/release"]
    assert re.search(r"ok +thermometer +air will be used", command("doctor", "t.yaml").stdout)
    assert "The trend is 0.20 K per decade." in command("run", "t.yaml").stdout
    assert "Nothing changed" in command("run", "t.yaml").stdout
    assert "warming, release 000001" in command("status", "t.yaml").stdout

    release = tmp_path / "root/results/warming/releases/000001"
    assert xr.open_zarr(release.with_suffix(".zarr")).trend.values == pytest.approx(0.2, abs=1e-5)
    assert release.with_suffix(".csv").read_text().startswith("year,temperature")
    text = Page(release.with_suffix(".html").read_bytes()).text
    assert "Years in the fit" in text and "The annual means" in text and "could not" not in text
    assert "warming" in (tmp_path / "root/results/catalog.json").read_text()
    written = command("report", "warming", "--root", "root", "-o", "out").stdout
    assert "warming-000001-figure-1.png" in written
    assert command("warming").stdout == "A toy study.\n"


def test_its_settings_and_its_limits_are_enforced(command, tmp_path):
    write_air(tmp_path / "air.nc", 8)
    assert "'trend' holds 8, outside -5 to 5" in command("run", "t.yaml", ok=False).stderr
    (tmp_path / "t.yaml").write_text(CONFIG.replace("temperature: air", "temperature: sea"))
    assert "warming.temperature names 'sea'" in command("plan", "t.yaml", ok=False).stderr


@pytest.mark.parametrize("study", STUDIES)
def test_shared_code_imports_no_study(study):
    """Only the table of top-level functions, and `check-emulator`, name a study's modules."""
    folders = (REPOSITORY / name for name in ("src", "recipes", "flows"))
    naming = {
        path.relative_to(REPOSITORY).as_posix()
        for folder in folders
        for path in folder.rglob("*.py")
        if REPOSITORY / "src/tradewind" / study not in path.parents
        and re.search(rf"tradewind\.{study}\b", path.read_text())
    }
    # That command belongs to one study, but lies in the flows because it must ingest.
    own = {"flows/tradewind_flows/check_emulator.py"} if study == "pacemaker" else set()
    assert naming <= {"src/tradewind/__init__.py", *own}
