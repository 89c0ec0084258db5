import numpy as np
import pytest
import xarray as xr

from tests.fields import series
from tests.published import EL_NINO, LA_NINA
from tradewind import TradewindError
from tradewind.climate.calendars import climatology, select_years, winter_means
from tradewind.climate.reader import read
from tradewind.climate.regions import Box, nino34, pattern_correlation
from tradewind.enso.events import classify
from tradewind.pacemaker.experiment import pacific_nudging, simulate
from tradewind.pacemaker.linear import LinearEmulator
from tradewind.pacemaker.nudging import Nudging, pacific_mask
from tradewind.pacemaker.settings import LinearSettings
from tradewind.synthetic.world import World
from tradewind.teleconnection.composite import composite

WORLD = World(ocean_spacing=5, air_spacing=10)
NOW = np.datetime64("2000-01")


@pytest.fixture(scope="module")
def sst():
    return read(WORLD.sst(WORLD.observed(), (1950, 2020)))


@pytest.fixture(scope="module")
def emulator(sst):
    height = read(WORLD.weather(WORLD.observed()).monthly((1950, 2020)))
    return LinearEmulator.from_bytes(LinearEmulator.fit(sst, height, LinearSettings()).to_bytes())


def run(emulator, sst, members, nudging=None):
    nudging = nudging or pacific_nudging(emulator, sst, days=2)
    return simulate(emulator, nudging, sst.time.values, 1955, members, seed=0)


def anomaly(index):
    return index.values - np.tile(climatology(index), index.size // 12)


def test_the_mask_is_the_papers_and_leaves_the_atlantic_alone():
    places = {(0, 220): 1, (-10, 275): 1, (15, 200): 0.5, (20, 200): 0, (12, 282): 0, (0, 330): 0}
    assert pacific_mask(*np.array(list(places), float).T).tolist() == list(places.values())


def test_a_step_of_the_time_scale_blends_by_the_mask_and_longer_steps_repeat_it():
    nudging = Nudging(np.array([0, 0.5, 1, 1]), lambda _: np.array([1, 1, 1, np.nan]), days=2)
    once = nudging(np.zeros(4), NOW, 2)
    assert once.tolist() == [0, 0.5, 1, 0]
    assert nudging(np.zeros(4), NOW, 4).tolist() == nudging(once, NOW, 2).tolist()


def test_the_run_follows_the_forcing_and_recovers_the_known_teleconnection(emulator, sst):
    result = run(emulator, sst, members=4)
    index = nino34(select_years(sst, (1955, 2020)))
    np.testing.assert_allclose(anomaly(result.nino34[0]), anomaly(index), atol=1e-4)
    events = classify(index)
    found = composite(result.height, events.phase).mean("member")
    known = WORLD.teleconnection(found.lat, found.lon)
    assert pattern_correlation(found, known, Box("north", 20, 90, 0, 360)) > 0.85
    contrast = composite(winter_means(index), events.phase)
    assert (found * known).sum() / (known**2).sum() / contrast == pytest.approx(1, abs=0.3)


def test_members_differ_outside_the_mask_but_not_by_their_batch(emulator, sst):
    nudging = pacific_nudging(emulator, sst, days=2)
    state = emulator.start([np.random.SeedSequence(seed) for seed in (0, 1)])
    _, (first, second), _ = emulator.advance(state, NOW, nudging)
    assert np.nanmax(abs(first - second)[nudging.mask == 1]) < 1e-9
    assert np.nanmean(abs(first - second)[nudging.mask == 0]) > 0.01
    xr.testing.assert_allclose(
        run(emulator, sst, 1), run(emulator, sst, 2).isel(member=[0]), atol=1e-3
    )


def test_without_nudging_the_emulator_has_an_enso_of_its_own(emulator, sst):
    free = run(emulator, sst, 1, Nudging(np.zeros(emulator.ocean.shape), lambda _: np.zeros(1)))
    own, observed = anomaly(free.nino34[0]), anomaly(nino34(select_years(sst, (1955, 2020))))
    assert abs(np.corrcoef(own, observed)[0, 1]) < 0.4
    assert own.std() == pytest.approx(observed.std(), rel=0.35)


def test_too_few_events_make_no_composite():
    winters = winter_means(series(range(48)))
    with pytest.raises(TradewindError, match="2 El Nino and 1 La Nina winters are too few"):
        composite(winters, winters.copy(data=[1, -1, 1]))


def test_nceps_composite_over_the_published_winters(data):
    winters = winter_means(read(data / "z500/ncep_z500_monthly_198101-202403.nc"))
    phase = xr.DataArray([1] * len(EL_NINO) + [-1] * len(LA_NINA), {"winter": EL_NINO + LA_NINA})
    result = composite(winters, phase)
    assert (len(result.el_nino), len(result.la_nina)) == (7, 4)
    found = [result.sel(lat=lat, lon=lon) for lat, lon in ((45, 200), (55, 270), (30, 270))]
    np.testing.assert_allclose(found, [-138.7, 45.4, -48.1], atol=0.05)
