"""Checking that the datasets hold the years that a study needs, before any expensive job starts."""

from collections.abc import Callable, Iterable

from tradewind.climate.calendars import Dates
from tradewind.engine.job import Job, ReleaseJob
from tradewind.errors import TradewindError


class Coverage:
    """Which jobs each release cannot do without, and whether their datasets' dates suffice.

    Parameters
    ----------
    jobs
        The whole graph.
    dates
        Gives the most that a dataset can hold, by its name, or None if that is not known.
    """

    def __init__(self, jobs: Iterable[Job], dates: Callable[[str], Dates | None]) -> None:
        self._jobs, self._dates = {job.name: job for job in jobs}, dates
        self._release_of: dict[str, str] = {}
        self._required: dict[str, list[Job]] = {}
        for release in (job for job in self._jobs.values() if isinstance(job, ReleaseJob)):
            every = self._upstream(release, lambda job: job)
            self._release_of |= dict.fromkeys((job.name for job in every), release.name)
            self._required[release.name] = self._upstream(release, _without_optional_inputs)
        self._datasets = {
            release: {read.dataset for job in required for read in job.reads()}
            for release, required in self._required.items()
        }
        self.read = {read.dataset for job in self._jobs.values() for read in job.reads()}
        """The datasets that any job reads."""
        self._failing: dict[str, str | None] = {}

    def datasets(self, job: Job) -> set[str]:
        """Return the datasets whose dates decide whether a job's study can be published.

        Parameters
        ----------
        job
            Any job of the graph.
        """
        return self._datasets.get(self._release_of.get(job.name, ""), set())

    def check(self, job: Job) -> None:
        """Raise `TradewindError`, naming the setting, if a dataset lacks years that a job needs.

        Parameters
        ----------
        job
            Any job of the graph.
        """
        for read in job.reads():
            if dates := self._dates(read.dataset):
                read.period(dates)

    def failing(self, job: Job) -> str | None:
        """Name a job that must fail, and without which this job's study has no release.

        Call it only when all of `datasets(job)` have been checked or ingested.

        Parameters
        ----------
        job
            Any job of the graph.
        """
        if (release := self._release_of.get(job.name)) is None:
            return None
        if release not in self._failing:
            names = (other.name for other in self._required[release] if not self._passes(other))
            self._failing[release] = next(names, None)
        return self._failing[release]

    def _passes(self, job: Job) -> bool:
        try:
            self.check(job)
        except TradewindError:
            return False
        return True

    def _upstream(self, release: Job, view: Callable[[Job], Job]) -> list[Job]:
        """The release and the jobs before it, in the graph's order."""
        found, pending = set(), [release.name]
        while pending:
            if (name := pending.pop()) not in found and name in self._jobs:
                found.add(name)
                pending += view(self._jobs[name]).dependencies()
        return [job for name, job in self._jobs.items() if name in found]


def _without_optional_inputs(job: Job) -> Job:
    return job.without(dict.fromkeys(job.dependencies(), ""))
