"""Deciding whether one job is finished, must run, stays although it is stale, or waits."""

from typing import get_args

from tradewind.engine import pins
from tradewind.engine.job import Job, ReleaseJob, Resources, Start
from tradewind.errors import TradewindError
from tradewind.progress import Report
from tradewind.store import artifacts, releases
from tradewind.store.artifacts import Artifact
from tradewind.store.manifests import digest
from tradewind.store.releases import Release
from tradewind_flows.scheduler.nodes import Node, RunContext
from tradewind_flows.scheduler.steps import State, Step
from tradewind_flows.scheduler.tasks import TaskSpec


class JobNode(Node):
    def __init__(self, course: RunContext, job: Job) -> None:
        step = Step(job.name, "release" if isinstance(job, ReleaseJob) else "job", "todo")
        super().__init__(course, step)
        self._job = job
        self._remainder: Job | None = None

    def _inputs(self) -> list[str]:
        return [read.dataset for read in self._job.reads()] + self._job.after()

    def waits_for(self) -> set[str]:
        """A costly job also waits for the datasets that could show its study to be impossible."""
        return {
            *self._inputs(),
            *(self.course.coverage.datasets(self._job) if self._costly else ()),
        }

    def look(self) -> Step:
        step = self._look()
        if step.state == "current":
            return step
        # Before `blocked` is returned, since this job's own periods may be what blocks its inputs.
        self.course.coverage.check(self._job)
        if step.state in ("todo", "waiting") and self._costly:
            failing = self.course.coverage.failing(self._job)
            return self.becomes("blocked", f"needs {failing}") if failing else step
        return step

    def _look(self) -> Step:
        steps, usable = self.course.steps, self.ledger.datasets
        given = [steps[name] for name in self._inputs() if name in steps and name not in usable]
        self._stopped = {s.name: s.reason for s in given if s.state in ("failed", "blocked")}
        self._job = self._job.without(self._stopped)
        if unknown := [name for name in self._inputs() if name not in steps]:
            raise TradewindError(f"{unknown[0]} yields several datasets. Name a source with one.")
        first = {steps[name].state: name for name in reversed(self._inputs()) if name not in usable}
        if stopped := first.get("failed") or first.get("blocked"):
            return self.becomes("blocked", f"needs {stopped}")
        if "waiting" in first:
            return self._sized("waiting", f"needs {first['waiting']}")
        return self._foresee(first["todo"]) if "todo" in first else self._decide()

    def needs(self) -> Resources | None:
        return self._job.needs()

    def run(self, report: Report) -> Artifact | Release:
        return self.ledger.execute(self._job, self._origin, self.course.config.device, report)

    def order(self) -> TaskSpec:
        return TaskSpec.of(self.ledger, self._job, self._origin, self._stopped)

    def collect(self) -> Artifact | Release:
        if not (result := self.ledger.finished(self._job, self._origin)):
            raise TradewindError("its container stored nothing. Check that it reaches this root.")
        return result

    def finish(self, result: Artifact | Release) -> Step:
        self._use(result)
        return self.becomes("done", self.step.reason, gpu=False, stored_bytes=0)

    def _decide(self) -> Step:
        job, ledger = self._job, self.ledger
        origin = self._origin = ledger.origin(job)
        lineage = self.course.lineages[job.name] = self._lineage()
        if result := ledger.finished(job, origin):
            self._use(result)
            if self.course.acting and isinstance(job, ReleaseJob):
                releases.channel(self.root, job.study).repair()
            return self.becomes("current")
        if self._pinned and (old := pins.find(self.root, job.name, lineage) or self._same_data()):
            changed = ", ".join(origin.changed_since(old))
            reason = f"{changed} changed after it ran on {old.created:%Y-%m-%d}"
            ledger.artifacts[job.name] = old
            ledger.stale[job.name] = f"{job.name} is stale: {reason}."
            return self._sized("stale", f"{reason}; `run --simulate` redoes it")
        if isinstance(job, ReleaseJob) and (
            hold := releases.channel(self.root, job.study).hold(origin.key)
        ):
            raise TradewindError(hold)
        reason = ledger.reason(job, origin)
        self._remainder = job.remainder(ledger.inputs(job, origin))
        return self._sized("todo", reason) if self._may_start else self._waiting(reason)

    def _same_data(self) -> Artifact | None:
        """A result that differs only in a plug-in's code or files, whatever its pin."""
        origin, external = self._origin, self._job.external().keys()
        earlier = self.ledger.same_settings(origin) if external else []
        return next((old for old in earlier if external >= set(origin.changed_since(old))), None)

    def _foresee(self, pending: str) -> Step:
        """What will become of a job whose inputs are not yet known."""
        if self._pinned:
            last = artifacts.newest(self.root, self._job.name)
            if last and last.settings == self._job.model_dump(mode="json"):
                return self.becomes("todo", f"stays, unless {pending} has other settings")
            if not self._may_start:
                return self._waiting("its settings changed" if last else "new")
        certain = self.course.steps[pending].reason == "new"
        return self._sized("todo", "new" if certain else f"if {pending} changes")

    @property
    def _costly(self) -> bool:
        return self._job.needs() is not None or self._job.start() != "always"

    @property
    def _may_start(self) -> bool:
        rank = get_args(Start).index
        return rank(self._job.start()) <= rank(self.course.may_start)

    @property
    def _pinned(self) -> bool:
        """Whether its result stays in use when its data are revised."""
        return self._job.start() != "always" and self.course.may_start != "on request"

    def _lineage(self) -> str:
        """A hash of its settings and all those upstream of it, and of no data."""
        job = self._job
        sources = [self.ledger.datasets[read.dataset].lineage for read in job.reads()]
        upstream = [self.course.lineages[name] for name in job.after()]
        return digest([[job.version, job.model_dump(mode="json")], sources, upstream])[:32]

    def _use(self, result: Artifact | Release) -> None:
        if isinstance(result, Release):
            self.course.releases[result.job.partition("/")[0]] = result
            return
        self.ledger.artifacts[result.job] = result
        if self.course.acting and self._job.start() != "always":
            pins.keep(self.root, result, self.course.lineages[result.job])

    def _sized(self, state: State, reason: str) -> Step:
        job, gpu = self._remainder or self._job, (self.needs() or Resources()).gpu
        size = {"seconds": job.seconds(), "gpu": gpu, "stored_bytes": job.stored_bytes()}
        return self.becomes(state, reason, **size)

    def _waiting(self, reason: str) -> Step:
        command = "run --simulate" if self._job.start() == "on request" else "run"
        return self._sized("waiting", f"{reason}; `{command}` starts it")
