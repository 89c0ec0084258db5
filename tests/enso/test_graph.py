from tradewind.cmip6 import Inventory, Run
from tradewind.engine.spec import Available
from tradewind.enso.jobs.graph import build_jobs
from tradewind.enso.settings import EnsoSettings

MODELS = ("A", "B-future")


def graph():
    """Both models have a historical ocean, and the first has a future one."""
    runs = {
        Run(model, experiment, member, "tos"): ()
        for model in MODELS
        for experiment in ("historical", "ssp585")
        for member in ("r1i1p1f1", "r2i1p1f1")
    }
    datasets = [
        f"cmip6-output/{run}/r1i1p1f1/{variable}-equatorial"
        for run in ("A/historical", "A/ssp585", "B-future/historical")
        for variable in ("thetao", "tauu", "uo", "vo", "hfds")
    ]
    available = Available(datasets, lambda _: Inventory(runs), lambda ingest: ingest.name)
    jobs = build_jobs(EnsoSettings(models=MODELS, observations="ersstv5"), available)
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
