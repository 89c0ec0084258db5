"""The task that an update hands to a container.

It travels through the store, so that Prefect sees only its path.
"""

from typing import Self

from pydantic import BaseModel

from tradewind.config import Config
from tradewind.engine.execution import Results
from tradewind.engine.job import Job, ReleaseJob
from tradewind.errors import TradewindError
from tradewind.progress import Report
from tradewind.store.artifacts import Artifact, JobRecord
from tradewind.store.datasets import DatasetManifest
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind_flows.scheduler.graph import build_graph
from tradewind_recipes import update
from tradewind_recipes.digests import code_digest, declaration_digest
from tradewind_recipes.recipe import Recipe

_KEY_MISMATCH = (
    "its container has other settings or another Tradewind than the update. "
    "Build both images from one version, deploy, and run again."
)


def ingest_key(recipe: Recipe) -> str:
    """Return the key of an ingest's task: a hash of its settings and of a plug-in's code.

    Parameters
    ----------
    recipe
        The recipe of the dataset.
    """
    return digest([declaration_digest(recipe), code_digest(recipe)])


class TaskSpec(BaseModel):
    """One ingest or job, with exactly the inputs that it reads. It holds no secret."""

    name: str
    key: str
    """The container must compute the same key from its own configuration."""
    recall: bool = True
    """Whether the stored choice of CMIP6 runs will do, without searching the archives again."""
    stopped: dict[str, str] = {}
    """The optional inputs that failed, each with the reason."""
    datasets: dict[str, DatasetManifest] = {}
    artifacts: dict[str, Artifact] = {}
    stale: dict[str, str] = {}
    late: dict[str, str] = {}

    @classmethod
    def of(cls, results: Results, job: Job, origin: JobRecord, stopped: dict[str, str]) -> Self:
        """Describe a job's task.

        Parameters
        ----------
        results
            All that the update has so far.
        job, origin
            The job and its key.
        stopped
            The optional inputs that failed, each with the reason.
        """
        # Only a release needs more than its direct inputs, for its provenance.
        names = results.upstream_of(origin.inputs) if isinstance(job, ReleaseJob) else origin.inputs
        inputs = results.subset(names)
        return cls(
            name=origin.job,
            key=origin.key,
            stopped=stopped,
            datasets=inputs.datasets,
            artifacts=inputs.artifacts,
            stale=inputs.stale,
            late=inputs.late,
        )

    def run(self, config: Config, root: Root, device: str, report: Report) -> None:
        """Do the work. This is idempotent: it does nothing if an earlier attempt has finished.

        Parameters
        ----------
        config, root
            The deployed configuration and its store.
        device
            "cpu" or "cuda".
        report
            Takes the progress.
        """
        graph = build_graph(config, root, self.recall)
        if ingest := graph.ingests.get(self.name):
            survey = update.survey(ingest, root)
            if ingest_key(survey.recipe) != self.key:
                raise TradewindError(_KEY_MISMATCH)
            if survey.reason:
                update.ingest(survey, root, config.ingest)
            return
        results = Results(root, self.datasets, self.artifacts, self.stale, self.late)
        try:
            job = {str(job.name): job for job in graph.jobs}[self.name].without(self.stopped)
            origin = results.origin(job)
        except KeyError:
            raise TradewindError(" ".join(graph.broken.values()) or _KEY_MISMATCH) from None
        if origin.key != self.key:
            raise TradewindError(_KEY_MISMATCH)
        if not results.finished(job, origin):
            results.execute(job, origin, device, report, config.kernels)
