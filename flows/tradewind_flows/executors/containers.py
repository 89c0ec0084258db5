"""Running tasks as child flow runs: each in its own container, a limited number at once."""

import math
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from threading import Event
from typing import Any, Self, TypeVar

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import TERMINAL_STATES, FlowRun, StateType
from prefect.deployments import run_deployment
from prefect.states import Cancelled, Cancelling, Failed, State

from tradewind.config import Config
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind_flows.deploy.attendance import deployed_run
from tradewind_flows.deploy.heartbeats import why_lost
from tradewind_flows.deploy.outages import ask, patiently
from tradewind_flows.deploy.pools import job_variables
from tradewind_flows.scheduler.executor import Launch
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

T = TypeVar("T")

REFUSED = "Refused"
"""The name of the failed state of a child that would only fail again, and so is not retried."""

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.5, 15.0
_SECONDS_TO_STOP = 120


@dataclass
class _Child:
    run: FlowRun
    hours: float = math.inf
    """Its time-out. That of an earlier update's child is known once this update asks for it."""
    end: Future[State] = field(init=False)
    """For an earlier update's child, its last state."""


class ContainerExecutor:
    """Starts, follows and retries the child flow runs of one update. Use it as a context manager.

    Children are cancelled when their update ends or is cancelled. If it is interrupted or crashes
    they work on, and the next update adopts those whose task it still needs.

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
        self._adoptions = ThreadPoolExecutor(config.deploy.max_jobs + config.deploy.max_gpus)
        self._launch, self._stopping = launch, Event()
        self._orphans: list[_Child] = []
        self._orders: set[str] = set()

    def __enter__(self) -> Self:
        # They are followed from now on, and so count against the limits before any new child.
        self._orphans = [_Child(run) for run in self._ask(self._unfinished)]
        for child in self._orphans:
            gpu = bool(child.run.parameters.get("gpu"))
            child.end = self._pool(gpu).submit(copy_context().run, self._follow, child)
            self._orders.add(child.run.parameters.get("order", ""))
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._stopping.set()
        pools = self._gpus, self._cpus, self._adoptions
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        if error is None or _is_cancelled(error):
            for run in ask(self._unfinished):
                ask(partial(_request_cancellation, run))
            for order in filter(None, self._orders):
                self._root.remove(order)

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
        namesakes = [child for child in self._orphans if child.run.name == task.name]
        if namesakes:
            pool, work = self._adoptions, partial(self._adopt, task, resources, namesakes)
        else:
            pool, work = self._pool(gpu), partial(self._run_with_retries, task, resources)
        # Prefect finds the parent flow run through context variables, which threads do not inherit.
        return pool.submit(copy_context().run, self._launch, step, work)

    def _pool(self, gpu: bool) -> ThreadPoolExecutor:
        return self._gpus if gpu else self._cpus

    def _ask(self, request: Callable[[SyncPrefectClient], T]) -> T:
        return ask(request, stopping=self._stopping)

    def _order(self, task: TaskSpec, resources: Resources) -> str:
        """The same work has the same path in every update, by which its child is recognised."""
        return f"orders/{digest([self._deployment, task.name, task.key, resources.gpu])[:32]}.json"

    def _adopt(self, task: TaskSpec, resources: Resources, namesakes: list[_Child]) -> None:
        """Wait for an earlier update's child. One with other inputs must stop first."""
        for child in namesakes:
            assert child.run.state
            is_wanted = child.run.parameters.get("order") == self._order(task, resources)
            if is_wanted and not child.run.state.is_cancelling():
                log.info("%s: adopted its running container", task.name)
                child.hours = resources.hours
                if self._succeeded(task, child.end.result()):
                    return
            else:
                self._stop(child.run)
        pool = self._pool(resources.gpu)
        pool.submit(copy_context().run, self._run_with_retries, task, resources).result()

    def _run_with_retries(self, task: TaskSpec, resources: Resources) -> None:
        """Raise unless a child completes. Each attempt resumes from the checkpoint of the last."""
        self._orders.add(order := self._order(task, resources))
        self._root.replace(order, task.model_dump_json().encode())
        for attempt in range(1, self._config.deploy.retries + 2):
            log.info("%s: attempt %d in a container", task.name, attempt)
            state = self._follow(_Child(self._start(task.name, order, resources), resources.hours))
            if self._succeeded(task, state):
                return
        raise TradewindError(f"{state.name} in attempt {attempt}, the last: {state.message}")

    def _succeeded(self, task: TaskSpec, state: State) -> bool:
        """Return False if another attempt may help, and raise if none would."""
        if state.is_completed():
            return True
        if state.name == REFUSED:
            raise TradewindError(state.message)
        if state.is_cancelled():
            raise TradewindError("its container was cancelled. Run again.")
        if self._stopping.is_set():
            raise TradewindError("the update stopped waiting for its container.")
        log.warning("%s: %s: %s", task.name, state.name, state.message)
        return False

    def _start(self, name: str, order: str, resources: Resources) -> Any:
        request = partial(
            run_deployment,
            self._deployment,
            parameters={"config": self._shared, "order": order, "gpu": resources.gpu},
            job_variables=job_variables(self._config.deploy, resources, self._config.device),
            flow_run_name=name,
            idempotency_key=uuid.uuid4().hex,  # so a repeated request starts no second child
            timeout=0,
        )
        return patiently(request, stopping=self._stopping)

    def _follow(self, child: _Child) -> State:
        """Poll until the child ends, or until it is clear that it will not."""
        pause = _FIRST_POLL_SECONDS
        while not self._stopping.wait(pause := min(pause * 1.1, _LONGEST_POLL_SECONDS)):
            run = self._ask(lambda client: client.read_flow_run(child.run.id))
            assert run.state
            if run.state.is_final():
                return run.state
            if verdict := self._verdict(run, child.hours):
                self._stop(run)
                return verdict
        return Cancelling()

    def _verdict(self, run: FlowRun, hours: float) -> State | None:
        """Each container of a run enters `Running` anew, and so has the full time."""
        assert run.state
        seconds = (datetime.now(UTC) - run.state.timestamp).total_seconds()
        if run.state.is_running() and seconds > 3600 * hours:
            return Failed(name="TimedOut", message=f"it did not end in {hours:g} h.")
        with suppress(Exception):  # a store that cannot be read says nothing about the child
            if reason := why_lost(self._root, self._config.deploy, run):
                return Failed(name="Lost" if run.start_time else "TimedOut", message=reason)
        return None

    def _stop(self, run: FlowRun) -> None:
        """Cancel a child and wait for its end, which one without a container never reports."""
        self._ask(partial(_request_cancellation, run))
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while not self._stopping.wait(1):
            if self._ask(lambda client: client.read_flow_run(run.id)).state_type in TERMINAL_STATES:
                return
            if time.monotonic() > deadline:
                self._ask(lambda client: client.set_flow_run_state(run.id, Cancelled(), force=True))

    def _unfinished(self, client: SyncPrefectClient) -> list[FlowRun]:
        kinds = filters.FlowRunFilterStateType(any_=list(set(StateType) - TERMINAL_STATES))
        deployment = client.read_deployment_by_name(self._deployment)
        return client.read_flow_runs(
            deployment_filter=filters.DeploymentFilter(id={"any_": [deployment.id]}),
            flow_run_filter=filters.FlowRunFilter(state=filters.FlowRunFilterState(type=kinds)),
        )


def _request_cancellation(run: FlowRun, client: SyncPrefectClient) -> None:
    client.set_flow_run_state(run.id, Cancelling(message="Its update no longer waits."))


def _is_cancelled(error: BaseException) -> bool:
    """Whether someone has cancelled this update. An eviction sends it the same signal."""
    if not (run := deployed_run()):
        return isinstance(error, KeyboardInterrupt)
    with suppress(httpx.HTTPError):  # an API that is down has cancelled nothing
        state = ask(lambda client: client.read_flow_run(run.id), seconds=0).state_type
        return state in (StateType.CANCELLING, StateType.CANCELLED)
    return False
