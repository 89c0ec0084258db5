"""How diagnostics read an experiment's runs."""

import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.engine.job import Inputs
from tradewind.pacemaker.settings import Experiment, PacemakerSettings
from tradewind.settings import Period, Settings
from tradewind.store import runs


class Ensemble(Settings):
    """One experiment. To read a member, a job names that member's `job` in its `after`."""

    name: Experiment
    years: Period
    daily: bool
    """Whether it has daily Z500."""
    batches: tuple[Period, ...]
    """The first and last member of each job."""

    @property
    def members(self) -> range:
        return range(1, self.batches[-1][1] + 1)

    def job(self, member: int) -> str:
        (batch,) = (batch for batch in self.batches if batch[0] <= member <= batch[1])
        return job_name(self.name, batch)

    def monthly(
        self, inputs: Inputs, member: int, variable: str, years: Years | None = None
    ) -> xr.DataArray:
        """A canonical field: `sst` in degC, `z500` in m, or another that was kept."""
        return self._load(inputs, member, f"{variable}-monthly", years or self.years)

    def daily_z500(self, inputs: Inputs, member: int, years: Years) -> xr.DataArray:
        """A canonical field in m, on the Gregorian calendar."""
        return self._load(inputs, member, "z500-daily", years)

    def mask(self, inputs: Inputs, member: int = 1) -> xr.DataArray:
        """Where SST was nudged, from 0 to 1, on the grid of its SST. A free run has none."""
        return inputs.dataset(self.job(member), "mask")["mask"]

    def provenance(self, inputs: Inputs, member: int = 1) -> dict[str, str]:
        """`emulator` names the model. `stand_in`, if present, says why it is not the real one."""
        return self._index(inputs, member).provenance

    def _load(self, inputs: Inputs, member: int, series: str, years: Years) -> xr.DataArray:
        return runs.load(inputs.root, self._index(inputs, member), series, member, years)

    def _index(self, inputs: Inputs, member: int) -> runs.Index:
        return runs.Index.model_validate_json(inputs.file(self.job(member), "index"))


def job_name(experiment: str, batch: tuple[int, int]) -> str:
    return f"pacemaker/run/{experiment}/{batch[0]}-{batch[1]}"


def ensembles(settings: PacemakerSettings) -> list[Ensemble]:
    members, size = settings.members, settings.members_per_job
    batches = tuple((n, min(n + size - 1, members)) for n in range(1, members + 1, size))
    daily = settings.kept["z500"] == "daily"
    return [
        Ensemble(name=name, years=settings.years(name)[1], daily=daily, batches=batches)
        for name in settings.chosen
    ]
