"""Keying a job by content, finding its finished result, and running it if there is none."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import xarray as xr

from tradewind.engine.job import Inputs, Job, ReleaseJob
from tradewind.engine.publishing import publish
from tradewind.progress import Report
from tradewind.store import artifacts, releases
from tradewind.store.artifacts import Artifact, Checkpoint, JobRecord
from tradewind.store.datasets import DatasetManifest
from tradewind.store.manifests import digest
from tradewind.store.releases import Release
from tradewind.store.root import Root
from tradewind.store.study import CREDITS


@dataclass
class Results:
    """The datasets and artifacts that one update has found or made so far."""

    root: Root
    datasets: dict[str, DatasetManifest] = field(default_factory=dict)
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    stale: dict[str, str] = field(default_factory=dict)
    """A sentence on each artifact that stays in use although its data were revised."""
    late: dict[str, str] = field(default_factory=dict)
    """A sentence on each dataset that is older than it should be."""

    def origin(self, job: Job) -> JobRecord:
        """The job's key, and what went into it. All its inputs must be in the ledger."""
        read = [(self.datasets[r.dataset], r) for r in job.reads()]
        upstream = [self.artifacts[name] for name in job.after()]
        inputs = {d.name: d.content(r.period(d.dates)) for d, r in read}
        inputs |= {artifact.job: artifact.content() for artifact in upstream} | job.external()
        settings = job.model_dump(mode="json")
        keyed: list = [job.name, job.version, settings, inputs]
        if isinstance(job, ReleaseJob) and (stale := self.behind(inputs) & self.stale.keys()):
            keyed.append(sorted(stale))  # a release never changes, so saying this takes a new one
        return JobRecord(
            job=job.name,
            job_version=job.version,
            key=digest(keyed)[:32],
            settings=settings,
            inputs=inputs,
            synthetic=any(d.synthetic for d, _ in read) or any(a.synthetic for a in upstream),
        )

    def behind(self, names: Iterable[str]) -> set[str]:
        """These datasets and jobs, and all that went into them."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.artifacts[name].inputs if name in self.artifacts else ()
        return found

    def finished(self, job: Job, origin: JobRecord) -> Artifact | Release | None:
        """The stored result that is still right for these inputs and settings, if there is one."""
        if isinstance(job, ReleaseJob):
            release = releases.channel(self.root, job.study).finished(origin.key)
            return release if release and self._is_described_by(release) else None
        found = artifacts.find(self.root, job.name, origin.key)
        if found or job.start() == "always":
            return found
        # Too costly to repeat if only the key differs, as when a plug-in's file has a new address.
        return next((a for a in self.same_settings(origin) if not origin.changed_since(a)), None)

    def same_settings(self, origin: JobRecord) -> list[Artifact]:
        """The results of a job with the same version and settings, newest first."""
        wanted = origin.job_version, origin.settings
        every = artifacts.every(self.root, origin.job)
        same = (
            artifact for artifact in every if (artifact.job_version, artifact.settings) == wanted
        )
        return sorted(same, key=lambda artifact: artifact.created, reverse=True)

    def _is_described_by(self, release: Release) -> bool:
        names = release.provenance.get("datasets", {}).keys() & self.datasets.keys()
        now = {n: self.datasets[n].model_dump(include={*CREDITS, "last"}) for n in names}
        return release.describes(now, self.late)

    def reason(self, job: Job, origin: JobRecord) -> str:
        """How the job differs from the last time that it ran."""
        last: JobRecord | None
        if isinstance(job, ReleaseJob):
            last = releases.channel(self.root, job.study).latest()
        else:
            last = artifacts.newest(self.root, job.name)
        if last is None:
            return "new"
        if last.settings != origin.settings:
            return "its settings changed"
        if changed := origin.changed_since(last):
            return f"{', '.join(changed)} changed"
        if isinstance(last, Release) and last.key == origin.key:
            if self._is_described_by(last):
                return f"release {last.release} is damaged"
            return "a licence, a citation or a note on late data no longer holds"
        return "its code changed" if last.job_version != job.version else "it must be made again"

    def inputs(
        self, job: Job, origin: JobRecord, device: str = "cpu", report: Report = lambda *_: None
    ) -> Inputs:
        checkpoint = Checkpoint(self.root, job.name, origin.key)
        read = {r.dataset: (d := self.datasets[r.dataset], r.period(d.dates)) for r in job.reads()}
        upstream = {name: self.artifacts[name] for name in job.after()}
        return Inputs(self.root, read, upstream, checkpoint, report, device)

    def execute(
        self, job: Job, origin: JobRecord, device: str, report: Report
    ) -> Artifact | Release:
        outputs = job.run(inputs := self.inputs(job, origin, device, report))
        if isinstance(job, ReleaseJob):
            result = outputs["result"]
            assert isinstance(result, xr.Dataset)
            return publish(job.study, result, origin, self.of(self.behind(origin.inputs)))
        artifact = artifacts.save(self.root, origin, outputs)
        inputs.checkpoint.discard()
        return artifact

    def of(self, names: Iterable[str]) -> "Results":
        """The part that concerns these datasets and jobs, in order of name."""
        ordered = sorted(names)

        def among(entries: dict) -> dict:
            return {name: entries[name] for name in ordered if name in entries}

        kept = among(self.datasets), among(self.artifacts), among(self.stale), among(self.late)
        return Results(self.root, *kept)
