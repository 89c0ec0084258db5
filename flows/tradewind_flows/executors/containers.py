"""Running orders as child flow runs: each in its own container, a limited number at once."""

import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from threading import Event
from typing import Any

import httpx
from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import TERMINAL_STATES, FlowRun, StateType
from prefect.deployments import run_deployment
from prefect.states import Cancelling, Failed, State

from tradewind.config import Config
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.store.root import Root
from tradewind_flows.deploy.pools import job_variables
from tradewind_flows.deploy.pools.limits import START_SECONDS
from tradewind_flows.scheduler.tasks import TaskSpec

REFUSED = "Refused"
"""The name of the failed state of a child that would only fail again."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0
_SECONDS_TO_STOP = 120


class ContainerExecutor:
    def __init__(self, deployment: str, shared: str, config: Config, root: Root) -> None:
        self._deployment, self._shared, self._config, self._root = deployment, shared, config, root
        self._cpus = ThreadPoolExecutor(config.deploy.max_jobs)
        self._gpus = ThreadPoolExecutor(config.deploy.max_gpus)
        self._stopping = Event()

    def submit(self, order: TaskSpec, needs: Resources, seconds: float) -> Future[None]:
        gpu = self._config.deploy.on_gpu(needs, self._config.device)
        if not gpu:
            needs = replace(needs, gpu=False, hours=max(needs.hours, 3 * seconds / 3600))
        pool = self._gpus if gpu else self._cpus
        return pool.submit(copy_context().run, self._see_through, order, needs)

    def stop(self) -> None:
        self._stopping.set()
        for pool in (self._gpus, self._cpus):
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in (self._gpus, self._cpus):
            pool.shutdown()

    def _see_through(self, order: TaskSpec, needs: Resources) -> None:
        """Raise unless a child completes. Each attempt resumes from the checkpoint of the last."""
        path = f"orders/{uuid.uuid4().hex}.json"
        self._root.replace(path, order.model_dump_json().encode())
        try:
            for attempt in range(1, self._config.deploy.retries + 2):
                log.info("%s: attempt %d in a container", order.name, attempt)
                state = self._follow(self._start(order.name, path, needs), needs.hours)
                if state.is_completed():
                    return
                if state.name == REFUSED:
                    raise TradewindError(state.message)
                if state.is_cancelled() or self._stopping.is_set():
                    raise TradewindError("its container was cancelled. Run again.")
                log.warning("%s: %s: %s", order.name, state.name, state.message)
            raise TradewindError(f"{state.name} in attempt {attempt}, the last: {state.message}")
        finally:
            self._root.remove(path)

    def _start(self, name: str, path: str, needs: Resources) -> FlowRun:
        run: Any = run_deployment(
            self._deployment,
            parameters={"config": self._shared, "order": path, "gpu": needs.gpu},
            job_variables=job_variables(self._config.deploy, needs, self._config.device),
            flow_run_name=name,
            timeout=0,
        )
        return run

    def _follow(self, run: FlowRun, hours: float) -> State:
        """The child's last state. A lost machine never reports one, so the clock is kept here."""
        since, running, pause = time.monotonic(), False, _FIRST_PAUSE
        with get_client(sync_client=True) as client:
            while not self._stopping.wait(pause := min(pause * 1.05, _LONGEST_PAUSE)):
                with suppress(httpx.HTTPError):  # a child works on while the server is away
                    state = client.read_flow_run(run.id).state
                    assert state
                    if state.is_final():
                        return state
                    if state.is_running() != running:
                        running, since = state.is_running(), time.monotonic()
                limit, goal = (hours, "end") if running else (START_SECONDS / 3600, "start")
                if time.monotonic() - since > 3600 * limit:
                    _cancel([run], self._stopping)
                    return Failed(name="TimedOut", message=f"it did not {goal} in {limit:g} h.")
        return Cancelling()


@contextmanager
def container_executor(
    deployment: str, shared: str, config: Config, root: Root
) -> Iterator[ContainerExecutor]:
    """No child outlives the update, and none that outlived a killed update works beside it."""
    _cancel(_unfinished(deployment), Event())
    children = ContainerExecutor(deployment, shared, config, root)
    try:
        yield children
    finally:
        children.stop()
        (at_once := Event()).set()
        _cancel(_unfinished(deployment), at_once)


def _unfinished(deployment: str) -> list[FlowRun]:
    kinds = filters.FlowRunFilterStateType(any_=list(set(StateType) - TERMINAL_STATES))
    with get_client(sync_client=True) as client:
        own = filters.DeploymentFilterId(any_=[client.read_deployment_by_name(deployment).id])
        return client.read_flow_runs(
            deployment_filter=filters.DeploymentFilter(id=own),
            flow_run_filter=filters.FlowRunFilter(state=filters.FlowRunFilterState(type=kinds)),
        )


def _cancel(runs: list[FlowRun], impatient: Event) -> None:
    """Ask the runs to stop, and give them a while to free their machines."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    with get_client(sync_client=True) as client:
        for run in runs:
            client.set_flow_run_state(run.id, Cancelling(message="Its update no longer waits."))
        while runs and time.monotonic() < deadline and not impatient.wait(1):
            fresh = (client.read_flow_run(run.id) for run in runs)
            runs = [run for run in fresh if run.state_type not in TERMINAL_STATES]
