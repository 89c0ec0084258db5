"""What an emulator declares, through one that declares it all: from its check to its release."""

import json

import cftime
import numpy as np
import pytest
import xarray as xr
import yaml
from click.testing import CliRunner
from pydantic import ValidationError

import tradewind
from tests.commands import update
from tests.fields import make_field, months
from tests.pacemaker.studies import study
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.pacemaker.emulator import Cells, EmulatorSettings, Samples, Step, Traits, Variable
from tradewind.pacemaker.settings import PacemakerSettings
from tradewind.synthetic.world import World
from tradewind_flows.cli import main

GRID = Grid(np.arange(-75.0, 76, 15), np.arange(0.0, 360, 15))
YEARS = (1980, 1999)
SECTION = {
    "sst": "sst",
    "height": "height",
    "emulator": {"kind": f"{__name__}:AtmosphereSettings"},
    "members": 2,
    "record": [1981, 1999],
    "baseline": [1980, 1989],
    "output": {"co2": "monthly", "ice": "monthly"},
    "diagnostics": {"samples": 100},
}


class AtmosphereSettings(EmulatorSettings):
    def traits(self):
        forcings = {"co2": "carbon", "ice": "siconc"}
        return Traits((1990, 1994), "360_day", forcings, atmosphere_only=True)

    def offers(self):
        return {"sst": "monthly", "z500": "daily", "co2": "monthly", "ice": "monthly"}

    def fit_parameters(self, training):
        years = training.sst().time.dt.year.values[[0, -1]].tolist()
        return json.dumps({"years": years, "mean": float(training.height().mean())}).encode()

    def build(self, setup):
        return Atmosphere(json.loads(setup.fitted), setup.forcings)


class Atmosphere:
    """A month of 30 days at a time. It outputs the forcings that it gets in the month's middle."""

    cells = Cells(*GRID.points, is_ocean(GRID))

    def __init__(self, fitted, forcings):
        self.mean, self.forcings = fitted["mean"], forcings
        self.provenance = {"emulator": "an atmosphere", "fitted": str(fitted["years"])}
        units = {"sst": "degC", "z500": "m", "co2": "ppm", "ice": "1"}
        self.variables = {name: Variable(name, units[name], GRID, np.asarray) for name in units}

    def start(self, members, time, nudging):
        return {"seeds": np.array([member.seed for member in members])}

    def step(self, state, time, nudging):
        days = cftime.num2date(np.arange(31), f"days since {time}", "360_day")
        zeros = np.zeros((len(state["seeds"]), 1, *GRID.shape))
        draws = [np.random.default_rng([seed, time.year, time.month]) for seed in state["seeds"]]
        weather = np.stack([draw.normal(0, 50, (30, *GRID.shape)) for draw in draws])
        monthly = {
            "sst": nudging(zeros, days[15], 30),
            "co2": zeros + self.forcings["co2"](days[15]),
            "ice": zeros + self.forcings["ice"](days[15], self.cells),
        }
        output = {name: Samples(days[15:16], values) for name, values in monthly.items()}
        output["z500"] = Samples(days[:30], self.mean + 20 * (monthly["sst"] - 15) + weather)
        return Step(state, days[30], lambda: output)

    def save(self, state):
        return state

    restore = save


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The configuration, with the reports of the check and of the plan before and after it."""
    folder, world = tmp_path_factory.mktemp("traits"), World(ocean_spacing=10, air_spacing=15)
    world.sst(world.observed(), YEARS).to_netcdf(folder / "sst.nc")
    world.weather(world.observed()).monthly(YEARS).to_netcdf(folder / "height.nc")
    lat, lon = np.arange(-90, 91, 7.5), np.arange(0, 360, 15)
    ice = np.arange(240)[:, None, None] / 240 * (abs(lat[:, None]) > 60)
    make_field(ice, lat, lon, months("1980-01", 240), "siconc", "1").to_netcdf(folder / "siconc.nc")
    time = np.arange("1980", "2000", dtype="datetime64[Y]").astype("datetime64[s]")
    co2 = xr.DataArray(
        340 + 2.0 * np.arange(20), {"time": time}, name="co2", attrs={"units": "ppm"}
    )
    co2.to_netcdf(folder / "carbon.nc")
    sources = {name: {"files": f"{name}.nc"} for name in ("sst", "height", "siconc", "carbon")}
    config = folder / "tradewind.yaml"
    config.write_text(yaml.dump({"root": "root", "sources": sources, "pacemaker": SECTION}))

    def report(*command):
        done = CliRunner().invoke(main, [*command, str(config), "--json"])
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    reports = report("plan", "--simulate"), report("check-emulator"), report("plan", "--simulate")
    assert not update(config, folder / "root", "on request").failures
    return folder / "root", *reports


def test_an_atmosphere_has_only_prescribed_runs_and_is_in_sample(project):
    result = tradewind.open(project[0], "pacemaker")
    assert result.experiment.values.tolist() == ["control", "goga"]
    assert result.in_sample.all() and result.emulator_fitted == "[1990, 1994]"
    assert "`pacemaker` in" not in str(result.attrs)
    with pytest.raises(ValidationError, match="has no ocean, so it cannot run `pacemaker`"):
        PacemakerSettings(**{"experiments": "pacemaker"} | _of_runs())


def _of_runs():
    return {name: value for name, value in SECTION.items() if name != "diagnostics"}


def test_forcings_follow_the_years_in_goga_and_repeat_in_the_control(project):
    runs = study(project[0], **_of_runs())
    assert not runs.ran
    co2, ice, sst = (
        {name: runs.field(name, variable)[0] for name in ("goga", "control")}
        for variable in ("co2", "ice", "sst")
    )
    month = np.arange(12, 240)
    trend = 340 + 2 * ((month + 0.5) / 12 - 0.5)
    np.testing.assert_allclose(co2["goga"][:, 0, 0], trend.clip(max=378), atol=1e-3)
    np.testing.assert_allclose(co2["control"], 349)
    np.testing.assert_allclose(ice["goga"][:, 0, 0], month / 240, atol=1e-6)
    np.testing.assert_allclose(ice["control"][:, 0, 0], (54 + month % 12) / 240, atol=1e-6)
    assert not ice["goga"].sel(lat=slice(-55, 55)).any()
    np.testing.assert_array_equal(sst["control"][:12], sst["control"][-12:])
    assert sst["goga"].sel(lat=15, lon=15).min() > 20  # land


def test_daily_output_keeps_its_calendar(project):
    runs = study(project[0], **_of_runs())
    days = runs.field("goga", "z500", daily=True, years=(1984, 1984))
    assert days.time.dt.calendar == "360_day" and str(days.time.values[59])[:10] == "1984-02-30"
    means = days.values.reshape(2, 12, 30, *GRID.shape).mean(axis=2)
    np.testing.assert_allclose(means, runs.field("goga", "z500", years=(1984, 1984)), atol=0.01)
    (folder,) = runs.folders("pacemaker/run/goga/1-2")
    stored = xr.open_zarr(f"{folder}/z500-daily.zarr", chunks=None).z500
    np.testing.assert_array_equal(stored.sel(time="1984"), days)


def test_plan_uses_the_measured_cost(project):
    (root, before, checked, after), keys = project, ("seconds", "stored_bytes")
    guessed, measured = (
        {key: sum(s[key] for s in plan["steps"] if "/run/" in s["name"]) for key in keys}
        for plan in (before, after)
    )
    assert guessed["seconds"] == 2 * 2 * 20 * 60
    assert measured["seconds"] == pytest.approx(checked["seconds"])
    actual = sum(path.stat().st_size for path in root.glob("runs/**/*.zarr/*/*.*.0.0"))
    assert measured["stored_bytes"] == pytest.approx(actual, rel=0.1)
