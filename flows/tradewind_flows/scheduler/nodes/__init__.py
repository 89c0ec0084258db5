"""What a walk does at one dataset or one job of the graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tradewind.climate.calendars import Dates
from tradewind.config import Config
from tradewind.engine.coverage import Coverage
from tradewind.engine.execution import Results
from tradewind.engine.job import Job, Resources, Start
from tradewind.progress import Report
from tradewind.store.study import Release
from tradewind_flows.scheduler.steps import State, Step
from tradewind_flows.scheduler.tasks import TaskSpec


@dataclass(frozen=True)
class RunContext:
    """What the visits of one walk share."""

    config: Config
    ledger: Results
    may_start: Start
    acting: bool
    """False if the walk only looks."""
    jobs: list[Job]
    steps: dict[str, Step] = field(default_factory=dict)
    lineages: dict[str, str] = field(default_factory=dict)
    expected: dict[str, Dates] = field(default_factory=dict)
    """When it only looks, the most that each dataset can hold that has yet to be ingested."""
    releases: dict[str, Release] = field(default_factory=dict)
    """Each study's release that is this configuration's result."""

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.jobs, self._dates)

    def _dates(self, name: str) -> Dates | None:
        dataset = self.ledger.datasets.get(name)
        return dataset.dates if dataset else self.expected.get(name)


class Node(ABC):
    """`look` comes first. Work that is to do is then `run` here, or ordered and collected.

    `look` runs beside other visits, in a thread, so in an update it must open no NetCDF file.
    """

    def __init__(self, course: RunContext, step: Step) -> None:
        self.course, self.step = course, step
        self.ledger, self.root = course.ledger, course.ledger.root

    @property
    def queue(self) -> str:
        """The visits of one queue work one after another."""
        return self.step.name

    def waits_for(self) -> set[str]:
        """The steps that must have ended before it looks."""
        return set()

    @abstractmethod
    def look(self) -> Step: ...

    @abstractmethod
    def needs(self) -> Resources | None:
        """None if the work is too light for a container."""

    @abstractmethod
    def run(self, report: Report) -> Any: ...

    def conclude(self, result: Any) -> Any:
        """What is left after `run` that only waits on the store. It runs in a thread too."""
        return result

    @abstractmethod
    def order(self) -> TaskSpec: ...

    @abstractmethod
    def collect(self) -> Any:
        """What a container has left in the store, as `conclude` would have returned it."""

    @abstractmethod
    def finish(self, result: Any) -> Step: ...

    def fail(self, reason: str) -> Step:
        return self.becomes("failed", reason)

    def becomes(self, state: State, reason: str = "", **size: Any) -> Step:
        return replace(self.step, state=state, reason=reason, **size)
