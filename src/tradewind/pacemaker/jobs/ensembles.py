"""Reading the stored runs of an experiment."""

import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.engine.job import Inputs, JobRef
from tradewind.pacemaker.jobs.experiments import Simulate
from tradewind.pacemaker.settings import Experiment, PacemakerSettings
from tradewind.settings import Period, Settings
from tradewind.store import runs


class Ensemble(Settings):
    """The members of one experiment. A job that reads one must depend on that member's `job`."""

    name: Experiment
    years: Period
    """The years that are stored."""
    daily: bool
    """Whether it has daily Z500."""
    batches: tuple[Period, ...]
    """The first and last member of each job."""

    @property
    def members(self) -> range:
        """The members' numbers, counted from 1."""
        return range(1, self.batches[-1][1] + 1)

    def job(self, member: int) -> JobRef:
        """Return the job that runs a member.

        Parameters
        ----------
        member
            The member's number, counted from 1.
        """
        (batch,) = (batch for batch in self.batches if batch[0] <= member <= batch[1])
        return Simulate.ref(experiment=self.name, members=batch)

    def monthly(
        self, inputs: Inputs, member: int, variable: str, years: Years | None = None
    ) -> xr.DataArray:
        """Load a member's monthly means, by (time, lat, lon).

        Parameters
        ----------
        inputs
            The inputs of a job that depends on the member's `job`.
        member
            The member's number, counted from 1.
        variable
            `sst` in degC, `z500` in m, or another variable that was stored.
        years
            The first and last year. By default all that are stored.
        """
        return self._load(inputs, member, f"{variable}-monthly", years or self.years)

    def daily_z500(self, inputs: Inputs, member: int, years: Years) -> xr.DataArray:
        """Load a member's daily Z500 in m, by (time, lat, lon) on the Gregorian calendar.

        Parameters
        ----------
        inputs
            The inputs of a job that depends on the member's `job`.
        member
            The member's number, counted from 1.
        years
            The first and last year.
        """
        return self._load(inputs, member, "z500-daily", years)

    def mask(self, inputs: Inputs) -> xr.DataArray:
        """Load the nudging weights, from 0 to 1 on the grid of the SST. A free run has none.

        Parameters
        ----------
        inputs
            The inputs of a job that depends on the first member's `job`.
        """
        return inputs.dataset(self.job(1), "mask")["mask"]

    def provenance(self, inputs: Inputs) -> dict[str, str]:
        """Return the emulator's attributes, as `Emulator.provenance` describes them.

        Parameters
        ----------
        inputs
            The inputs of a job that depends on the first member's `job`.
        """
        return self._index(inputs, 1).provenance

    def _load(self, inputs: Inputs, member: int, series: str, years: Years) -> xr.DataArray:
        return runs.load(inputs.root, self._index(inputs, member), series, member, years)

    def _index(self, inputs: Inputs, member: int) -> runs.Index:
        return runs.Index.model_validate_json(inputs.file(self.job(member), "index"))


def ensembles(settings: PacemakerSettings) -> list[Ensemble]:
    """Return the ensemble of each experiment that is run, with the free run first.

    Parameters
    ----------
    settings
        The `pacemaker` section.
    """
    members, size = settings.members, settings.members_per_job
    batches = tuple((n, min(n + size - 1, members)) for n in range(1, members + 1, size))
    daily = settings.kept["z500"] == "daily"
    return [
        Ensemble(name=name, years=settings.years(name)[1], daily=daily, batches=batches)
        for name in settings.chosen
    ]
