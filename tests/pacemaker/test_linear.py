"""The linear model's experiments, on the synthetic world and on ERSSTv5 and NCEP."""

import tracemalloc
from shutil import copytree

import numpy as np
import pytest
import xarray as xr

from tests.pacemaker.studies import ingest, study
from tradewind import TradewindError
from tradewind.climate.calendars import climatology, select_years, winter_means
from tradewind.climate.reader import read
from tradewind.climate.regions import Box, nino34, pattern_correlation
from tradewind.diagnostics.enso_events import classify
from tradewind.store.root import Root
from tradewind.synthetic.world import World

WORLD = World(ocean_spacing=10, air_spacing=10, daily_years=25)
NORTH = Box("north", 20, 90, 0, 360)
SHORT = {"members": 2, "record": [1981, 2020], "free": {"spin_up": 2, "years": 40}}
DAILY = {"fit": [2000, 2020], "daily": True}


@pytest.fixture(scope="module")
def sst():
    return WORLD.sst(WORLD.observed(), (1900, 2020))


@pytest.fixture(scope="module")
def ingested(sst, tmp_path_factory):
    weather = WORLD.weather(WORLD.observed())
    days = xr.concat([weather.daily(year) for year in range(2000, 2021)], "time")
    folder = tmp_path_factory.mktemp("world")
    return ingest(folder, sst=sst, height=weather.monthly((1981, 2020)), days=days)


@pytest.fixture(scope="module")
def runs(ingested):
    return study(ingested, **SHORT, experiments=["pacemaker"])


@pytest.fixture
def root(ingested, runs, tmp_path):
    """A private copy of the root with `runs` in it, so that no test sees another's results."""
    return copytree(ingested, tmp_path / "own")


def anomaly(index):
    return index.values - np.tile(climatology(index), index.size // 12)


def contrast(field, phase):
    winters = winter_means(field)
    phase = phase.sel(winter=winters.winter)
    return winters[phase.values == 1].mean("winter") - winters[phase.values == -1].mean("winter")


def recovered(z500, sst):
    """The pattern correlation and the amplitude ratio against the known teleconnection."""
    index = nino34(select_years(read(sst), z500.time.dt.year.values[[0, -1]]))
    phase = classify(index).phase
    found = contrast(z500.mean("member", keep_attrs=True), phase)
    known = WORLD.teleconnection(found.lat, found.lon)
    amplitude = (found * known).sum() / (known**2).sum() / contrast(index, phase)
    return pattern_correlation(found, known, NORTH), float(amplitude)


def test_the_known_teleconnection_is_recovered(runs, sst):
    pattern, amplitude = recovered(runs.field("pacemaker", "z500"), sst)
    assert pattern > 0.8
    assert amplitude == pytest.approx(1, abs=0.3)


def test_the_free_run_has_an_enso_of_its_own(runs, sst):
    own = anomaly(nino34(runs.field("free", "sst")[0]))
    observed = anomaly(nino34(select_years(read(sst), (1981, 2020))))
    assert abs(np.corrcoef(own, observed)[0, 1]) < 0.4
    assert own.std() == pytest.approx(observed.std(), rel=0.35)


def test_a_member_does_not_depend_on_its_batch(root, runs):
    spread = study(root, **SHORT, experiments=["pacemaker"], members_per_job=1)
    for variable, rounding in (("sst", 2**-8), ("z500", 2**-1)):
        change = abs(spread.field("pacemaker", variable) - runs.field("pacemaker", variable))
        assert change.max() <= rounding
        assert (change > 0).mean() < 0.01


def test_an_interrupted_and_then_extended_run_is_bit_identical(root, tmp_path, monkeypatch):
    section = {"members": 1, "experiments": ["goga"], "record": [1990, 1999]}
    shorter = section | {"record": [1990, 1995]}
    other, replace = copytree(root, tmp_path / "root"), Root.replace

    def interrupted(self, path, data):
        if path.endswith("z500/0.3.0.0"):
            raise KeyboardInterrupt
        replace(self, path, data)

    monkeypatch.setattr(Root, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        study(other, **shorter)
    monkeypatch.undo()
    study(other, **shorter)
    resumed, direct = study(other, **section), study(root, **section)
    assert len(resumed.folders("pacemaker/run/goga/1-1")) == 2
    for variable in ("sst", "z500"):
        xr.testing.assert_identical(resumed.field("goga", variable), direct.field("goga", variable))


def test_memory_is_the_same_for_10_years_and_100(root):
    section, peaks = {"members": 2, "experiments": ["goga"], "adjustment": 0}, []
    for seed, last in enumerate((1901, 1910, 2000)):  # the first also prepares the inputs
        tracemalloc.start()
        study(root, **section, record=[1901, last], seed=seed)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]


def test_daily_fields_come_only_from_daily_data(ingested, root, sst):
    section = {"members": 4, "experiments": ["goga"], "record": [2000, 2020], "emulator": DAILY}
    with pytest.raises(TradewindError, match="height: holds no daily height"):
        study(root, **section)
    run = study(root, **section, height="days")
    fitted = read(ingested.parent / "days.nc")
    assert (
        recovered(run.field("goga", "z500"), sst)[0]
        > recovered(fitted.expand_dims("member"), sst)[0]
    )

    def weather(days):
        change = days.sel(lat=slice(40, 70)).diff("time")
        return float(change.std()), float(days.groupby("time.month").std().mean())

    found = run.field("goga", "z500", daily=True, years=(2010, 2010))[0]
    assert weather(found) == pytest.approx(weather(fitted.sel(time="2010")), rel=0.25)


def test_a_fit_to_ersstv5_and_ncep_follows_its_target_and_has_the_observed_composite(
    data, tmp_path
):
    sst, height = next(data.glob("obs_sst/ersstv5_sst_*")), next(data.glob("z500/*monthly*"))
    root = ingest(tmp_path, sst=sst, height=height)
    section = {
        "adjustment": 1,
        "free": {"spin_up": 1, "years": 3},
        "emulator": {"fit": [1981, 2022]},
    }
    runs = study(root, **section, record=[1981, 2022], experiments="pacemaker")
    control = study(root, **section, record=[1981, 1985], experiments="control")
    observed = nino34(select_years(read(sst), (1981, 2022)))
    members = runs.field("pacemaker", "sst")
    found, wanted = anomaly(nino34(members[0])), anomaly(observed)
    assert np.corrcoef(found, wanted)[0, 1] > 0.98
    assert found.std() == pytest.approx(wanted.std(), rel=0.05)
    mask, apart = runs.ensemble("pacemaker").mask(runs.inputs), members[0] - members[1]
    assert abs(apart).where(mask == 1).max() == 0
    assert apart.std("time").where(mask == 0).median() > 0.1
    assert anomaly(nino34(control.field("control", "sst")[0])).std() < 1e-3

    phase = classify(observed).phase
    composite = contrast(runs.field("pacemaker", "z500").mean("member", keep_attrs=True), phase)
    assert composite.sel(lat=45, lon=200) < -50
    assert composite.sel(lat=55, lon=270) > 20
    ncep = contrast(select_years(read(height), (1981, 2022)), phase)
    assert pattern_correlation(composite, ncep, NORTH) > 0.7
