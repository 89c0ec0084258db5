import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from pydantic import ValidationError

from tradewind.errors import TradewindError
from tradewind.synthetic.world import World

SMALL = {"ocean_spacing": 10, "air_spacing": 15}


def test_later_months_only_append(written, tmp_path):
    earlier = World(**SMALL, daily_years=2, last_month="2024-11").write_observations(tmp_path / "a")
    for month, added in (("2024-12", 1), ("2026-02", 15)):
        World(**SMALL, daily_years=2, last_month=month).write_observations(tmp_path / month)
        for path in earlier:
            old = written.open(path)
            new = written.open(tmp_path / month / path.relative_to(tmp_path / "a"))
            xr.testing.assert_identical(old, new.isel(time=slice(old.time.size)))
            growth = {"hgt.2023.nc": 0, "hgt.2024.nc": 31}.get(path.name, added)
            assert new.time.size - old.time.size == growth


def test_model_files_do_not_depend_on_the_last_month_or_the_process(tmp_path):
    settings = SMALL | {"models": 1, "members": 1, "scenarios": ("ssp245",), "last_year": 2030}
    script = (
        "from tradewind.synthetic.world import World;"
        f"World(**{settings}, last_month='1999-03').write({str(tmp_path / 'b')!r})"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    paths = [path for path in World(**settings).write(tmp_path / "a") if "cmip6" in path.parts]
    assert len(paths) == 18
    for path in paths:
        assert path.read_bytes() == (tmp_path / "b" / path.relative_to(tmp_path / "a")).read_bytes()


def test_a_scenario_continues_its_own_member():
    world = World(**SMALL)
    past = (2010, 2014)
    history = world.sst(world.run("SYNTH-A"), past)
    low, high = (world.run("SYNTH-A", scenario) for scenario in world.scenarios)
    for run in (low, high):
        xr.testing.assert_identical(world.sst(run, past), history)
    assert not history.equals(world.sst(world.run("SYNTH-A", member=2), past))
    difference = high.indices() - low.indices()
    assert difference.nino34.sel(time=slice("2015", "2024")).std() > 0.3
    assert difference.temperature.sel(time=slice("2090", None)).mean() > 1


def test_the_true_future_continues_the_observations():
    world = World(last_year=2300)
    future = world.observed("ssp585")
    xr.testing.assert_identical(
        future.windows().sel(year=slice(None, 2024)), world.observed().windows()
    )
    assert (future.years[1], world.observed("ssp245").years[1]) == (2300, 2100)


def test_a_larger_world_keeps_the_smaller_ones_values_and_another_seed_does_not():
    small, large, other = (
        world.run("SYNTH-C", "ssp585", 2).indices().nino34.values[:3012]
        for world in (World(), World(models=11, members=20, last_year=2300), World(seed=1))
    )
    np.testing.assert_array_equal(small, large)
    assert abs(np.corrcoef(small, other)[0, 1]) < 0.2


@pytest.mark.parametrize(
    "settings",
    [
        {"ocean_spacing": 7},
        {"last_month": "2024-13"},
        {"last_month": "1970-01"},
        {"scenarios": ("ssp245", "ssp245")},
        {"control_years": 5},
        {"daily_years": 1, "last_month": "2020-01"},
        {"patches": [{"lat": 0, "lon": 0, "warming": 1, "first_year": 2000, "last_year": 1990}]},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        World(**settings)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda world: world.run("SYNTH-D"), "no model SYNTH-D"),
        (lambda world: world.run("SYNTH-A", "piControl"), "no experiment piControl"),
        (lambda world: world.run("SYNTH-A", member=3), "no member 3"),
        (lambda world: world.observed("ssp126"), "no scenario ssp126"),
        (lambda world: world.sst(world.observed(), (2020, 2025)), "does not cover 2020-2025"),
    ],
)
def test_the_error_names_what_the_world_does_not_have(ask, message):
    with pytest.raises(TradewindError, match=message):
        ask(World())
