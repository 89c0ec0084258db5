"""Running tasks as child flow runs: each in its own container, a limited number at once."""

import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any, Self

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
from tradewind_flows.scheduler.scheduler import Launch
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

REFUSED = "Refused"
"""The name of the failed state of a child that would only fail again, and so is not retried."""

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.5, 15.0
_SECONDS_TO_STOP = 120


class ContainerExecutor:
    """Starts, follows and retries the child flow runs of one update. Use it as a context manager.

    No child outlives the update, and none that outlived a killed update works beside this one.

    Parameters
    ----------
    deployment
        The deployment of the step flow, as "flow/name".
    shared
        The reference to the deployed configuration, which each child opens.
    config, root
        That configuration and its store.
    launch
        Wraps the wait for each container, so that Prefect shows it as a task with its edges.
    """

    def __init__(
        self, deployment: str, shared: str, config: Config, root: Root, launch: Launch
    ) -> None:
        self._deployment, self._shared, self._config, self._root = deployment, shared, config, root
        # A thread follows each container, so the size of a pool is the limit on containers.
        self._cpus = ThreadPoolExecutor(config.deploy.max_jobs)
        self._gpus = ThreadPoolExecutor(config.deploy.max_gpus)
        self._launch, self._stopping = launch, Event()

    def __enter__(self) -> Self:
        self._cancel(self._unfinished())
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for pool in (self._gpus, self._cpus):
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in (self._gpus, self._cpus):
            pool.shutdown()
        self._cancel(self._unfinished())

    def submit(self, task: TaskSpec, resources: Resources, step: Step) -> Future[None]:
        """Queue a task, and return a future that ends when its last attempt does.

        Parameters
        ----------
        task
            The work.
        resources
            What its container needs. Without a GPU it gets more time.
        step
            Its dependencies, and its rough time on two cores.
        """
        gpu = self._config.deploy.on_gpu(resources, self._config.device)
        if not gpu:
            hours = max(resources.hours, 3 * step.seconds / 3600)
            resources = replace(resources, gpu=False, hours=hours)
        work = partial(self._run_with_retries, task, resources)
        # Prefect finds the parent flow run through context variables, which threads do not inherit.
        pool = self._gpus if gpu else self._cpus
        return pool.submit(copy_context().run, self._launch, step, work)

    def _run_with_retries(self, task: TaskSpec, resources: Resources) -> None:
        """Raise unless a child completes. Each attempt resumes from the checkpoint of the last."""
        path = f"orders/{uuid.uuid4().hex}.json"
        self._root.replace(path, task.model_dump_json().encode())
        try:
            for attempt in range(1, self._config.deploy.retries + 2):
                log.info("%s: attempt %d in a container", task.name, attempt)
                state = self._follow(self._start(task.name, path, resources), resources.hours)
                if state.is_completed():
                    return
                if state.name == REFUSED:
                    raise TradewindError(state.message)
                if state.is_cancelled() or self._stopping.is_set():
                    raise TradewindError("its container was cancelled. Run again.")
                log.warning("%s: %s: %s", task.name, state.name, state.message)
            raise TradewindError(f"{state.name} in attempt {attempt}, the last: {state.message}")
        finally:
            self._root.remove(path)

    def _start(self, name: str, path: str, resources: Resources) -> Any:
        return run_deployment(
            self._deployment,
            parameters={"config": self._shared, "order": path, "gpu": resources.gpu},
            job_variables=job_variables(self._config.deploy, resources, self._config.device),
            flow_run_name=name,
            timeout=0,
        )

    def _follow(self, run: FlowRun, hours: float) -> State:
        """Poll until the child ends. A lost machine reports no end, so we keep the time-out."""
        since, running, pause = time.monotonic(), False, _FIRST_POLL_SECONDS
        with get_client(sync_client=True) as client:
            while not self._stopping.wait(pause := min(pause * 1.05, _LONGEST_POLL_SECONDS)):
                with suppress(httpx.HTTPError):  # a child works on while the server is down
                    state = client.read_flow_run(run.id).state
                    assert state
                    if state.is_final():
                        return state
                    if state.is_running() != running:  # it started, or was pre-empted
                        running, since = state.is_running(), time.monotonic()
                limit, goal = (hours, "end") if running else (START_SECONDS / 3600, "start")
                if time.monotonic() - since > 3600 * limit:
                    self._cancel([run])
                    return Failed(name="TimedOut", message=f"it did not {goal} in {limit:g} h.")
        return Cancelling()

    def _unfinished(self) -> list[FlowRun]:
        kinds = filters.FlowRunFilterStateType(any_=list(set(StateType) - TERMINAL_STATES))
        with get_client(sync_client=True) as client:
            deployment = client.read_deployment_by_name(self._deployment)
            return client.read_flow_runs(
                deployment_filter=filters.DeploymentFilter(id={"any_": [deployment.id]}),
                flow_run_filter=filters.FlowRunFilter(state=filters.FlowRunFilterState(type=kinds)),
            )

    def _cancel(self, runs: list[FlowRun]) -> None:
        """Ask the runs to stop. Unless the update is ending, wait for them to do so."""
        deadline = time.monotonic() + _SECONDS_TO_STOP
        with get_client(sync_client=True) as client:
            for run in runs:
                client.set_flow_run_state(run.id, Cancelling(message="Its update no longer waits."))
            while runs and time.monotonic() < deadline and not self._stopping.wait(1):
                fresh = (client.read_flow_run(run.id) for run in runs)
                runs = [run for run in fresh if run.state_type not in TERMINAL_STATES]
