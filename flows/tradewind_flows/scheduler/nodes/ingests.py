"""Keeping one dataset current, or else going on with its last good data."""

from contextlib import suppress

from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.phrases import some
from tradewind.progress import Report
from tradewind.redaction import redact
from tradewind.sources import Ingest
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest
from tradewind_flows.scheduler.nodes import Node, RunContext
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec, ingest_key
from tradewind_recipes import dates, lateness, update
from tradewind_recipes.digests import made_by
from tradewind_recipes.registry import recipe_for


class IngestNode(Node):
    def __init__(self, course: RunContext, ingest: Ingest) -> None:
        super().__init__(course, Step(ingest.name, "ingest", "todo"))
        self._ingest, self._channel = ingest, datasets.channel(self.root, ingest.name)

    @property
    def queue(self) -> str:
        """The parts of a source share downloads. CMIP6 runs do not."""
        return self.step.name if self._ingest.located else self.step.name.partition("/")[0]

    def look(self) -> Step:
        found = self._found = update.survey(self._ingest, self.root)
        if found.stored and not found.reason:
            self._use(found.stored)
            if self.course.acting and not self._channel.points_to(found.stored):
                self._channel.repair()
            return self.becomes("current")
        wanted = not self.course.acting and self.step.name in self.course.coverage.read
        if wanted and (expected := dates.expected(found)):
            self.course.expected[self.step.name] = expected
        size = 0 if self.course.acting else found.download_bytes
        return self.becomes("todo", str(found.reason), seconds=2, download_bytes=size)

    def needs(self) -> Resources | None:
        large = self._found.is_large(self.root, self.course.config.ingest.large_mb * 1e6)
        return Resources(memory_gb=8, hours=24) if large else None

    def run(self, report: Report) -> DatasetManifest | None:
        return update.prepare(self._found, self.root, self.course.config.ingest)

    def conclude(self, result: DatasetManifest | None) -> DatasetManifest:
        return update.commit(self._found, self.root, result)

    def order(self) -> TaskSpec:
        public = all(
            redact(url) == url for f in self._ingest.located for url in (f.url, *f.mirrors)
        )
        return TaskSpec(name=self.step.name, key=ingest_key(self._found.recipe), recall=public)

    def collect(self) -> DatasetManifest:
        if not (dataset := self._last_good()):
            raise TradewindError("its container stored nothing. Check that it reaches this root.")
        return dataset

    def finish(self, result: DatasetManifest) -> Step:
        self._use(result)
        if result != self._found.stored and (revised := result.revised):
            return self.becomes("done", f"revised {some(revised, 6)}")
        return self.becomes("done", self.step.reason)

    def fail(self, reason: str) -> Step:
        with suppress(Exception):  # the first fault is the one to report
            if dataset := self._last_good():
                age = f"end in {dataset.last[:7]} and were ingested on {dataset.created:%Y-%m-%d}"
                self.ledger.datasets[dataset.name] = dataset
                self.ledger.late[dataset.name] = (
                    f"{dataset.name} could not be updated. Its last good data {age}."
                )
                reason += f" Its last good data stay in use. They {age}."
        return super().fail(reason)

    def _last_good(self) -> DatasetManifest | None:
        """Data ingested under other settings, or by other code, do not count."""
        dataset = self._channel.latest()
        return dataset if dataset and made_by(dataset, recipe_for(self._ingest)) else None

    def _use(self, dataset: DatasetManifest) -> None:
        self.ledger.datasets[dataset.name] = dataset
        if late := lateness.describe(self._found.recipe, dataset):
            self.ledger.late[dataset.name] = f"{dataset.name} is late: {late}."
