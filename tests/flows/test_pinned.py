"""Jobs that the schedule never starts, and whose results outlive a revision of their data."""

from types import SimpleNamespace

import pytest

import tradewind
from tests.commands import named, update
from tests.flows.graphs import CONFIG, Fit, Publish, Simulate, use, write_sst
from tradewind.config import load
from tradewind.store.root import Root
from tradewind_flows import update as flows
from tradewind_flows.plan import Plan
from tradewind_flows.scheduler.scheduler import Scheduler

PINNED = pytest.mark.parametrize("when", ["by hand", "on request"])


@pytest.fixture
def project(tmp_path):
    write_sst(tmp_path / "sst.nc")
    (tmp_path / "tradewind.yaml").write_text(CONFIG)
    return tmp_path / "tradewind.yaml", tmp_path / "root"


def published(project):
    return tradewind.open(project[1], "pacemaker")


def planned(project):
    scheduler = Scheduler(load(project[0]), Root(project[1])).run()
    return "\n".join(Plan.of(scheduler).lines())


@pytest.mark.parametrize(("when", "too_little"), [("by hand", "always"), ("on request", "by hand")])
def test_a_job_waits_until_it_may_start(project, monkeypatch, when, too_little):
    use(monkeypatch, Fit(), Simulate(when=when), Publish())
    scheduler = update(*project, too_little)
    assert named(scheduler, "waiting") == {"simulate", "pacemaker/release"}
    assert not scheduler.failures
    assert named(update(*project, when), "done") == {"simulate", "pacemaker/release"}


def test_plan_shows_the_size_of_what_waits_before_anything_is_ingested(project, monkeypatch):
    use(monkeypatch, Fit(), Simulate(when="on request"), Publish())
    assert "new; `run --simulate` starts it (10 h, GPU, 5.0 GB)" in planned(project)


@PINNED
def test_a_revision_marks_it_stale_until_it_is_requested(project, monkeypatch, when):
    use(monkeypatch, Fit(), Simulate(when=when), Publish())
    update(*project, "on request")
    write_sst(project[0].with_name("sst.nc"), months=30)
    assert named(update(*project, "always"), "done") == {"sst"}

    write_sst(project[0].with_name("sst.nc"), 21, months=30)
    assert named(update(*project), "stale") == {"simulate"}
    assert published(project).value == 20
    assert "STALE" in published(project).headline
    assert "simulate is stale: fit changed" in published(project).caveats
    assert "stale    simulate" in planned(project)
    assert not named(update(*project, "always"), "done")

    update(*project, "on request")
    assert published(project).headline == "21"
    assert "caveats" not in published(project).attrs


@PINNED
@pytest.mark.parametrize("changed", ["its own", "upstream", "the source's"])
def test_a_result_of_other_settings_is_not_published_again(project, monkeypatch, when, changed):
    use(monkeypatch, Fit(), Simulate(when=when), Publish())
    update(*project, "on request")
    first = published(project).id
    fit = Fit(scale=1.5 if changed == "upstream" else 1)
    use(monkeypatch, fit, Simulate(when=when, offset=10 * (changed == "its own")), Publish())
    if changed == "the source's":
        write_sst(project[0].with_name("other.nc"), 30)
        project[0].write_text(CONFIG.replace("sst.nc", "other.nc"))
    scheduler = update(*project, "always")
    assert named(scheduler, "waiting") == {"simulate", "pacemaker/release"}
    assert not scheduler.failures
    assert published(project).id == first
    update(*project, when)
    assert published(project).headline == "30"


def test_a_run_of_the_scheduler_starts_nothing_pinned(project, monkeypatch, client):
    use(monkeypatch, Fit(), Simulate(when="by hand"), Publish())
    scheduled = SimpleNamespace(auto_scheduled=True)
    monkeypatch.setattr(flows, "deployed_run", lambda: scheduled)
    monkeypatch.setattr(flows, "wait_for_turn", lambda *_: None)
    steps = flows.update(*map(str, project), simulate=True)
    assert [step["state"] for step in steps] == ["done", "done", "waiting", "waiting"]
