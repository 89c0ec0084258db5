"""Walking the job graph: to see what an update would do, or to do it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from tradewind.config import Config
from tradewind.errors import TradewindError, explain
from tradewind.jobs import graph as job_graph
from tradewind.jobs.enso import with_oceans
from tradewind.jobs.execution import Ledger
from tradewind.jobs.graph import Graph
from tradewind.jobs.job import Job, Publication
from tradewind.progress import Report, log, working
from tradewind.sources import Ingest
from tradewind.store import datasets, releases
from tradewind.store.artifacts import Artifact
from tradewind.store.root import Root
from tradewind.urls import redact
from tradewind_recipes import update
from tradewind_recipes.cmip6 import selection
from tradewind_recipes.registry import recipe_for

Launch = Callable[[str, Callable[[], Any]], Any]
"""Runs a named piece of work, and returns its result or raises its error."""


@dataclass(frozen=True)
class Step:
    name: str
    kind: Literal["ingest", "job", "release"]
    state: Literal["current", "todo", "done", "failed", "blocked"]
    reason: str = ""
    seconds: float = 0
    """Taken if it is done, and roughly expected if it is to do."""
    download_bytes: int | None = 0
    """Expected of an ingest that is to do. None if the provider does not say."""


def lay_out(config: Config, root: Root) -> Graph:
    """The whole graph: the studies, and every dataset that the configuration names."""
    graph = job_graph.build(config, lambda wanted: selection.find_runs(config.cmip6, wanted, root))
    for name, source in config.sources.items():
        try:
            for part in recipe_for(Ingest(name=name, source=source)).parts():
                graph.add(part)
        except TradewindError as error:
            graph.broken[name] = str(error)
    try:
        extra, left_out = selection.extra_ingests(config.cmip6, root)
    except TradewindError as error:
        graph.broken["cmip6"] = str(error)
    else:
        graph.ingests |= {ingest.name: ingest for ingest in extra}
        graph.left_out += left_out
    graph.jobs = list(with_oceans(graph.jobs, graph.ingests))
    return graph


@dataclass
class Walk:
    """One pass over the graph. Without `launch` it only looks.

    A step that fails blocks those that depend on it, and no others.
    """

    config: Config
    root: Root
    launch: Launch | None = None
    steps: dict[str, Step] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._ledger = Ledger(self.root)

    def go(self) -> "Walk":
        self.root.check()
        graph = lay_out(self.config, self.root)
        self.left_out = list(dict.fromkeys(graph.left_out))
        for note in self.left_out if self.launch else ():
            log.info("left out %s", note)
        for name, reason in graph.broken.items():
            self._record(Step(name, "job", "failed", reason))
        for ingest in graph.ingests.values():
            self._attempt(Step(ingest.name, "ingest", "todo"), partial(self._ingest, ingest))
        for job in graph.jobs:
            kind: Any = "release" if isinstance(job, Publication) else "job"
            self._attempt(Step(job.name, kind, "todo"), partial(self._job, job))
        return self

    @property
    def failures(self) -> list[Step]:
        return [step for step in self.steps.values() if step.state == "failed"]

    def _attempt(self, step: Step, visit: Callable[[Step], Step]) -> None:
        try:
            self._record(visit(step))
        except Exception as error:
            self._record(replace(step, state="failed", reason=redact(explain(error))))

    def _record(self, step: Step) -> None:
        self.steps[step.name] = step
        if self.launch and step.state == "done":
            log.info("%s: done in %.1f s (%s)", step.name, step.seconds, step.reason)
        elif self.launch and step.state != "current":
            log.warning("%s: %s: %s", step.name, step.state, step.reason)

    def _run(self, step: Step, reason: str, work: Callable[[Report], Any]) -> tuple[Step, Any]:
        assert self.launch
        start = time.perf_counter()
        with working(step.name) as report:
            result = self.launch(step.name, lambda: work(report))
        return replace(
            step, state="done", reason=reason, seconds=time.perf_counter() - start
        ), result

    def _ingest(self, ingest: Ingest, step: Step) -> Step:
        found = update.survey(ingest, self.root)
        if found.stored and not found.reason:
            self._ledger.datasets[step.name] = found.stored
            if self.launch:
                datasets.channel(self.root, step.name).repair()
            return replace(step, state="current")
        if not self.launch:
            return replace(
                step, reason=str(found.reason), seconds=2, download_bytes=found.download_bytes
            )
        step, dataset = self._run(
            step, str(found.reason), lambda _: update.ingest(found, self.root, self.config.ingest)
        )
        self._ledger.datasets[step.name] = dataset
        if dataset != found.stored and (revised := dataset.revised):
            more = f" and {len(revised) - 6} more" if len(revised) > 6 else ""
            return replace(step, reason=f"revised {', '.join(revised[:6])}{more}")
        return step

    def _job(self, job: Job, step: Step) -> Step:
        lost = (s for s in self.steps.values() if s.state in ("failed", "blocked"))
        job = job.without({s.name: s.reason for s in lost})
        needed = [read.dataset for read in job.reads()] + job.after()
        if unknown := [name for name in needed if name not in self.steps]:
            raise TradewindError(f"{unknown[0]} yields several datasets. Name a source with one.")
        waiting = [name for name in needed if self.steps[name].state not in ("current", "done")]
        if stopped := [name for name in waiting if self.steps[name].state != "todo"]:
            return replace(step, state="blocked", reason=f"needs {stopped[0]}")
        if waiting:
            return replace(step, reason=f"if {waiting[0]} changes", seconds=job.seconds())
        ledger = self._ledger
        origin = ledger.origin(job)
        if result := ledger.finished(job, origin):
            step = replace(step, state="current")
            if self.launch and isinstance(job, Publication):
                releases.channel(self.root, job.study).repair()
        elif not self.launch:
            return replace(step, reason=ledger.reason(job, origin), seconds=job.seconds())
        else:
            work = partial(ledger.execute, job, origin, self.config.device)
            step, result = self._run(step, ledger.reason(job, origin), work)
        if isinstance(result, Artifact):
            ledger.artifacts[job.name] = result
        return step
