"""The scheduler of `plan`, `run` and the deployed update. docs/scheduler.md says why it exists.

It is an event loop in the calling thread. Each node goes through these stages:

    unchecked -> check (in a thread) -> its queue -> run here, then commit (in a thread) -> finish
                                                  -> or run in a container, then collect -> finish

Every stage that runs elsewhere is a future with a callback, and only the loop calls the callbacks.
The scheduler's own state therefore needs no lock.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, Self

from tradewind.config import Config
from tradewind.engine.execution import Results
from tradewind.engine.job import Resources, Start
from tradewind.errors import TradewindError, explain
from tradewind.progress import log, working
from tradewind.redaction import conceal
from tradewind.store.root import Root
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.configurations import confirm
from tradewind_flows.scheduler.graph import build_graph
from tradewind_flows.scheduler.ingest_node import IngestNode
from tradewind_flows.scheduler.job_node import JobNode
from tradewind_flows.scheduler.node import Node, RunContext
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

_CHECKS_AT_ONCE = 32
_CHECK_WAIT_SECONDS = 2.0
"""Local work starts when all checks have ended, or when none has begun or ended for this long."""

Launch = Callable[[Step, Callable[[], Any]], Any]
"""Calls the function that does a step's work, and returns its result or raises its error."""


class Containers(Protocol):
    """An executor that runs each task in a container of its own."""

    def submit(self, task: TaskSpec, resources: Resources, step: Step) -> Future[None]:
        """Start a task, and return a future that ends when its container does.

        Parameters
        ----------
        task
            The work.
        resources
            What its container needs.
        step
            Its dependencies, and its rough time on two cores.
        """


def manual_start(simulate: bool) -> Start:
    """Return which jobs an update may start that a person has begun.

    Parameters
    ----------
    simulate
        Whether `--simulate` was given.
    """
    return "on request" if simulate else "by hand"


@dataclass
class Scheduler:
    """One pass over the job graph.

    A step that fails blocks those that depend on it, and no others. A dataset that has last good
    data blocks nothing. Checks, commits and containers overlap. All other work runs one step at a
    time in the calling thread, because only that thread receives signals.
    """

    config: Config
    root: Root
    launch: Launch | None = None
    """Runs local work. Without it the pass is a dry run, as for `plan`."""
    may_start: Start = "by hand"
    """The most restricted kind of job that it starts."""
    containers: Containers | None = None
    """Runs the heavy steps. Without it they run here too."""
    steps: dict[str, Step] = field(default_factory=dict)
    """The outcome of each step, in the graph's order."""
    left_out: list[str] = field(default_factory=list)
    """A sentence on each CMIP6 run that could not be used."""

    def __post_init__(self) -> None:
        self.results = Results(self.root)
        self._pending: dict[Future, tuple[Node, Callable[[Future], None]]] = {}
        self._queues: dict[str, deque[Node]] = defaultdict(deque)
        self._ready_here: list[Node] = []
        self._stops_at_work = self._stopped = False

    def run(self) -> Self:
        """Check every step and, unless this is a dry run, run those that are not current."""
        self.root.check()
        with journal.heartbeat(self.root) if self.launch else nullcontext():
            context = self._run_graph()
        if not (context.dry_run or self._stopped):
            confirmed = {
                study: confirm(self.config, self.root, study, release)
                for study, release in context.releases.items()
            }
            journal.record(self.root, self.config, self.steps.values(), confirmed)
        return self

    def finish_if_current(self) -> bool:
        """Record a successful update and return True, if no step is to do, failed or late.

        Otherwise return False at the first such step. This lets `run` skip starting Prefect when
        there is no work.
        """
        self._stops_at_work = True
        return not self.run()._stopped

    @property
    def failures(self) -> list[Step]:
        """The steps that failed, without those that they blocked."""
        return [step for step in self.steps.values() if step.state == "failed"]

    @property
    def late(self) -> list[str]:
        """A sentence on each source that answers, but has had no new data for too long."""
        notes = sorted(self.results.late.items())
        return [note for name, note in notes if self.steps[name].state != "failed"]

    def _run_graph(self) -> RunContext:
        graph = build_graph(self.config, self.root)
        self.left_out = list(dict.fromkeys(graph.left_out))
        for note in self.left_out if self.launch else ():
            log.info("left out %s", note)
        for name, reason in graph.broken.items():
            self._record(Step(name=name, kind="job", state="failed", reason=conceal(reason)))
        dry_run = not (self.launch or self._stops_at_work)
        # With containers, only light jobs run here, on a machine that has no GPU.
        config = self.config.model_copy(update={"device": "cpu"} if self.containers else {})
        context = RunContext(config, self.results, self.may_start, dry_run, graph.jobs, self.steps)
        nodes: list[Node] = [IngestNode(context, ingest) for ingest in graph.ingests.values()]
        nodes += [JobNode(context, job) for job in graph.jobs]
        names = [*graph.broken, *(node.step.name for node in nodes)]
        self._threads = ThreadPoolExecutor(_CHECKS_AT_ONCE)
        try:
            self._event_loop(nodes, {name: position for position, name in enumerate(names)})
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)
        self.steps = {name: self.steps[name] for name in names if name in self.steps}
        return context

    def _event_loop(self, nodes: list[Node], order: dict[str, int]) -> None:
        unchecked = {node: order.keys() & node.waits_for() for node in nodes}
        checks: set[Future] = set()
        last_activity = 0.0
        while (unchecked or self._pending or self._ready_here) and not self._stopped:
            # Start the check of each node whose inputs have all ended.
            for node in [n for n, inputs in unchecked.items() if inputs <= self.steps.keys()]:
                del unchecked[node]
                checks.add(check := self._threads.submit(node.check))
                self._pending[check] = node, partial(self._after_check, node)
                last_activity = time.monotonic()
            assert self._pending or self._ready_here, "the graph has a cycle"
            # Local work blocks this loop. So the checks go first, as they may start containers,
            # but a slow server must not hold up all the work.
            delay = max(last_activity + _CHECK_WAIT_SECONDS - time.monotonic(), 0) if checks else 0
            ended, _ = wait(self._pending, delay if self._ready_here else None, FIRST_COMPLETED)
            if checks & ended:
                checks, last_activity = checks - ended, time.monotonic()
            # In the graph's order, so that the log does not depend on the threads' timing.
            for future in sorted(ended, key=lambda f: order[self._pending[f][0].step.name]):
                node, callback = self._pending.pop(future)
                self._catching(node, partial(callback, future))
            if self._ready_here and not ended:
                node = min(self._ready_here, key=lambda n: order[n.step.name])
                self._ready_here.remove(node)
                self._catching(node, partial(self._run_here, node))

    def _catching(self, node: Node, action: Callable[[], None]) -> None:
        """An error fails the node that it arose for, and the others go on."""
        try:
            action()
        except Exception as error:
            self._end(node, node.fail(explain(error)))

    def _after_check(self, node: Node, check: Future[Step]) -> None:
        step = node.step = check.result()
        if step.state != "todo" or not self.launch:
            self._record(step)
            return
        self._queues[node.queue].append(node)
        if len(self._queues[node.queue]) == 1:
            self._start(node)

    def _start(self, node: Node) -> None:
        if self.containers and (resources := node.resources()):
            start = time.perf_counter()
            future = self.containers.submit(node.task(), resources, node.step)
            self._pending[future] = node, partial(self._after_container, node, start)
        else:
            self._ready_here.append(node)

    def _run_here(self, node: Node) -> None:
        assert self.launch
        start = time.perf_counter()
        with working(node.step.name) as report:
            result = self.launch(node.step, lambda: node.run(report))
        finish = partial(self._finish, node, time.perf_counter() - start)
        future = self._threads.submit(node.commit, result)
        self._pending[future] = node, lambda committed: finish(committed.result())
        self._leave_queue(node)  # the next of its queue need not wait for this commit

    def _after_container(self, node: Node, start: float, container: Future[None]) -> None:
        container.result()
        if not (result := node.collect()):
            raise TradewindError("its container stored nothing. Check that it reaches this root.")
        self._finish(node, time.perf_counter() - start, result)

    def _finish(self, node: Node, seconds: float, result: Any) -> None:
        self._end(node, node.finish(result).model_copy(update={"seconds": seconds}))

    def _end(self, node: Node, step: Step) -> None:
        self._record(step)
        self._leave_queue(node)

    def _leave_queue(self, node: Node) -> None:
        if node in (queue := self._queues[node.queue]):
            queue.remove(node)
            if queue:
                self._catching(queue[0], partial(self._start, queue[0]))

    def _record(self, step: Step) -> None:
        self.steps[step.name] = step
        if self._stops_at_work and (step.state in ("todo", "failed") or self.results.late):
            self._stopped = True
        if self.launch and step.state == "done":
            log.info("%s: done in %.1f s (%s)", step.name, step.seconds, step.reason)
        elif self.launch and step.state != "current":
            log.warning("%s: %s: %s", step.name, step.state, step.reason)
