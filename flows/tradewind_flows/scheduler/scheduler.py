"""The scheduler of `plan`, `run` and the deployed update. docs/scheduler.md says why it exists.

It is an event loop. Each node goes through these stages:

    unchecked -> check -> a task on this machine -> commit  -> finish
                       -> or a task elsewhere    -> collect -> finish

Every stage but the last runs outside the loop, as a future with a callback, and only the loop calls
the callbacks. The scheduler's own state therefore needs no lock. In an update the loop has a thread
of its own, which leaves the main thread free to do tasks.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cached_property, partial
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any, Self

from tradewind.config import Config
from tradewind.engine.execution import Results
from tradewind.engine.job import Resources, Start
from tradewind.errors import TradewindError, explain
from tradewind.progress import log
from tradewind.redaction import conceal
from tradewind.store import releases
from tradewind.store.root import Root
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.configurations import confirm
from tradewind_flows.scheduler.executor import Done, Executor, InProcess, Launch
from tradewind_flows.scheduler.graph import build_graph
from tradewind_flows.scheduler.ingest_node import IngestNode
from tradewind_flows.scheduler.job_node import JobNode
from tradewind_flows.scheduler.node import Node, RunContext
from tradewind_flows.scheduler.steps import Step

_CHECKS_AT_ONCE = 32
_GATHER_SECONDS = 2.0
"""How long an ingest waits for the checks of others, with which it could share a pipeline."""
_PAUSE_SECONDS = 0.5
"""It waits longer while checks end at shorter intervals than this. They then keep this process
busy, and an ingest beside them would run several times slower."""
_LIGHT = Resources(memory_gb=2)
"""What a step needs that is too light for a container."""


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
    data blocks nothing.

    `run` makes the whole pass. To do something else meanwhile, begin the pass with `with`, and call
    `run` inside the block.
    """

    config: Config
    root: Root
    launch: Launch | None = None
    """Wraps the work of each step. Without it the pass is a dry run, as for `plan`."""
    may_start: Start = "by hand"
    """The most restricted kind of job that it starts."""
    containers: Executor | None = None
    """Does the heavy steps elsewhere: in a Prefect pool or on Slurm."""
    local: InProcess | None = None
    """Does the other steps. By default they run one at a time, in the calling thread."""
    steps: dict[str, Step] = field(default_factory=dict)
    """The outcome of each step, in the graph's order."""
    left_out: list[str] = field(default_factory=list)
    """A sentence on each CMIP6 run that could not be used."""

    def __post_init__(self) -> None:
        self.results = Results(self.root)
        self._launch = self.launch or (lambda _, work: work())
        # With containers, only light jobs run here, on a machine that has no GPU.
        device = "cpu" if self.containers else self.config.device
        self._local = self.local or InProcess(self.root, device, self._launch)
        self._pass: ExitStack | None = None
        self._events: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._awaited = 0
        self._queues: dict[str, deque[Node]] = defaultdict(deque)
        self._gathered: list[IngestNode] = []
        self._gathered_since = self._last_survey = 0.0
        self._eventful = Event()

    def __enter__(self) -> Self:
        if self._pass is None:
            self._pass = ExitStack()
            self._pass.enter_context(self._running())
        return self

    def __exit__(self, *error: Any) -> None:
        assert self._pass
        self._pass.__exit__(*error)

    def run(self) -> Self:
        """Check every step and, unless this is a dry run, run those that are not current."""
        with self:
            self.work_until(lambda: False)
        return self

    def work_until(self, condition: Callable[[], bool]) -> None:
        """Do tasks in this thread until the pass ends or, between two tasks, a condition holds.

        Parameters
        ----------
        condition
            Is asked often, so it must be quick.
        """
        self._local.serve(lambda: self._loop.done() or condition())

    def is_quiet(self) -> bool:
        """Wait for the first step that is to do, failed or late, and return True if there is none.

        This lets `tradewind run` skip starting Prefect when there is no work.
        """
        while not (self._loop.done() or self._eventful.wait(0.01)):
            pass
        return not self._eventful.is_set()

    @property
    def failures(self) -> list[Step]:
        """The steps that failed, without those that they blocked."""
        return [step for step in self.steps.values() if step.state == "failed"]

    @property
    def late(self) -> list[str]:
        """A sentence on each source that answers, but has had no new data for too long."""
        notes = sorted(self.results.late.items())
        return [note for name, note in notes if self.steps[name].state != "failed"]

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Start the event loop, and record its outcome after the block."""
        self.root.check()
        with ExitStack() as stack:
            self._threads = ThreadPoolExecutor(_CHECKS_AT_ONCE)
            stack.callback(self._threads.shutdown, wait=False, cancel_futures=True)
            if self.launch:
                stack.enter_context(journal.heartbeat(self.root))
                # Whatever the checks find: a crash may have left a withdrawn release in view.
                repair = self._in_thread(releases.repair_all, self.root)
            context, names = self._build_nodes()
            thread = stack.enter_context(ThreadPoolExecutor(1, "scheduler"))
            stack.callback(self._events.put, None)  # stops the loop, if the block was interrupted
            self._loop = thread.submit(copy_context().run, self._event_loop, set(names))
            yield
            self._loop.result()
            if self.launch:
                repair.result()
        self.steps = {name: self.steps[name] for name in names}
        if self.launch:
            confirmed = {
                study: confirm(self.config, self.root, study, release)
                for study, release in context.releases.items()
            }
            journal.record(self.root, self.config, self.steps.values(), confirmed)

    def _build_nodes(self) -> tuple[RunContext, list[str]]:
        graph = build_graph(self.config, self.root)
        self.left_out = list(dict.fromkeys(graph.left_out))
        for note in self.left_out if self.launch else ():
            log.info("note: %s", note)
        for name, reason in graph.broken.items():
            self._record(Step(name=name, kind="job", state="failed", reason=conceal(reason)))
        dry_run = not self.launch
        context = RunContext(
            self.config, self.results, self.may_start, dry_run, graph.jobs, self.steps
        )
        ingests = [IngestNode(context, ingest) for ingest in graph.ingests.values()]
        self._nodes: list[Node] = [*ingests, *(JobNode(context, job) for job in graph.jobs)]
        self._unsurveyed: set[Node] = set(ingests)
        return context, [*graph.broken, *(node.step.name for node in self._nodes)]

    def _event_loop(self, names: set[str]) -> None:
        self._inputs = {node: names & node.waits_for() for node in self._nodes}
        unchecked = dict(self._inputs)
        while unchecked or self._awaited or self._gathered:
            # Start the check of each node whose inputs have all ended.
            for node in [n for n, inputs in unchecked.items() if inputs <= self.steps.keys()]:
                del unchecked[node]
                self._when(self._in_thread(node.check), [node], partial(self._after_check, node))
            assert self._awaited or self._gathered, "the graph has a cycle"
            with suppress(Empty):
                if not (event := self._events.get(timeout=0.1)):
                    return
                self._awaited -= 1
                event()
            self._start_ingests()

    def _in_thread(self, work: Callable[..., Any], *arguments: Any) -> Future:
        return self._threads.submit(copy_context().run, work, *arguments)

    def _when(self, future: Future, nodes: Sequence[Node], then: Callable[[Any], None]) -> None:
        """Have the loop call `then` with a future's result. An error in either fails the nodes."""
        self._awaited += 1
        event = partial(self._catching, nodes, lambda: then(future.result()))
        future.add_done_callback(lambda _: self._events.put(event))

    def _catching(self, nodes: Sequence[Node], action: Callable[[], None]) -> None:
        """An error fails the nodes that it arose for, and the others go on."""
        try:
            action()
        except Exception as error:
            for node in nodes:
                self._end(node, node.fail(explain(error)))

    def _after_check(self, node: Node, step: Step) -> None:
        node.step = step
        if node in self._unsurveyed:
            self._last_survey = time.monotonic()
        if step.state != "todo" or not self.launch:
            self._end(node, step)
            return
        self._eventful.set()
        self._unsurveyed.discard(node)
        self._queues[node.queue].append(node)
        if len(self._queues[node.queue]) == 1:
            self._start_queue(node.queue)

    def _start_queue(self, name: str) -> None:
        """Start its nodes in turn. One that runs elsewhere holds up the rest until it ends."""
        queue = self._queues[name]
        while queue:
            node = queue[0]
            try:
                if self.containers and (resources := node.resources()):
                    future = self.containers.submit(node.task(), resources, node.step)
                    self._when(future, [node], partial(self._collect, node, time.perf_counter()))
                    return
                self._start_locally(node)
            except Exception as error:
                self._record(node.fail(explain(error)))
            queue.popleft()

    def _start_locally(self, node: Node) -> None:
        if isinstance(node, IngestNode):
            self._gathered_since = self._gathered_since if self._gathered else time.monotonic()
            self._gathered.append(node)
            return
        assert isinstance(node, JobNode)
        task = node.local_task(self._urgencies[node.step.name])
        future = self._local.submit(task, node.resources() or _LIGHT, node.step)
        self._when(future, [node], lambda done: self._commit(node, node.commit, done))

    def _start_ingests(self) -> None:
        """Start the gathered ingests, once no others are likely to join them."""
        deadline = max(self._gathered_since + _GATHER_SECONDS, self._last_survey + _PAUSE_SECONDS)
        impatient = time.monotonic() > deadline
        # A slow server must not hold up all the work, unless there is to be only one pipeline.
        if not self._gathered or (
            self._unsurveyed and (self.config.ingest.distributed or not impatient)
        ):
            return
        incomplete = {node.queue for node in self._unsurveyed}
        if nodes := [node for node in self._gathered if node.queue not in incomplete]:
            self._gathered = [node for node in self._gathered if node.queue in incomplete]
            self._catching(nodes, partial(self._start_batches, nodes))

    def _start_batches(self, nodes: list[IngestNode]) -> None:
        nodes.sort(
            key=lambda node: node.step.name
        )  # so that no batch depends on the checks' timing
        for batch in IngestNode.batches(nodes, self._local.processes):
            self._catching(batch, partial(self._start_batch, batch))

    def _start_batch(self, batch: list[IngestNode]) -> None:
        task = IngestNode.local_task(batch, max(self._urgencies[n.step.name] for n in batch))
        step = Step(name=task.name, kind="ingest", seconds=sum(n.step.seconds for n in batch))

        def commit_each(done: Done) -> None:
            for node, draft in zip(batch, done.result, strict=True):
                # The task of several datasets shows none of them, so each gets one for its commit.
                commit = partial(self._commit_as_task, node) if len(batch) > 1 else node.commit
                self._commit(node, commit, Done(draft, done.seconds / len(batch)))

        self._when(self._local.submit(task, _LIGHT, step), batch, commit_each)

    def _commit_as_task(self, node: Node, result: Any) -> Any:
        return self._launch(node.step, partial(node.commit, result))

    def _commit(self, node: Node, commit: Callable[[Any], Any], done: Done) -> None:
        finish = partial(self._finish, node, done.seconds)
        self._when(self._in_thread(commit, done.result), [node], finish)

    def _collect(self, node: Node, start: float, _: None) -> None:
        finish = partial(self._finish, node, time.perf_counter() - start)
        self._when(self._in_thread(node.collect), [node], finish)

    def _finish(self, node: Node, seconds: float, result: Any) -> None:
        if not result:
            raise TradewindError("its container stored nothing. Check that it reaches this root.")
        self._end(node, node.finish(result).model_copy(update={"seconds": seconds}))

    def _end(self, node: Node, step: Step) -> None:
        self._record(step)
        self._unsurveyed.discard(node)
        if node in (queue := self._queues[node.queue]):
            queue.remove(node)
            self._start_queue(node.queue)

    def _record(self, step: Step) -> None:
        self.steps[step.name] = step
        if step.state == "failed" or self.results.late:
            self._eventful.set()
        if self.launch and step.state == "done":
            log.info("%s: done in %.1f s (%s)", step.name, step.seconds, step.reason)
        elif self.launch and step.state != "current":
            log.warning("%s: %s: %s", step.name, step.state, step.reason)

    @cached_property
    def _urgencies(self) -> dict[str, float]:
        """For each step, the rough seconds of the longest chain of steps that starts with it."""
        nodes = {node.step.name: node for node in self._nodes}
        inputs = {name: self._inputs[node] & nodes.keys() for name, node in nodes.items()}
        chains = dict.fromkeys(nodes, 0.0)
        for name in reversed(list(TopologicalSorter(inputs).static_order())):
            with suppress(Exception):  # a plug-in's estimate may fail, and its check says so
                chains[name] += nodes[name].seconds()
            for earlier in inputs[name]:
                chains[earlier] = max(chains[earlier], chains[name])
        return chains
