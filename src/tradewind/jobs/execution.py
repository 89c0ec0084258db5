"""Keying a job by content, finding its finished result, and running it if there is none."""

from dataclasses import dataclass, field

import xarray as xr

from tradewind.jobs.job import Inputs, Job, Publication
from tradewind.progress import Report
from tradewind.store import artifacts, releases
from tradewind.store.artifacts import Artifact, Checkpoint, Derived
from tradewind.store.datasets import Dataset
from tradewind.store.manifests import digest
from tradewind.store.releases import Release
from tradewind.store.root import Root


@dataclass
class Ledger:
    """The datasets and artifacts that one update has found or made so far."""

    root: Root
    datasets: dict[str, Dataset] = field(default_factory=dict)
    artifacts: dict[str, Artifact] = field(default_factory=dict)

    def origin(self, job: Job) -> Derived:
        """The job's key, and what went into it. All its inputs must be in the ledger."""
        read = [(self.datasets[r.dataset], r) for r in job.reads()]
        upstream = [self.artifacts[name] for name in job.after()]
        inputs = {d.name: d.content(r.years(d)) for d, r in read}
        inputs |= {artifact.job: artifact.content() for artifact in upstream}
        settings = job.model_dump(mode="json")
        return Derived(
            job=job.name,
            job_version=job.version,
            key=digest([job.name, job.version, settings, inputs])[:32],
            settings=settings,
            inputs=inputs,
            synthetic=any(d.synthetic for d, _ in read) or any(a.synthetic for a in upstream),
        )

    def finished(self, job: Job, origin: Derived) -> Artifact | Release | None:
        if not isinstance(job, Publication):
            return artifacts.find(self.root, job.name, origin.key)
        latest = releases.channel(self.root, job.study).latest()
        return latest if latest and latest.key == origin.key else None

    def reason(self, job: Job, origin: Derived) -> str:
        """How the job differs from the last time that it ran."""
        last: Derived | None
        if isinstance(job, Publication):
            last = releases.channel(self.root, job.study).latest()
        else:
            last = artifacts.newest(self.root, job.name)
        if last is None:
            return "new"
        if last.settings != origin.settings:
            return "its settings changed"
        changed = [name for name, h in origin.inputs.items() if last.inputs.get(name) != h]
        return f"{', '.join(changed)} changed" if changed else "its code changed"

    def execute(self, job: Job, origin: Derived, device: str, report: Report) -> Artifact | Release:
        checkpoint = Checkpoint(self.root, job.name, origin.key)
        read = {r.dataset: (d := self.datasets[r.dataset], r.years(d)) for r in job.reads()}
        upstream = {name: self.artifacts[name] for name in job.after()}
        outputs = job.run(Inputs(self.root, read, upstream, checkpoint, report, device))
        if isinstance(job, Publication):
            result, provenance = outputs["result"], self._provenance(origin)
            assert isinstance(result, xr.Dataset)
            result = result.assign_attrs(_credits(provenance["datasets"]))
            return releases.publish(self.root, job.study, result, origin, provenance)
        artifact = artifacts.save(self.root, origin, outputs)
        checkpoint.discard()
        return artifact

    def _provenance(self, origin: Derived) -> dict[str, dict]:
        found: dict[str, dict] = {"datasets": {}, "jobs": {}}
        pending = list(origin.inputs)
        while pending:
            name = pending.pop()
            if name in self.artifacts and name not in found["jobs"]:
                found["jobs"][name] = self.artifacts[name].model_dump(mode="json")
                pending += self.artifacts[name].inputs
            elif name in self.datasets:
                found["datasets"][name] = self.datasets[name].model_dump(
                    mode="json", exclude={"months": True, "files": {"__all__": {"fingerprint"}}}
                )
        return {kind: dict(sorted(entries.items())) for kind, entries in found.items()}


def _credits(datasets: dict[str, dict]) -> dict[str, str]:
    lines = {f"{d['recipe']}: {d['citation']} ({d['licence']})" for d in datasets.values()}
    return {"acknowledgement": "\n".join(sorted(lines))}
