"""The task that the scheduler hands to an executor.

Its JSON form holds no secret, and is all that goes to another machine. That machine opens the
configuration for itself, and finds the ingest or job in it by name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, Field, InstanceOf

from tradewind.config import Config
from tradewind.engine.execution import Results
from tradewind.engine.job import Job, ReleaseJob
from tradewind.errors import TradewindError
from tradewind.progress import Report
from tradewind.sources import Pipelines
from tradewind.store.artifacts import Artifact, JobRecord
from tradewind.store.datasets import DatasetManifest
from tradewind.store.manifests import digest
from tradewind.store.releases import Release
from tradewind.store.root import Root
from tradewind_flows.scheduler.graph import build_graph
from tradewind_recipes import update
from tradewind_recipes.digests import code_digest, declaration_digest
from tradewind_recipes.recipe import Recipe

_KEY_MISMATCH = (
    "its container has other settings or another Tradewind than the update. "
    "Build both images from one version, deploy, and run again."
)
_EDITED = "its plug-in, or a file that this reads, changed during the update. Run again."


@dataclass(frozen=True)
class Work:
    """A task as this machine does it. It may hold secrets, so it is never stored or shown."""

    call: Callable[[Root, str, Report], Any]
    """Takes the store, the device and a function for the progress. It can usually be pickled."""
    urgency: float = 0
    """The rough seconds of the longest chain of steps that starts with it."""
    is_long: bool = False
    """Whether it deserves many threads."""
    uses_device: bool = False
    """Whether it is given the `device` setting. Other tasks leave the GPUs to those that are."""
    downloads: bool = False
    imports: tuple[str, ...] = ()
    """Slow modules that a new worker loads first, while the task can still go to another."""


def ingest_key(recipe: Recipe) -> str:
    """Return the key of an ingest's task: a hash of its settings and of a plug-in's code.

    Parameters
    ----------
    recipe
        The recipe of the dataset.
    """
    return digest([declaration_digest(recipe), code_digest(recipe)])


def prepare_ingests(
    surveys: list[update.Survey], keys: list[str], settings: Pipelines, root: Root, *_: object
) -> list:
    """Fetch and store a batch of datasets, and return the draft or the error of each.

    Parameters
    ----------
    surveys, keys
        What the update found of each dataset, and its `ingest_key` there.
    settings
        How to run the pipeline.
    root
        The store.
    *_
        The other arguments of `Work.call`.
    """
    if [ingest_key(survey.recipe) for survey in surveys] != keys:
        raise TradewindError(_EDITED)
    if len(surveys) == 1:  # so that its error fails the task, which has the dataset's name
        return [update.prepare(surveys[0], root, settings)]
    return update.prepare_all(surveys, root, settings)


class TaskSpec(BaseModel):
    """One ingest or job, with exactly the inputs that it reads."""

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
    configuration: dict = {}
    """For a release, what its manifest records of the configuration."""
    work: InstanceOf[Work] | None = Field(None, exclude=True, repr=False)
    """Set if it is for an executor on this machine."""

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
        results = self._results(root)
        try:
            job = {str(job.name): job for job in graph.jobs}[self.name].without(self.stopped)
            origin = results.origin(job)
        except KeyError:
            raise TradewindError(" ".join(graph.broken.values()) or _KEY_MISMATCH) from None
        if origin.key != self.key:
            raise TradewindError(_KEY_MISMATCH)
        if not results.finished(job, origin):
            results.execute(job, origin, device, report, config.kernels)

    def execute(
        self, job: Job, kernels: bool, root: Root, device: str, report: Report
    ) -> Artifact | Release:
        """Run the job on this machine, and return its result.

        Parameters
        ----------
        job
            The job that this task describes.
        kernels
            False runs the networks in plain torch.
        root, device, report
            As for `run`.
        """
        results = self._results(root)
        # A worker imports a plug-in later than the update did, and may find other code.
        if (origin := results.origin(job)).key != self.key:
            raise TradewindError(_EDITED)
        return results.execute(job, origin, device, report, kernels)

    def _results(self, root: Root) -> Results:
        return Results(
            root, self.datasets, self.artifacts, self.stale, self.late, self.configuration
        )
