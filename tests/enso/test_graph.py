from tradewind.cmip6 import Inventory, Run
from tradewind.engine.spec import Available
from tradewind.enso.jobs.graph import build_jobs
from tradewind.enso.settings import EnsoSettings

MODELS = ("A", "B-future")


def graph(controls=(), future="r1i1p1f1", inventory=None, **settings):
    """Both models have a historical ocean, and the first has a future one."""
    runs = {
        Run(model, experiment, member, "tos"): ()
        for model in MODELS
        for experiment in ("historical", "ssp585")
        for member in ("r1i1p1f1", "r2i1p1f1")
    }
    runs |= {Run("A", "piControl", member, "tos"): () for member in controls}
    datasets = [
        f"cmip6-output/{run}/{variable}-equatorial"
        for run in ("A/historical/r1i1p1f1", f"A/ssp585/{future}", "B-future/historical/r1i1p1f1")
        for variable in ("thetao", "tauu", "uo", "vo", "hfds")
    ]
    inventory = inventory or Inventory({})
    inventory.runs.update(runs)
    available = Available(datasets, lambda _: inventory, lambda ingest: ingest.name)
    jobs = build_jobs(EnsoSettings(models=MODELS, observations="ersstv5", **settings), available)
    return {job.name: job for job in jobs}


def test_every_job_follows_its_dependencies_and_the_release_depends_on_all():
    jobs, earlier = graph(), set()
    for name, job in jobs.items():
        assert set(job.dependencies()) <= earlier
        earlier.add(name)
    assert set(jobs["enso/release"].dependencies()) == earlier - {"enso/release"}


def test_an_ocean_names_the_setting_of_its_years_whatever_its_model_is_called():
    jobs = graph()
    future, historical = jobs["enso/ocean/A-future"], jobs["enso/ocean/B-future"]
    assert {read.purpose for read in future.reads()} == {"`enso.ocean.future`"}
    assert {read.purpose for read in historical.reads()} == {"`enso.ocean.years`"}
    assert "future" not in future.model_dump()  # or it would enter the key


def test_a_control_must_have_its_historical_runs_physics_and_forcing():
    runs = graph(["r1i1p2f1", "r2i1p1f1"], control=True)["enso/samples/A"].runs
    assert "piControl/r2i1p1f1" in runs["r1i1p1f1"]["piControl"]
    found = Inventory({})
    runs = graph(["r1i1p2f1", "r1i1p1f2"], inventory=found, control=True)["enso/samples/A"].runs
    assert not any("piControl" in experiments for experiments in runs.values())
    assert any("A piControl" in note and "physics or forcing" in note for note in found.left_out)


def test_a_future_ocean_must_have_the_historical_ones_physics_and_forcing():
    assert "enso/ocean/A-future" in graph(future="r7i1p1f1")
    jobs = graph(future="r1i1p2f1")
    assert "enso/ocean/A-future" not in jobs
    assert (
        "A-future: no member has the physics and forcing p1f1." in jobs["enso/release"].ocean_notes
    )
