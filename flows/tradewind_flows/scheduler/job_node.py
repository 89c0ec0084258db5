"""Deciding whether one job is finished, must run, stays although it is stale, or waits.

A simulation can take days, so a revision of its data does not rerun it. Its last result is
"pinned": `pins/JOB/LINEAGE` in the store holds that result's key, where the lineage is a hash of
the settings alone. While the settings stay the same, the pinned result stays in use as `stale`.
"""

from functools import partial
from typing import get_args

from tradewind.engine.job import Job, ReleaseJob, Resources, Start
from tradewind.errors import TradewindError
from tradewind.learning.kernels import kernels_enabled
from tradewind.store import artifacts, releases
from tradewind.store.artifacts import Artifact
from tradewind.store.manifests import digest
from tradewind.store.releases import Release
from tradewind_flows.reproduction import recorded
from tradewind_flows.scheduler.node import Node, RunContext
from tradewind_flows.scheduler.steps import STOPPED, State, Step
from tradewind_flows.scheduler.tasks import TaskSpec, Work

_LONG_SECONDS = 120


class JobNode(Node):
    """The node of one job or release.

    Parameters
    ----------
    context
        The state of this scheduler run.
    job
        The job with all its optional inputs.
    """

    def __init__(self, context: RunContext, job: Job) -> None:
        self._job = job
        self._remainder: Job | None = None
        step = Step(
            name=job.name,
            kind="release" if isinstance(job, ReleaseJob) else "job",
            depends_on=self._inputs(),
        )
        super().__init__(context, step)

    def waits_for(self) -> set[str]:
        """A costly job also waits for the datasets that could show its study to be impossible."""
        datasets = self.context.coverage.datasets(self._job) if self._costly else set()
        return super().waits_for() | datasets

    def check(self) -> Step:
        step = self._check_inputs()
        if step.state == "current":
            return step
        # Also for a blocked job, since its own periods may be what blocks its inputs.
        self.context.coverage.check(self._job)
        if step.state in ("todo", "waiting") and self._costly:
            failing = self.context.coverage.failing(self._job)
            return self._step("blocked", f"needs {failing}") if failing else step
        return step

    def resources(self) -> Resources | None:
        return self._job.resources()

    def seconds(self) -> float:
        return self._job.seconds()

    def local_task(self, urgency: float) -> TaskSpec:
        """Describe the work for this machine.

        Parameters
        ----------
        urgency
            As in `Work`.
        """
        task, kernels = self.task(), self.context.config.kernels and kernels_enabled()
        is_long, gpu = self.seconds() > _LONG_SECONDS, (self.resources() or Resources()).gpu
        work = Work(
            partial(task.execute, self._job, kernels),
            urgency,
            is_long=is_long or (gpu and not kernels),  # plain torch cannot borrow idle cores
            uses_device=gpu or is_long or self._job.start() != "always",
        )
        return task.model_copy(update={"work": work})

    def task(self) -> TaskSpec:
        task = TaskSpec.of(self.results, self._job, self._origin, self._stopped)
        if isinstance(self._job, ReleaseJob):
            task.configuration = recorded(self.context.config, self._job.study, task.datasets)
        return task

    def collect(self) -> Artifact | Release | None:
        return self.results.finished(self._job, self._origin)

    def finish(self, result: Artifact | Release) -> Step:
        self._use(result)
        return self._step("done", self.step.reason, gpu=False, stored_bytes=0)

    def _inputs(self) -> tuple[str, ...]:
        return *(read.dataset for read in self._job.reads()), *self._job.dependencies()

    def _check_inputs(self) -> Step:
        """Drop the optional inputs that failed, and go on only if all the others are there."""
        # A dataset with last good data is usable, even though its ingest failed.
        steps, usable = self.context.steps, self.results.datasets
        given = [steps[name] for name in self._inputs() if name in steps and name not in usable]
        self._stopped = {step.name: step.reason for step in given if step.state in STOPPED}
        self._job = self._job.without(self._stopped)
        if unknown := [name for name in self._inputs() if name not in steps]:
            raise TradewindError(f"{unknown[0]} yields several datasets. Name a source with one.")
        # The first input in each state.
        first = {steps[name].state: name for name in reversed(self._inputs()) if name not in usable}
        if stopped := first.get("failed") or first.get("blocked"):
            return self._step("blocked", f"needs {stopped}")
        if "waiting" in first:
            return self._with_cost("waiting", f"needs {first['waiting']}")
        return self._predict(steps[first["todo"]]) if "todo" in first else self._check_store()

    def _check_store(self) -> Step:
        """All its inputs are known, so its key is: look for a result with that key."""
        job, results = self._job, self.results
        origin = self._origin = results.origin(job)
        self.context.lineages[job.name] = self._lineage()
        channel = releases.channel(self.root, job.study) if isinstance(job, ReleaseJob) else None
        if result := results.finished(job, origin):
            self._use(result)
            return self._step("current")
        if self._is_pinned and (old := self._pinned_result()):
            changed = ", ".join(origin.changed_since(old))
            reason = f"{changed} changed after it ran on {old.created:%Y-%m-%d}"
            results.artifacts[job.name] = old
            results.stale[job.name] = f"{job.name} is stale: {reason}."
            return self._with_cost("stale", f"{reason}; `run --simulate` redoes it")
        if channel and (hold := channel.hold_reason(origin.key)):
            raise TradewindError(hold)
        last = channel.latest() if channel else artifacts.newest(self.root, job.name)
        reason = results.difference(origin, last) if last else "new"
        self._remainder = job.remainder(results.inputs(job, origin))
        if not self._may_start:
            return self._waiting(reason)
        return self._with_cost("todo", reason, is_new=last is None)

    def _predict(self, pending: Step) -> Step:
        """In a dry run an input may have yet to run, so the key is unknown: say what is likely."""
        if self._is_pinned:
            last = artifacts.newest(self.root, self._job.name)
            if last and last.settings == self._job.model_dump(mode="json"):
                return self._step("todo", f"stays, unless {pending.name} has other settings")
            if not self._may_start:
                return self._waiting("its settings changed" if last else "new")
        reason = "new" if pending.is_new else f"if {pending.name} changes"
        return self._with_cost("todo", reason, pending.is_new)

    def _pinned_result(self) -> Artifact | None:
        key = self.root.read(self._pin)
        if key and (pinned := artifacts.find(self.root, self._job.name, key.decode())):
            return pinned
        # Without a pin, a result that differs only in a plug-in's code or files is stale too.
        origin, external = self._origin, self._job.external_inputs().keys()
        earlier = self.results.same_settings(origin) if external else []
        return next((old for old in earlier if external >= set(origin.changed_since(old))), None)

    @property
    def _pin(self) -> str:
        return f"pins/{self._job.name}/{self.context.lineages[self._job.name]}"

    @property
    def _costly(self) -> bool:
        return self._job.resources() is not None or self._job.start() != "always"

    @property
    def _may_start(self) -> bool:
        rank = get_args(Start).index
        return rank(self._job.start()) <= rank(self.context.may_start)

    @property
    def _is_pinned(self) -> bool:
        return self._job.start() != "always" and self.context.may_start != "on request"

    def _lineage(self) -> str:
        """Hash its settings and all those upstream of it, but no data."""
        job = self._job
        sources = [self.results.datasets[read.dataset].lineage for read in job.reads()]
        upstream = [self.context.lineages[name] for name in job.dependencies()]
        return digest([[job.version, job.model_dump(mode="json")], sources, upstream])[:32]

    def _use(self, result: Artifact | Release) -> None:
        if isinstance(result, Release):
            assert isinstance(self._job, ReleaseJob)
            self.context.releases[self._job.study] = result
            return
        self.results.artifacts[result.job] = result
        wants_pin = not self.context.dry_run and self._job.start() != "always"
        if wants_pin and self.root.read(self._pin) != result.key.encode():
            self.root.replace(self._pin, result.key.encode())

    def _with_cost(self, state: State, reason: str, is_new: bool = False) -> Step:
        job = (self._remainder or self._job).calibrated(self.root)
        gpu = (self.resources() or Resources()).gpu
        cost = {"seconds": job.seconds(), "gpu": gpu, "stored_bytes": job.stored_bytes()}
        return self._step(state, reason, is_new=is_new, **cost)

    def _waiting(self, reason: str) -> Step:
        command = "run --simulate" if self._job.start() == "on request" else "run"
        return self._with_cost("waiting", f"{reason}; `{command}` starts it")
