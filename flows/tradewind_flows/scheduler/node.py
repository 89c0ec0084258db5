"""What the scheduler needs of each ingest and job in the graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tradewind.climate.calendars import Dates
from tradewind.config import Config
from tradewind.engine.coverage import Coverage
from tradewind.engine.execution import Results
from tradewind.engine.job import Job, Resources, Start
from tradewind.store.release_manifest import Release
from tradewind_flows.scheduler.steps import State, Step
from tradewind_flows.scheduler.tasks import TaskSpec


@dataclass(frozen=True)
class RunContext:
    """The state that all nodes of one scheduler run share."""

    config: Config
    results: Results
    may_start: Start
    dry_run: bool
    """True for `plan`, which must not write to the store."""
    jobs: list[Job]
    steps: dict[str, Step] = field(default_factory=dict)
    """The steps that have ended, by name."""
    lineages: dict[str, str] = field(default_factory=dict)
    """For each checked job, a hash of its settings and of all settings upstream of it."""
    expected: dict[str, Dates] = field(default_factory=dict)
    """In a dry run, the widest dates that each dataset can have once it is ingested."""
    releases: dict[str, Release] = field(default_factory=dict)
    """Each study's release that is the result of this configuration."""

    @cached_property
    def coverage(self) -> Coverage:
        """The check that the datasets hold the years that the jobs need."""
        return Coverage(self.jobs, self._dates)

    def _dates(self, name: str) -> Dates | None:
        dataset = self.results.datasets.get(name)
        return dataset.dates if dataset else self.expected.get(name)


class Node(ABC):
    """One ingest or job, as the scheduler sees it.

    The scheduler calls `check` first. If that finds work to do, it hands a task to an executor. It
    then calls `commit` if that was on this machine, or else `collect`. Both paths end in `finish`.

    Parameters
    ----------
    context
        The state of this scheduler run.
    step
        The node's name, kind and dependencies. The scheduler replaces it with what `check` returns.
    """

    def __init__(self, context: RunContext, step: Step) -> None:
        self.context, self.step = context, step
        self.results, self.root = context.results, context.results.root

    @property
    def queue(self) -> str:
        """The name of its queue. Nodes of one queue go to containers one after another."""
        return self.step.name

    def seconds(self) -> float:
        """Estimate its time on two cores from its settings alone."""
        return 2

    def waits_for(self) -> set[str]:
        """Return the steps that must have ended before it is checked."""
        return set(self.step.depends_on)

    @abstractmethod
    def check(self) -> Step:
        """Find out whether it is current, and if not, why.

        It runs in a thread beside other checks. In an update it must therefore open no NetCDF
        file, because the NetCDF library is not thread-safe.
        """

    @abstractmethod
    def resources(self) -> Resources | None:
        """Return what its container needs, or None if the work is too light for a container."""

    def commit(self, result: Any) -> Any:
        """Make the result current in the store. This runs in a thread, beside other tasks.

        Parameters
        ----------
        result
            What its work returned.
        """
        return result

    @abstractmethod
    def task(self) -> TaskSpec:
        """Describe the work for another machine."""

    @abstractmethod
    def collect(self) -> Any:
        """Read what another machine has stored, as `commit` would have returned it, or None."""

    @abstractmethod
    def finish(self, result: Any) -> Step:
        """Make the result available to later jobs, and return the finished step.

        Parameters
        ----------
        result
            What `commit` or `collect` returned.
        """

    def fail(self, reason: str) -> Step:
        """Return the step as failed.

        Parameters
        ----------
        reason
            The error's message.
        """
        return self._step("failed", reason)

    def _step(self, state: State, reason: str = "", **fields: Any) -> Step:
        return self.step.model_copy(update={"state": state, "reason": reason, **fields})
