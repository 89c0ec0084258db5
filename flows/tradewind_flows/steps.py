"""Walking the job graph: to see what an update would do, or to do it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, get_args

from tradewind.config import Config
from tradewind.errors import TradewindError, explain
from tradewind.jobs import graph as job_graph
from tradewind.jobs import pins
from tradewind.jobs.enso import with_oceans
from tradewind.jobs.execution import Ledger
from tradewind.jobs.graph import Graph
from tradewind.jobs.job import Job, Needs, Publication, Start
from tradewind.progress import Report, log, working
from tradewind.sources import Ingest
from tradewind.store import artifacts, datasets, releases
from tradewind.store.artifacts import Artifact
from tradewind.store.manifests import digest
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
    state: Literal["current", "todo", "done", "stale", "waiting", "failed", "blocked"]
    reason: str = ""
    seconds: float = 0
    """Taken if it is done, and roughly expected if it is to do."""
    download_bytes: int | None = 0
    """Expected of an ingest that is to do. None if the provider does not say."""
    gpu: bool = False
    stored_bytes: int = 0
    """Roughly what a job that has yet to run will add to the store."""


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
    may_start: Start = "by hand"
    """The most reluctant kind of job that it starts."""
    steps: dict[str, Step] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._ledger = Ledger(self.root)
        self._lineages: dict[str, str] = {}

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
        inputs = {self.steps[name].state: name for name in reversed(needed)}
        if stopped := inputs.get("failed") or inputs.get("blocked"):
            return replace(step, state="blocked", reason=f"needs {stopped}")
        if "waiting" in inputs:
            return _sized(step, job, "waiting", f"needs {inputs['waiting']}")
        if "todo" in inputs:
            return self._foresee(job, step, inputs["todo"])
        ledger = self._ledger
        origin, lineage = ledger.origin(job), self._lineage(job)
        if result := ledger.finished(job, origin):
            step = replace(step, state="current")
            if self.launch and isinstance(job, Publication):
                releases.channel(self.root, job.study).repair()
        elif self._holds(job) and (old := pins.find(self.root, job.name, lineage)):
            changed = ", ".join(n for n, h in origin.inputs.items() if old.inputs.get(n) != h)
            reason = f"{changed} changed after it ran on {old.created:%Y-%m-%d}"
            ledger.artifacts[job.name] = old
            ledger.stale[job.name] = f"{job.name} is stale: {reason}."
            return _sized(step, job, "stale", f"{reason}; `run --simulate` redoes it")
        elif not self._starts(job):
            return _waiting(step, job, ledger.reason(job, origin))
        elif not self.launch:
            return _sized(step, job, "todo", ledger.reason(job, origin))
        else:
            work = partial(ledger.execute, job, origin, self.config.device)
            step, result = self._run(step, ledger.reason(job, origin), work)
        if isinstance(result, Artifact):
            ledger.artifacts[job.name] = result
            if self.launch and job.start() != "always":
                pins.keep(self.root, result, lineage)
        return step

    def _starts(self, job: Job) -> bool:
        return get_args(Start).index(job.start()) <= get_args(Start).index(self.may_start)

    def _holds(self, job: Job) -> bool:
        """Whether its result stays in use when its data are revised."""
        return job.start() != "always" and self.may_start != "on request"

    def _lineage(self, job: Job) -> str:
        """A hash of its settings and all those upstream of it, and of no data."""
        sources = [self._ledger.datasets[read.dataset].declaration for read in job.reads()]
        upstream = [self._lineages[name] for name in job.after()]
        own = [job.version, job.model_dump(mode="json")]
        self._lineages[job.name] = digest([own, sources, upstream])[:32]
        return self._lineages[job.name]

    def _foresee(self, job: Job, step: Step, pending: str) -> Step:
        """What will become of a job whose inputs are not yet known."""
        if self._holds(job):
            last = artifacts.newest(self.root, job.name)
            if last and last.settings == job.model_dump(mode="json"):
                return replace(step, reason=f"stays, unless {pending} has other settings")
            if not self._starts(job):
                return _waiting(step, job, "its settings changed" if last else "new")
        return _sized(step, job, "todo", f"if {pending} changes")


def _sized(step: Step, job: Job, state: Any, reason: str) -> Step:
    gpu = (job.needs() or Needs()).gpu
    size: Any = {"seconds": job.seconds(), "gpu": gpu, "stored_bytes": job.stored_bytes()}
    return replace(step, state=state, reason=reason, **size)


def _waiting(step: Step, job: Job, reason: str) -> Step:
    command = "run --simulate" if job.start() == "on request" else "run"
    return _sized(step, job, "waiting", f"{reason}; `{command}` starts it")
