"""Keeping one dataset current, or falling back on its last good data."""

from contextlib import suppress
from functools import partial
from typing import Self

from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.phrases import some
from tradewind.redaction import redact
from tradewind.sources import Ingest
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest
from tradewind.store.manifests import digest
from tradewind_flows.scheduler.node import Node, RunContext
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec, Work, ingest_key, prepare_ingests
from tradewind_recipes import audit, dates, update
from tradewind_recipes.digests import made_by
from tradewind_recipes.sources import recipe_for


class IngestNode(Node):
    """The node of one dataset.

    Parameters
    ----------
    context
        The state of this scheduler run.
    ingest
        The dataset and its source.
    """

    def __init__(self, context: RunContext, ingest: Ingest) -> None:
        super().__init__(context, Step(name=ingest.name, kind="ingest"))
        self._ingest, self._channel = ingest, datasets.channel(self.root, ingest.name)
        self._misread = False

    @property
    def queue(self) -> str:
        """The parts of one source share a queue, as they share downloads. CMIP6 runs do not."""
        return self.step.name if self._ingest.located else self.step.name.partition("/")[0]

    def check(self) -> Step:
        survey = self._survey = update.survey(self._ingest, self.root)
        self._misread, dry_run = survey.misread, self.context.dry_run
        # A plan expects that a dataset without visible faults will be confirmed as it is.
        if survey.stored and (not survey.reason or (dry_run and survey.only_confirming)):
            self._use(survey.stored)
            if not dry_run:
                audit.confirm(survey.stored, self.root)
            # An update that was killed after its commit may have left `latest.json` behind.
            if not dry_run and not self._channel.points_to(survey.stored):
                self._channel.repair()
            return self._step("current", "its files will be read again" if survey.reason else "")
        is_read = dry_run and self.step.name in self.context.coverage.read
        if is_read and (expected := dates.expected(survey)):
            self.context.expected[self.step.name] = expected
        size = survey.download_bytes if dry_run else 0  # it costs a request for each file
        is_new = survey.stored is None
        return self._step(
            "todo", str(survey.reason), seconds=self.seconds(), download_bytes=size, is_new=is_new
        )

    def resources(self) -> Resources | None:
        settings = self.context.config.ingest
        large = not settings.distributed and self._survey.is_large(
            self.root, settings.large_mb * 1e6
        )
        return Resources(memory_gb=8, hours=24) if large else None

    @classmethod
    def batches(cls, nodes: list[Self], processes: int) -> list[list[Self]]:
        """Group the datasets that should share a pipeline.

        Parameters
        ----------
        nodes
            At least one dataset that must be ingested on this machine.
        processes
            How many pipelines can run at once.
        """
        by_name, settings = {node.step.name: node for node in nodes}, nodes[0].context.config.ingest
        groups = update.batches([node._survey for node in nodes], settings, processes)
        return [[by_name[survey.recipe.ingest.name] for survey in group] for group in groups]

    @classmethod
    def local_task(cls, batch: list[Self], urgency: float) -> TaskSpec:
        """Describe the work of a batch for this machine. It returns what each is to `commit`.

        Parameters
        ----------
        batch
            One item of the result of `batches`.
        urgency
            As in `Work`.
        """
        surveys = [node._survey for node in batch]
        keys = [ingest_key(survey.recipe) for survey in surveys]
        call = partial(prepare_ingests, surveys, keys, batch[0].context.config.ingest)
        downloads = any("://" in url for survey in surveys for url in survey.files)
        name = batch[0].step.name + f" and {len(batch) - 1} more" * (len(batch) > 1)
        work = Work(call, urgency, downloads=downloads, imports=("tradewind_recipes.pipeline",))
        return TaskSpec(name=name, key=digest(keys), work=work)

    def commit(self, result: DatasetManifest | TradewindError | None) -> DatasetManifest:
        if isinstance(result, TradewindError):
            raise result
        return update.commit(self._survey, self.root, result)

    def task(self) -> TaskSpec:
        # The stored choice of CMIP6 runs has lost any login, so then the container searches again.
        urls = (url for file in self._ingest.located for url in (file.url, *file.mirrors))
        public = all(redact(url) == url for url in urls)
        return TaskSpec(name=self.step.name, key=ingest_key(self._survey.recipe), recall=public)

    def collect(self) -> DatasetManifest | None:
        # Data that were ingested under other settings, or by other code, do not count.
        dataset = self._channel.latest()
        if not dataset or not made_by(dataset, recipe_for(self._ingest)):
            return None
        # Nor do data that an earlier reader may have misread, and that could not be confirmed.
        return None if self._misread and audit.is_pending(dataset, self.root) else dataset

    def finish(self, result: DatasetManifest) -> Step:
        self._use(result)
        if result == self._survey.stored and self._survey.only_confirming:
            return self._step("current")
        if result != self._survey.stored and (revised := result.revised):
            return self._step("done", f"revised {some(revised, 6)}")
        return self._step("done", self.step.reason)

    def fail(self, reason: str) -> Step:
        with suppress(Exception):  # the first error is the one to report
            if dataset := self.collect():
                age = f"end in {dataset.last[:7]} and were ingested on {dataset.created:%Y-%m-%d}"
                self.results.datasets[dataset.name] = dataset
                self.results.late[dataset.name] = (
                    f"{dataset.name} could not be updated. Its last good data {age}."
                )
                reason += f" Its last good data stay in use. They {age}."
        return super().fail(reason)

    def _use(self, dataset: DatasetManifest) -> None:
        self.results.datasets[dataset.name] = dataset
        if late := dates.lateness(self._survey.recipe, dataset):
            self.results.late[dataset.name] = f"{dataset.name} is late: {late}."
