"""Walking the job graph: to see what an update would do, or to do it."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from tradewind.config import Config
from tradewind.engine.execution import Results
from tradewind.engine.job import Resources, Start
from tradewind.errors import explain
from tradewind.progress import log, working
from tradewind.redaction import conceal
from tradewind.store.root import Root
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.configurations import confirm
from tradewind_flows.scheduler.graph import build_graph
from tradewind_flows.scheduler.nodes import Node, RunContext
from tradewind_flows.scheduler.nodes.ingests import IngestNode
from tradewind_flows.scheduler.nodes.jobs import JobNode
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

_LOOKS_AT_ONCE = 32
_LULL = 2.0
"""Seconds in which no look begins or ends, after which work here no longer waits for them."""

Launch = Callable[[str, Callable[[], Any]], Any]
"""Runs a named piece of work in this process, and returns its result or raises its error."""


class Containers(Protocol):
    def submit(self, order: TaskSpec, needs: Resources, seconds: float) -> Future[None]:
        """Have the order carried out elsewhere. `seconds` is its rough time on two cores."""


def by_hand(simulate: bool) -> Start:
    """What an update that a person began may start."""
    return "on request" if simulate else "by hand"


@dataclass
class Scheduler:
    """One pass over the graph. Without `launch` it only looks.

    A step that fails blocks those that depend on it, and no others; a dataset that has last good
    data blocks nothing. Looks and commits overlap, and so does work in containers. Other work takes
    turns in the calling thread, where signals reach it.
    """

    config: Config
    root: Root
    launch: Launch | None = None
    may_start: Start = "by hand"
    """The most reluctant kind of job that it starts."""
    containers: Containers | None = None
    steps: dict[str, Step] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ledger = Results(self.root)
        self._pending: dict[Future, tuple[Node, Callable[[Future], None]]] = {}
        self._queues: dict[str, deque[Node]] = defaultdict(deque)
        self._local: list[Node] = []
        self._halts = self._halted = False

    def settle(self) -> bool:
        """Be the update, if there is no work and nothing amiss. If there is, stop and say no."""
        self._halts = True
        return not self.go()._halted

    def go(self) -> "Scheduler":
        self.root.check()
        with journal.heartbeat(self.root) if self.launch else nullcontext():
            course = self._walk()
        if course.acting and not self._halted:
            confirmed = {
                study: confirm(self.config, self.root, study, release)
                for study, release in course.releases.items()
            }
            journal.record(self.root, self.config, self.steps.values(), confirmed)
        return self

    def _walk(self) -> RunContext:
        graph = build_graph(self.config, self.root)
        self.left_out = list(dict.fromkeys(graph.left_out))
        for note in self.left_out if self.launch else ():
            log.info("left out %s", note)
        for name, reason in graph.broken.items():
            self._record(Step(name, "job", "failed", conceal(reason)))
        acting = bool(self.launch) or self._halts
        here = self.config.model_copy(update={"device": "cpu"} if self.containers else {})
        course = RunContext(here, self.ledger, self.may_start, acting, graph.jobs, self.steps)
        visits: list[Node] = [IngestNode(course, ingest) for ingest in graph.ingests.values()]
        visits += [JobNode(course, job) for job in graph.jobs]
        names = [*graph.broken, *(visit.step.name for visit in visits)]
        self._visit_all(visits, {name: place for place, name in enumerate(names)})
        self.steps = {name: self.steps[name] for name in names if name in self.steps}
        return course

    @property
    def outcome(self) -> list[dict[str, Any]]:
        return [asdict(step) for step in self.steps.values()]

    @property
    def failures(self) -> list[Step]:
        return [step for step in self.steps.values() if step.state == "failed"]

    @property
    def late(self) -> list[str]:
        """A sentence on each source that answers, but has long had nothing new."""
        notes = sorted(self.ledger.late.items())
        return [note for name, note in notes if self.steps[name].state != "failed"]

    def _visit_all(self, visits: list[Node], places: dict[str, int]) -> None:
        unseen = {visit: places.keys() & visit.waits_for() for visit in visits}
        looks: set[Future] = set()
        stirred = 0.0
        self._threads = ThreadPoolExecutor(_LOOKS_AT_ONCE)
        try:
            while (unseen or self._pending or self._local) and not self._halted:
                for visit in [v for v, inputs in unseen.items() if inputs <= self.steps.keys()]:
                    del unseen[visit]
                    looks.add(look := self._threads.submit(visit.look))
                    self._pending[look] = visit, partial(self._seen, visit)
                    stirred = time.monotonic()
                assert self._pending or self._local, "the graph has a cycle"
                patience = max(stirred + _LULL - time.monotonic(), 0) if looks else 0
                ended, _ = wait(self._pending, patience if self._local else None, FIRST_COMPLETED)
                if looks & ended:
                    looks, stirred = looks - ended, time.monotonic()
                for future in sorted(ended, key=lambda f: places[self._pending[f][0].step.name]):
                    visit, then = self._pending.pop(future)
                    self._attempt(visit, partial(then, future))
                if self._local and not ended:
                    self._local.remove(visit := min(self._local, key=lambda v: places[v.step.name]))
                    self._attempt(visit, partial(self._run, visit))
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, visit: Node, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._end(visit, visit.fail(explain(error)))

    def _seen(self, visit: Node, look: Future[Step]) -> None:
        step = visit.step = look.result()
        if step.state != "todo" or not self.launch:
            self._record(step)
            return
        self._queues[visit.queue].append(visit)
        if len(self._queues[visit.queue]) == 1:
            self._start(visit)

    def _start(self, visit: Node) -> None:
        if self.containers and (needs := visit.needs()):
            start = time.perf_counter()
            future = self.containers.submit(visit.order(), needs, visit.step.seconds)
            self._pending[future] = visit, partial(self._collect, visit, start)
        else:
            self._local.append(visit)

    def _run(self, visit: Node) -> None:
        assert self.launch
        start = time.perf_counter()
        with working(visit.step.name) as report:
            result = self.launch(visit.step.name, lambda: visit.run(report))
        finish = partial(self._finish, visit, time.perf_counter() - start)
        future = self._threads.submit(visit.conclude, result)
        self._pending[future] = visit, lambda concluded: finish(concluded.result())
        self._leave_queue(visit)

    def _collect(self, visit: Node, start: float, container: Future[None]) -> None:
        container.result()
        self._finish(visit, time.perf_counter() - start, visit.collect())

    def _finish(self, visit: Node, seconds: float, result: Any) -> None:
        self._end(visit, replace(visit.finish(result), seconds=seconds))

    def _end(self, visit: Node, step: Step) -> None:
        self._record(step)
        self._leave_queue(visit)

    def _leave_queue(self, visit: Node) -> None:
        if visit in (queue := self._queues[visit.queue]):
            queue.remove(visit)
            if queue:
                self._attempt(queue[0], partial(self._start, queue[0]))

    def _record(self, step: Step) -> None:
        self.steps[step.name] = step
        self._halted |= self._halts and (step.state in ("todo", "failed") or bool(self.ledger.late))
        if self.launch and step.state == "done":
            log.info("%s: done in %.1f s (%s)", step.name, step.seconds, step.reason)
        elif self.launch and step.state != "current":
            log.warning("%s: %s: %s", step.name, step.state, step.reason)
