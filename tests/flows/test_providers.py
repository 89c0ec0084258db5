"""An update whose providers are late or broken, and what `status` makes of it."""

import json
import shutil
from concurrent.futures import Future
from datetime import date, timedelta

import pytest
from click.testing import CliRunner

import tradewind
from tests.commands import named, update
from tests.flows.graphs import CONFIG, Fit, Publish, Simulate, use, write_sst
from tests.servers import serve
from tradewind.config import load
from tradewind.redaction import conceal
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows import update as flows
from tradewind_flows.cli import main
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.scheduler import Scheduler
from tradewind_recipes.recipe import Recipe


@pytest.fixture
def project(tmp_path, monkeypatch):
    use(monkeypatch, Fit(), Simulate(when="always"), Publish())
    write_sst(tmp_path / "sst.nc")
    (tmp_path / "tradewind.yaml").write_text(CONFIG)
    return tmp_path / "tradewind.yaml", tmp_path / "root"


def overdue(project):
    done = CliRunner().invoke(main, ["status", str(project[0]), "--root", project[1], "--json"])
    found = json.loads(done.stdout)["overdue"]
    assert done.exit_code == bool(found)
    return found


def test_the_last_good_data_serve_until_the_source_is_back(project, monkeypatch):
    update(*project)
    project[0].with_name("sst.nc").unlink()
    use(monkeypatch, Fit(scale=2), Simulate(when="always"), Publish())
    assert named(update(*project), "failed") == {"sst"}
    assert tradewind.open(project[1], "pacemaker").headline == "40 [LATE DATA: sst ends in 2001-12]"
    assert "failed in the last update" in overdue(project)["sst"]
    write_sst(project[0].with_name("sst.nc"))
    assert not update(*project).failures
    assert not overdue(project)


def test_only_an_update_with_no_work_and_no_problem_finishes_without_prefect(project):
    def finishes():
        with Scheduler(load(project[0]), Root(project[1]), lambda _, work: work()) as scheduler:
            quiet = scheduler.is_quiet()
            scheduler.run()
        return quiet

    assert not finishes()
    (pointer := project[1] / "results/pacemaker/latest.json").unlink()
    assert finishes()
    assert pointer.exists()
    project[0].write_text(CONFIG.replace("sst.nc", "sst.nc, overdue_days: 60"))
    assert not finishes()
    project[0].write_text(CONFIG)
    project[0].with_name("sst.nc").unlink()
    assert not finishes()


def test_data_of_other_settings_are_not_last_good_data(project):
    update(*project)
    project[0].write_text(CONFIG.replace("sst.nc", "absent.nc"))
    assert named(update(*project), "blocked") == {"fit", "simulate", "pacemaker/release"}


@pytest.mark.parametrize(
    ("settings", "late"),
    [
        ("url: sst.nc", True),
        ("url: sst.nc, overdue_days: never", False),
        ("url: sst.nc, years: [2000, 2001]", False),
        ("files: sst.nc", False),
        ("files: sst.nc, overdue_days: 60", True),
    ],
)
def test_a_growing_product_that_stops_growing_is_late(project, settings, late):
    project[0].write_text(f"sources: {{sst: {{recipe: ersstv5, {settings}}}}}")
    scheduler = update(*project)
    assert not scheduler.failures
    assert bool(scheduler.late) == bool(overdue(project)) == late
    assert ("ends in 2001-12" in tradewind.open(project[1], "pacemaker").headline) == late


def test_a_late_source_shows_in_the_flows_state(project, client):
    project[0].write_text("sources: {sst: {files: sst.nc, overdue_days: 60}}")
    state = flows.update(*map(str, project), return_state=True)
    assert (state.name, state.message[:12]) == ("Overdue", "sst is late:")
    assert {step["state"] for step in flows.update(*map(str, project))} == {"current"}


@pytest.mark.parametrize(
    ("schedule", "days", "missed"),
    [("0 6 12 * *", 40, False), ("0 6 12 * *", 50, True), ("0 0 1 1 *", 50, False)],
)
def test_an_update_that_never_ran_is_noticed(project, monkeypatch, schedule, days, missed):
    monkeypatch.setattr(journal, "today", lambda: date(2030, 3, 12))
    project[0].write_text(f"{CONFIG}deploy: {{schedule: '{schedule}'}}")
    update(*project)
    monkeypatch.setattr(journal, "today", lambda: date(2030, 3, 12) + timedelta(days))
    assert bool(overdue(project)) == missed


def test_a_study_goes_on_with_its_last_models_when_their_archive_is_away(tmp_path):
    World(models=1, scenarios=("ssp585",), ocean_spacing=10, air_spacing=15).write(tmp_path)
    (config := tmp_path / "tradewind.yaml").write_text(
        "cmip6: {files: cmip6/*/*.nc, datasets: [{models: SYNTH-A, variables: tas, members: 1}]}"
    )
    before = named(update(config, tmp_path / "root"), "done")
    shutil.rmtree(tmp_path / "cmip6")
    scheduler = update(config, tmp_path / "root")
    assert "no such file" in scheduler.steps["cmip6"].reason
    assert scheduler.results.datasets.keys() == before != set()


class TwoParts(Recipe):
    def parts(self):
        return [self.part("a"), self.part("b")]


def test_large_ingests_go_to_containers_and_the_parts_of_one_take_turns(tmp_path):
    write_sst(tmp_path / "sst.nc")
    config, root, events = tmp_path / "tradewind.yaml", Root(tmp_path / "root"), []

    class Recording:
        def submit(self, task, resources, step):
            events.append(len(scheduler.steps.keys() & {"two/a", "two/b"}))
            task.run(load(config), root, "cpu", print)
            (future := Future()).set_result(None)
            return future

    with serve(tmp_path) as server:
        config.write_text(
            f"sources:\n  two: {{recipe: '{__name__}:TwoParts', files: '{server.url}/sst.nc'}}\n"
            "  local: {files: sst.nc}\ningest: {large_mb: 0.001}"
        )
        scheduler = Scheduler(load(config), root, lambda _, work: work(), containers=Recording())
        assert named(scheduler.run(), "done") == {"two/a", "two/b", "local"}
    assert events == [0, 1]  # the parts that had ended as each began


@pytest.mark.parametrize(
    "message",
    [
        "https://user:hidden@example.org/a.nc?token=hidden failed",
        "s3://KEY:a/hidden+key@bucket/root failed",
        "http://127.0.0.1:80/a@b?key=hidden failed",
        'Invalid bucket name "user:hidden@bucket"',
        "Max retries exceeded with url: /a.nc?sig=hidden&x=1 (refused)",
    ],
)
def test_a_message_loses_its_secrets_and_keeps_its_end(message):
    assert "hidden" not in conceal(message)
    assert conceal(message).endswith(message[-7:])
