"""What an update tells a container through the store, so that only an address passes Prefect."""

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

_DIFFERENT = (
    "its container has other settings or another Tradewind than the update. "
    "Build both images from one version, deploy, and run again."
)


def ingest_key(recipe: Recipe) -> str:
    """The key of an ingest's order: a hash of its settings and of a plug-in's code."""
    return digest([declaration_digest(recipe), code_digest(recipe)])


class TaskSpec(BaseModel):
    """One ingest or job, and exactly which inputs it reads. It holds no address and no secret."""

    name: str
    key: str
    """The container must arrive at the same one from its own configuration."""
    recall: bool = True
    """Whether the CMIP6 runs as last chosen will do, without asking the archives again."""
    stopped: dict[str, str] = {}
    datasets: dict[str, DatasetManifest] = {}
    artifacts: dict[str, Artifact] = {}
    stale: dict[str, str] = {}
    late: dict[str, str] = {}

    @classmethod
    def of(cls, ledger: Results, job: Job, origin: JobRecord, stopped: dict[str, str]) -> Self:
        """Only a release, for its provenance, needs more than its own inputs."""
        names = ledger.behind(origin.inputs) if isinstance(job, ReleaseJob) else origin.inputs
        part = ledger.of(names)
        return cls(
            name=origin.job,
            key=origin.key,
            stopped=stopped,
            datasets=part.datasets,
            artifacts=part.artifacts,
            stale=part.stale,
            late=part.late,
        )

    def carry_out(self, config: Config, root: Root, device: str, report: Report) -> None:
        """Do the work, unless an earlier attempt has."""
        graph = build_graph(config, root, self.recall)
        if ingest := graph.ingests.get(self.name):
            found = update.survey(ingest, root)
            if ingest_key(found.recipe) != self.key:
                raise TradewindError(_DIFFERENT)
            if found.reason:
                update.ingest(found, root, config.ingest)
            return
        ledger = Results(root, self.datasets, self.artifacts, self.stale, self.late)
        try:
            job = {job.name: job for job in graph.jobs}[self.name].without(self.stopped)
            origin = ledger.origin(job)
        except KeyError:
            raise TradewindError(" ".join(graph.broken.values()) or _DIFFERENT) from None
        if origin.key != self.key:
            raise TradewindError(_DIFFERENT)
        if not ledger.finished(job, origin):
            ledger.execute(job, origin, device, report)
