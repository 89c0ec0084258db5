"""What the studies ask of the CMIP6 archive, and how they go on when it lacks a model's run."""

from itertools import product

import pytest

from tradewind.cmip6 import Inventory, Run
from tradewind.engine.spec import Available
from tradewind.enso.jobs import graph as enso
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError
from tradewind.feedback.jobs import graph as feedback
from tradewind.feedback.settings import FeedbackSettings


def archive(lacking=(), requests=None):
    """Two members of everything, except for the pairs of model and experiment in `lacking`."""

    def find(request):
        (requests if requests is not None else []).append(request)
        members = ("r1i1p1f1", "r2i1p1f1")
        names = product(request.models, request.experiments, members, request.variables)
        return Inventory({Run(*name): () for name in names if name[:2] not in lacking})

    return Available((), find, lambda ingest: ingest.name)


def test_the_feedback_study_goes_on_without_a_missing_model_and_says_so():
    settings = FeedbackSettings(
        models=["A", "B"], products="air", fine_tuning={"models": ["C", "D"]}
    )
    lacking = {("B", "piClim-histall"), ("C", "amip-piForcing")}
    *jobs, release = feedback.build_jobs(settings, archive(lacking))
    assert {job.model for job in jobs if hasattr(job, "model")} == {"A", "D"}
    assert release.settings.models == ("A",)
    assert [lack.partition(" (")[0] for lack in release.lacks] == [
        "training on B",
        "fine-tuning on C",
    ]
    with pytest.raises(TradewindError, match="A has 0 piClim-histall"):
        feedback.build_jobs(settings, archive(lacking | {("A", "piClim-histall")}))


def test_only_ssp585_is_kept_beyond_the_papers_years():
    scenarios, requests = ["ssp126", "ssp585"], []
    settings = EnsoSettings(models=["A"], observations=["sst"], scenarios=scenarios, control=True)
    enso.build_jobs(settings, archive(requests=requests))
    assert requests[0].most_years == {"ssp126": 2100 - 2014, "piControl": 300}
