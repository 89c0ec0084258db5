"""A period that a record lacks is reported, with its setting, before anything is trained."""

from concurrent.futures import Future

import pytest
from click.testing import CliRunner

from tests.commands import named, update
from tests.servers import serve
from tradewind.config import load
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.cli import main
from tradewind_flows.scheduler.scheduler import Scheduler

SOURCES = """\
sources:
  ersstv5: {files: ersstv5/sst.mnmean.nc}
  gistemp: {files: gistemp/*.gz}
  ncep: {files: ncep/hgt.mon.mean.nc}
cmip6: {files: cmip6/*/*.nc}
"""
ENSO = "enso: {models: SYNTH-A, observations: ersstv5}\n"
FEEDBACK = "feedback: {models: SYNTH-A, products: gistemp, members: 2}\n"
PACEMAKER = "pacemaker: {sst: ersstv5, height: ncep, experiments: goga, members: 1, %s}\n"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    World(models=1, scenarios=("ssp585",), ocean_spacing=10, air_spacing=15).write(folder)
    return folder


def said(command, config, root):
    done = CliRunner().invoke(main, [command, str(config), "--root", str(root)])
    assert done.exit_code == 1, done.output
    return done.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SOURCES.replace("mnmean.nc", "mnmean.nc, years: [1900, 2030]") + ENSO,
            "lacks 1870-01 to 1899-12, but the reference period (`enso.reference`)",
        ),
        (SOURCES.replace("*.gz", "*.gz, years: [1990, 2030]") + FEEDBACK, "`feedback.reference`"),
        (
            SOURCES.replace("*.gz", "*.gz, years: [1980, 2005]") + FEEDBACK,
            "gistemp holds 26 complete years, and needs 30",
        ),
        (SOURCES + PACEMAKER % "event_winters: [1900, 2040]", "`event_winters`"),
        (SOURCES + PACEMAKER % "record: [1900, 1940]", "within `pacemaker.record` (1900-1940)"),
    ],
)
def test_plan_doctor_and_run_name_the_setting_and_start_nothing_costly(
    world, tmp_path, text, message
):
    (config := world / "tradewind.yaml").write_text(text)
    assert message in said("plan", config, tmp_path)
    assert message in said("doctor", config, tmp_path)
    assert not (tmp_path / "datasets").exists()
    scheduler = update(config, tmp_path)
    assert any(message in step.reason for step in scheduler.failures)
    assert not [name for name in named(scheduler, "done") if "train" in name or "/run/" in name]


def test_ersst_from_1900_cannot_serve_the_default_reference_period(world, data, tmp_path):
    real = data / "obs_sst/ersstv5_sst_190001-202212.nc"
    (config := world / "real.yaml").write_text(
        SOURCES.replace("ersstv5/sst.mnmean.nc", str(real)) + ENSO
    )
    assert "lacks 1870-01 to 1899-12" in said("plan", config, tmp_path)


def test_a_providers_first_year_is_known_without_a_download(world, tmp_path):
    with serve(world) as server:
        provider = f"{{recipe: hadisst, url: '{server.url}/ersstv5/sst.mnmean.nc'}}"
        text = SOURCES.replace("{files: ersstv5/sst.mnmean.nc}", provider)
        (config := world / "provider.yaml").write_text(
            text + ENSO.replace("}", ", reference: [1860, 2014]}")
        )
        assert "lacks 1860-01 to 1869-12" in said("plan", config, tmp_path)
    assert {method for method, _ in server.requests} == {"HEAD"}


def test_no_container_trains_while_a_slow_download_may_yet_be_too_short(world, tmp_path):
    started = []

    class SlowDownloads:
        def submit(self, task, resources, step):
            started.append(task.name)
            future = Future()

            def work():
                task.run(load(config), Root(tmp_path), "cpu", lambda *_: None)
                future.set_result(None)

            slow.append(work)
            return future

    def launch(step, work):
        result = work()
        if step.name == "enso/character/SYNTH-A":  # the last light job that needs no observations
            slow.pop()()
        return result

    slow = []
    with serve(world) as server:
        remote = f"'{server.url}/ersstv5/sst.mnmean.nc', years: [1900, 2030]"
        (config := world / "slow.yaml").write_text(
            SOURCES.replace("ersstv5/sst.mnmean.nc", remote) + ENSO + "ingest: {large_mb: 0.001}"
        )
        scheduler = Scheduler(
            load(config), Root(tmp_path), launch, containers=SlowDownloads()
        ).run()
    assert started == ["ersstv5"]
    assert scheduler.steps["enso/train/SYNTH-A"].reason == "needs enso/observed/ersstv5"
