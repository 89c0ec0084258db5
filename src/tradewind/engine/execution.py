"""Computing a job's content key, finding its stored result, and running it if there is none."""

import xarray as xr

from tradewind.engine import environment
from tradewind.engine.job import Inputs, Job, ReleaseJob, Resources
from tradewind.engine.publishing import Provenance, publish
from tradewind.learning.kernels import use_kernels
from tradewind.phrases import some
from tradewind.progress import Report
from tradewind.store import artifacts, releases
from tradewind.store.artifacts import Artifact, Checkpoint, JobRecord
from tradewind.store.manifests import digest
from tradewind.store.release_manifest import CREDITS
from tradewind.store.releases import Release


class Results(Provenance):
    """The datasets and artifacts that one update has found or made so far, and runs jobs on."""

    def origin(self, job: Job) -> JobRecord:
        """Return a job's key, and what went into it.

        The key is a hash of the job's name, version and fields, and of the content of its inputs.

        Parameters
        ----------
        job
            One whose inputs are all among these results.
        """
        read = [(self.datasets[r.dataset], r) for r in job.reads()]
        upstream = [self.artifacts[name] for name in job.dependencies()]
        inputs = {d.name: d.content(r.period(d.dates)) for d, r in read}
        inputs |= {
            artifact.job: artifact.content() for artifact in upstream
        } | job.external_inputs()
        settings = job.model_dump(mode="json")
        keyed: list = [job.name, job.version, settings, inputs]
        if isinstance(job, ReleaseJob) and (stale := self.upstream_of(inputs) & self.stale.keys()):
            keyed.append(sorted(stale))  # a release is immutable, so a new caveat needs a new one
        return JobRecord(
            job=job.name,
            job_version=job.version,
            key=digest(keyed)[:32],
            settings=settings,
            inputs=inputs,
            synthetic=any(d.synthetic for d, _ in read) or any(a.synthetic for a in upstream),
        )

    def finished(self, job: Job, origin: JobRecord) -> Artifact | Release | None:
        """Return the stored result that is right for these inputs and settings, if there is one.

        Parameters
        ----------
        job, origin
            The job and its key.
        """
        if isinstance(job, ReleaseJob):
            release = releases.channel(self.root, job.study).finished(origin.key)
            return release if release and self._credits_hold(release) else None
        found = artifacts.find(self.root, job.name, origin.key)
        if found or job.start() == "always":
            return found
        # Too costly to repeat if only the key differs, as when a plug-in's file has a new address.
        return next((a for a in self.same_settings(origin) if not origin.changed_since(a)), None)

    def same_settings(self, origin: JobRecord) -> list[Artifact]:
        """Return a job's stored results with the same version and settings, newest first.

        Parameters
        ----------
        origin
            The job's record as it is now.
        """
        wanted = origin.job_version, origin.settings
        stored = artifacts.every(self.root, origin.job)
        same = (a for a in stored if (a.job_version, a.settings) == wanted)
        return sorted(same, key=lambda artifact: artifact.created, reverse=True)

    def difference(self, origin: JobRecord, last: JobRecord) -> str:
        """Say, for people, why a job must run again.

        Parameters
        ----------
        origin
            The job's record as it is now.
        last
            Its newest stored result.
        """
        if last.settings != origin.settings:
            return "its settings changed"
        if changed := origin.changed_since(last):
            return f"{some(changed, 4)} changed"
        if isinstance(last, Release) and last.key == origin.key:
            if self._credits_hold(last):
                return f"release {last.release} is damaged"
            return "a licence, a citation or a note on late data no longer holds"
        same_code = last.job_version == origin.job_version
        return "it must be made again" if same_code else "its code changed"

    def inputs(
        self, job: Job, origin: JobRecord, device: str = "cpu", report: Report = lambda *_: None
    ) -> Inputs:
        """Return what a job is handed when it runs.

        Parameters
        ----------
        job, origin, device, report
            As for `execute`.
        """
        checkpoint = Checkpoint(self.root, job.name, origin.key)
        read = {r.dataset: (d := self.datasets[r.dataset], r.period(d.dates)) for r in job.reads()}
        upstream = {name: self.artifacts[name] for name in job.dependencies()}
        return Inputs(self.root, read, upstream, checkpoint, report, device)

    def execute(
        self, job: Job, origin: JobRecord, device: str, report: Report, kernels: bool = True
    ) -> Artifact | Release:
        """Run a job, and store its outputs as an artifact or publish them as a release.

        Parameters
        ----------
        job, origin
            The job and its key.
        device
            Where networks run: "auto", "cpu" or "cuda".
        report
            Takes the progress.
        kernels
            False runs the networks in plain torch.
        """
        with use_kernels(kernels):
            outputs = job.run(inputs := self.inputs(job, origin, device, report))
        uses_gpu = device != "cpu" and (job.resources() or Resources()).gpu
        origin = origin.model_copy(update={"environment": environment.describe(uses_gpu)})
        if isinstance(job, ReleaseJob):
            result = outputs["result"]
            assert isinstance(result, xr.Dataset)
            return publish(job.study, result, origin, self.subset(self.upstream_of(origin.inputs)))
        artifact = artifacts.save(self.root, origin, outputs)
        inputs.checkpoint.discard()
        return artifact

    def _credits_hold(self, release: Release) -> bool:
        """Credits and notes on late data are not in the key, but must be true of a release."""
        names = release.provenance.get("datasets", {}).keys() & self.datasets.keys()
        now = {n: self.datasets[n].model_dump(include={*CREDITS, "last"}) for n in names}
        return release.describes(now, self.late)
