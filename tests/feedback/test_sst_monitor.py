"""A study that reads only SST, has ssp245, and finds its own runs to fine-tune on."""

import json
from functools import partial

import numpy as np
import pytest

import tradewind
from tests.feedback.studies import Study, flux, record, slopes
from tradewind.climate.grids import GLOBAL
from tradewind.climate.land import is_ocean
from tradewind.cmip6 import Archives
from tradewind.engine.spec import Available
from tradewind.feedback.jobs.search import RunFinder
from tradewind.feedback.records import Record
from tradewind.feedback.report.card import card
from tradewind.feedback.settings import FeedbackSettings, Simulation
from tradewind.store.root import Root
from tradewind.synthetic.ensembles import write_prescribed
from tradewind.synthetic.world import World
from tradewind_recipes.cmip6.selection import find_runs

WORLD = World(models=1, patches=())
(MODEL,) = WORLD.model_names
SETTINGS = {
    "models": MODEL,
    "products": "sst",
    "sst": {"global_temperature": "air"},
    "years": (1950, 2014),
    "scenario_end": 2060,
    "window": 25,
    "network": {"seeds": 2, "filters": (8, 8), "learning_rate": 1e-3, "max_epochs": 8},
}
OCEAN = is_ocean(GLOBAL)


def annual(monthly, first, last):
    return monthly[12 * (first - 1850) : 12 * (last - 1849)].reshape(-1, 12).mean(axis=1)


def fields(run, first, last):
    maps = run.annual_anomaly(GLOBAL.lat, GLOBAL.lon).sel(year=slice(first, last)).values + 15
    air = annual(run.series["temperature"], first, last) + 14
    return record(np.where(OCEAN, maps, np.nan), first, name="tos"), record(air, first)


def fluxes(net, first):
    values = {"rsdt": 340 + 0 * net, "rsut": 100 - net, "rlut": 240 + 0 * net}
    return {name: flux(series, first) for name, series in values.items()}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(Root(tmp_path_factory.mktemp("sst")))
    for experiment, member, years in (
        ("historical", 1, (1950, 2014)),
        ("historical", 2, (1950, 2014)),
        ("ssp245", 2, (2015, 2060)),
        ("amip-piForcing", 1, (1870, 2014)),
    ):
        sst, air = fields(run := WORLD.run(MODEL, experiment, member), *years)
        surface = {"ts" if experiment == "amip-piForcing" else "tos": sst, "tas": air}
        net = fluxes(annual(run.series["imbalance"], *years), years[0])
        study.put_run(MODEL, experiment, member, **surface, **net)
    forcing = annual(WORLD.run(MODEL, "ssp245").series["forcing"], 1950, 2060)
    # The right version ends in 2014. Another goes on, and has an offset that must cancel.
    study.put_run(MODEL, "piClim-histall", 1, **fluxes(forcing[:65], 1950))
    study.put_run(MODEL, "piClim-histall", 1, "p2f1", **fluxes(forcing + 3, 1950))
    for name, field in zip(("sst", "air"), fields(WORLD.observed(), 1975, 2024), strict=True):
        study.put(name, field)
    study.update(FeedbackSettings(**SETTINGS))
    return study


def test_it_recovers_the_truth_and_reads_no_land(study):
    release, run = study.release(), WORLD.observed()
    series = (annual(run.series[name], 1975, 2024) for name in ("response", "temperature"))
    truth = slopes(*series, 25)
    assert np.sqrt(((release.feedback - truth) ** 2).mean()) < 0.3
    assert release.year_bounds[-1].values.tolist() == [2000, 2024]
    # Every year is cool enough, so only a pattern that the single model lacks can be out of range.
    assert release.training_range[1] > 1.1
    np.testing.assert_array_equal(release.out_of_range, release.pattern_distance > 1)
    assert (release.regional_feedback.sel(region="land") == 0).all()
    assert not release.gradient.values[:, ~OCEAN].any()
    for part in ("2000-2024", "1 SST product", "1 with ssp245 to 2060", "fine-tuned on 1"):
        assert part in release.headline


def test_a_scenario_continues_its_member_with_the_forcing_that_reaches_it(study):
    release, run = study.release(), WORLD.run(MODEL, "ssp245", 2)
    net = annual(run.series["imbalance"] - run.series["forcing"], 1975, 2024)
    truth = slopes(net, annual(run.series["temperature"], 1975, 2024), 25)
    np.testing.assert_allclose(release.model_feedback[0], truth, atol=1e-3)
    assert json.loads(release.forcing_mismatches) == [
        f"{MODEL} ssp245 p1f1 takes its forcing from piClim-histall p2f1"
    ]
    assert "another version of their model" in release.headline


def test_the_card_gives_no_number_for_what_one_model_and_one_product_cannot_measure(study):
    assert "products n/a, models n/a" in str(card(study.release()))


def test_estimate_needs_the_global_temperature_and_then_repeats_the_release(study):
    sst, air = (field[:27] for field in fields(WORLD.observed(), 1975, 2024))
    with pytest.raises(tradewind.TradewindError, match="--global-temperature air"):
        tradewind.feedback_estimate(sst, str(study.root))
    maps = record(air.values[:, None, None] * np.ones(GLOBAL.shape), 1975)
    for given in ("air", air, maps):
        found = tradewind.feedback_estimate(sst, str(study.root), global_temperature=given)
        np.testing.assert_allclose(found.feedback, study.release().feedback[:3], atol=1e-3)


def test_a_simulation_is_read_from_its_own_files_and_may_be_optional(tmp_path):
    def find(**entry):
        wanted = Simulation(
            model=MODEL, experiment="amip-ensemble", forcing="constant", years=(1980, 1981), **entry
        )
        search = partial(find_runs, Archives(), root=Root(tmp_path / "root"))
        settings = FeedbackSettings(models=MODEL, products="air")
        finder = RunFinder(settings, Available((), search, lambda ingest: ingest.name))
        return finder.simulation("by-hand", wanted, "networks"), finder.lacks

    folder = str(tmp_path / "cmip6")
    with pytest.raises(tradewind.TradewindError, match="no such file"):
        find(files=folder)
    job, lacks = find(files=folder, optional=True)
    assert job is None and "the simulation by-hand" in lacks[0]
    write_prescribed(World(air_spacing=15), tmp_path, (1980, 1981), members=(2, 0))
    job, lacks = find(files=folder, optional=True, components=True)
    assert [len(run) for run in job.runs.values()] == [6, 6] and not lacks


def test_the_latest_month_is_one_that_both_records_can_end_a_year_in():
    sst = record(np.zeros((12 * 3 + 5, *GLOBAL.shape)), 2000, "mon")
    for air, last in (
        (record(np.zeros(12 * 3 + 2), 2000, "mon"), 12 * 2003 + 1),
        (record(np.zeros(4), 2000), 12 * 2002 + 11),
    ):
        assert Record(sst, (2000, 2001), 60, air).last_month == last
