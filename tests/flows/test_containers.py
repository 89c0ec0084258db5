"""Children, and updates that die. The server is real, and the tests play its worker."""

import signal
import uuid
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner
from prefect.client.schemas import filters
from prefect.exceptions import TerminationSignal
from prefect.states import Cancelled, Completed, Crashed, Failed, Running

from tests.orchestration import eventually
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind_flows.cli import main
from tradewind_flows.deploy import heartbeats, outages, pod, updates
from tradewind_flows.executors import containers
from tradewind_flows.executors.containers import REFUSED, ContainerExecutor
from tradewind_flows.project import open_project, reference
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec
from tradewind_flows.step import step
from tradewind_flows.watch import watch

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

    def runs(self, state, flow="step"):
        return self.client.read_flow_runs(
            flow_filter=filters.FlowFilter(name={"any_": [f"tradewind-{flow}"]}),
            deployment_filter=filters.DeploymentFilter(name={"any_": [self.name]}),
            flow_run_filter=filters.FlowRunFilter(state={"type": {"any_": [state]}}),
        )

    def move(self, before, after):
        run, *_ = eventually(lambda: self.runs(before))
        self.client.set_flow_run_state(run.id, after, force=True)

    def past_update(self, state, **parameters):
        deployment = self.client.read_deployment_by_name(f"tradewind-update/{self.name}")
        run = self.client.create_flow_run_from_deployment(deployment.id, parameters=parameters)
        for each in (Running(), state):
            self.client.set_flow_run_state(run.id, each, force=True)
        return self.client.read_flow_run(run.id)

    def watch(self):
        """Its message, and the updates that are then due."""
        state = watch(reference(self.name), return_state=True)
        return state.message or "", self.runs("SCHEDULED", "update")


@pytest.fixture
def later(monkeypatch):
    """Moves the clock by which heartbeats are written and judged."""

    def move(**interval):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(UTC) + timedelta(**interval)

        monkeypatch.setattr(heartbeats, "datetime", Clock)

    return move


@pytest.fixture
def pool(client, tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "_FIRST_POLL_SECONDS", 0.1)
    monkeypatch.setattr(outages, "_PAUSE_SECONDS", 0.01)
    return Pool(client, tmp_path)


def submit(children, name="job", key="", **resources):
    return children.submit(
        TaskSpec(name=name, key=key), Resources(**resources), Step(name=name, kind="job")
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
    """The first reply to each request is lost, even that which starts the child."""
    failing = {"read_flow_run", "create_flow_run_from_deployment"}

    def flaky(name, request):
        def lossy(*arguments, **options):
            reply = request(*arguments, **options)
            if name in failing:
                failing.remove(name)
                raise httpx.ReadError("away")
            return reply

        return lossy

    for name in failing:
        monkeypatch.setattr(type(pool.client), name, flaky(name, getattr(type(pool.client), name)))
    with pool.update() as children:
        future = submit(children)
        pool.move("SCHEDULED", Completed())
        future.result()
        assert not failing and not pool.runs("SCHEDULED")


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


def test_a_silent_job_is_lost_and_started_again(pool, later, monkeypatch):
    monkeypatch.setattr(containers, "_SECONDS_TO_STOP", 0)
    with pool.update() as children:
        future = submit(children)
        pool.move("SCHEDULED", Running())
        later(minutes=11)
        pool.move("SCHEDULED", Completed())
        future.result()
    assert len(pool.runs("CANCELLED")) == 1


def test_the_next_update_adopts_the_children_that_it_needs_and_cancels_the_others(pool):
    with pytest.raises(TerminationSignal), pool.update() as children:
        for name in ("same", "unwanted"):
            submit(children, name, gpu=True)
        submit(children, "changed")
        eventually(lambda: len(pool.runs("SCHEDULED")) == 3)
        raise TerminationSignal(signal.SIGTERM)
    left = {run.name: run.id for run in pool.runs("SCHEDULED")}
    assert len(left) == len(pool.project[1].list("orders")) == 3

    with pool.update() as children:
        submit(children, "new", gpu=True)
        same = submit(children, "same", gpu=True)
        submit(children, "changed", key="other")
        eventually(lambda: pool.runs("CANCELLED") and len(pool.runs("SCHEDULED")) >= 3)
        now = {run.name: run.id for run in pool.runs("SCHEDULED")}
        assert now.keys() == left.keys()  # both GPUs are taken, so the new job waits
        assert [name for name in now if now[name] != left[name]] == ["changed"]
        pool.client.set_flow_run_state(left["same"], Completed(), force=True)
        same.result()
        eventually(lambda: "new" in {run.name for run in pool.runs("SCHEDULED")})
    ended = sorted(run.name for run in pool.runs("CANCELLED"))
    assert ended == ["changed", "changed", "new", "unwanted"]
    assert not pool.project[1].list("orders")


def test_an_update_waits_for_an_earlier_one_only_while_that_lives(pool, later, monkeypatch):
    first, second = pool.past_update(Running()), pool.past_update(Running())
    config, root = pool.project
    pauses = []

    def pause(_):
        pauses.append(later(minutes=11))
        with heartbeats.heartbeat(root, config.deploy, second):
            pass

    monkeypatch.setattr(updates, "time", SimpleNamespace(sleep=pause))
    updates.wait_for_turn(first, root, config.deploy)
    assert not pauses
    updates.wait_for_turn(second, root, config.deploy)
    assert len(pauses) == 1
    assert [run.id for run in pool.runs("CRASHED", "update")] == [first.id]


def test_the_watch_repeats_a_crashed_update_once_and_with_the_same_rights(pool):
    dead = pool.past_update(Crashed(message="No pods."), simulate=True)
    pool.past_update(Completed(), scheduled=True)  # which has started no simulation
    message, (again,) = pool.watch()
    assert f"the update {dead.name} crashed: No pods. The update {again.name} was" in message
    assert (again.parameters["simulate"], again.parameters["scheduled"]) == (True, False)
    message, due = pool.watch()
    assert "crashed" not in message and len(due) == 1


def test_the_watch_tells_a_lost_update_from_one_whose_pod_is_being_replaced(pool, later):
    run = pool.past_update(Running(), scheduled=True)
    config, root = pool.project
    on_kubernetes = config.deploy.model_copy(update={"type": "kubernetes"})
    with (
        pytest.raises(TerminationSignal),
        heartbeats.heartbeat(root, on_kubernetes, run),
        journal.heartbeat(root),
    ):
        raise TerminationSignal(signal.SIGTERM)
    later(hours=5)
    assert pool.watch() == ("", [])
    later(hours=7)
    message, (again,) = pool.watch()
    assert "no sign of life" in message and again.parameters["scheduled"]
    heartbeats.sweep(root)
    assert not root.list("updates/heartbeats")


def test_the_watch_repeats_an_update_that_left_no_end_unless_it_was_cancelled(pool):
    journal.begin(pool.project[1], journal.Running(error="it was interrupted"))
    cancelled = pool.past_update(Cancelled())
    message, due = pool.watch()
    assert "it was interrupted" in message and not due
    pool.client.delete_flow_run(cancelled.id)
    message, (again,) = pool.watch()
    assert f"it was interrupted. The update {again.name} was started" in message


def test_a_pod_does_not_revive_a_run_that_was_given_up(pool, monkeypatch):
    monkeypatch.setenv("PREFECT__FLOW_RUN_ID", str(pool.past_update(Crashed()).id))
    monkeypatch.setenv("PATH", "")  # so that starting Prefect would raise
    assert pod.main() == 0


def test_a_gpu_job_without_a_gpu_fails_before_it_reads_anything(client, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    state = step("secret://absent", "orders/absent.json", gpu=True, return_state=True)
    assert (state.is_failed(), state.name) == (True, REFUSED)
    assert "finds none" in state.message


def test_a_container_with_other_settings_refuses_its_task(client, tmp_path):
    (tmp_path / "task.json").write_text(TaskSpec(name="enso/train/X", key="").model_dump_json())
    (config := tmp_path / "tradewind.yaml").write_text("root: .")
    assert "has other settings" in step(str(config), "task.json", return_state=True).message
