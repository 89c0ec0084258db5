"""Limits, retries and time-outs of children. The server is real; the tests play its worker."""

import uuid

import httpx
import pytest
from click.testing import CliRunner
from prefect.client.schemas import filters
from prefect.states import Cancelled, Completed, Crashed, Failed, Running

from tests.orchestration import eventually
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind_flows.cli import main
from tradewind_flows.executors.containers import REFUSED, ContainerExecutor
from tradewind_flows.project import open_project, reference
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec
from tradewind_flows.step import step

CONFIG = """\
root: root
device: cuda
deploy: {{name: {0}, pool: {0}, max_gpus: 2, retries: 1, schedule: null, watch: null}}
"""


class Pool:
    def __init__(self, client, folder):
        self.client, self.name = client, f"t{uuid.uuid4().hex}"
        (path := folder / "tradewind.yaml").write_text(CONFIG.format(self.name))
        assert CliRunner().invoke(main, ["deploy", str(path)]).exit_code == 0
        self.project = open_project(str(path), None)

    def update(self):
        return ContainerExecutor(
            f"tradewind-step/{self.name}",
            reference(self.name),
            *self.project,
            lambda _, work: work(),
        )

    def runs(self, state):
        return self.client.read_flow_runs(
            deployment_filter=filters.DeploymentFilter(name={"any_": [self.name]}),
            flow_run_filter=filters.FlowRunFilter(state={"type": {"any_": [state]}}),
        )

    def move(self, before, after):
        run, *_ = eventually(lambda: self.runs(before))
        self.client.set_flow_run_state(run.id, after, force=True)


@pytest.fixture
def pool(client, tmp_path):
    return Pool(client, tmp_path)


def submit(children, name="job", **resources):
    return children.submit(
        TaskSpec(name=name, key=""), Resources(**resources), Step(name=name, kind="job")
    )


def test_jobs_overlap_but_gpus_are_limited(pool):
    with pool.update() as children:
        for number in range(3):
            submit(children, f"gpu{number}", gpu=True)
        for number in range(3):
            submit(children, f"cpu{number}")
        eventually(lambda: len(pool.runs("SCHEDULED")) >= 5)
        started = {run.name: run for run in pool.runs("SCHEDULED")}
        assert started.keys() == {"gpu0", "gpu1", "cpu0", "cpu1", "cpu2"}
        assert all(run.parameters["gpu"] == ("gpu" in name) for name, run in started.items())
        pool.client.set_flow_run_state(started["gpu0"].id, Completed(), force=True)
        eventually(lambda: "gpu2" in {run.name for run in pool.runs("SCHEDULED")})
    assert len(pool.runs("CANCELLED")) == 5
    assert not pool.project[1].list("orders")


def test_a_crash_is_retried_and_a_refusal_is_not(pool):
    with pool.update() as children:
        future = submit(children)
        pool.move("SCHEDULED", Crashed())
        pool.move("SCHEDULED", Completed())
        future.result()

        future = submit(children)
        pool.move("SCHEDULED", Failed(name=REFUSED, message="fix this"))
        with pytest.raises(TradewindError, match=r"^fix this$"):
            future.result()


def test_a_job_is_followed_through_an_outage_of_the_server(pool, monkeypatch):
    read, outages = type(pool.client).read_flow_run, [httpx.ConnectError("away")]

    def flaky(client, run):
        if outages:
            raise outages.pop()
        return read(client, run)

    monkeypatch.setattr(type(pool.client), "read_flow_run", flaky)
    with pool.update() as children:
        future = submit(children)
        pool.move("SCHEDULED", Completed())
        future.result()
    assert not outages


def test_a_job_that_overruns_is_cancelled_before_it_is_retried(pool):
    with pool.update() as children:
        future = submit(children, hours=1e-5)
        for _ in range(2):
            pool.move("SCHEDULED", Running())
            eventually(lambda: pool.runs("CANCELLING"))
            assert not pool.runs("SCHEDULED")
            pool.move("CANCELLING", Cancelled())
        with pytest.raises(TradewindError, match="TimedOut in attempt 2, the last"):
            future.result()


def test_the_children_of_a_killed_update_are_cancelled_by_the_next(pool):
    deployment = pool.client.read_deployment_by_name(f"tradewind-step/{pool.name}")
    pool.client.create_flow_run_from_deployment(deployment.id)
    with pool.update():
        assert len(pool.runs("CANCELLED")) == 1


def test_a_gpu_job_without_a_gpu_fails_before_it_reads_anything(client, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    state = step("secret://absent", "orders/absent.json", gpu=True, return_state=True)
    assert (state.is_failed(), state.name) == (True, REFUSED)
    assert "finds none" in state.message


def test_a_container_with_other_settings_refuses_its_task(client, tmp_path):
    (tmp_path / "task.json").write_text(TaskSpec(name="enso/train/X", key="").model_dump_json())
    (config := tmp_path / "tradewind.yaml").write_text("root: .")
    assert "has other settings" in step(str(config), "task.json", return_state=True).message
