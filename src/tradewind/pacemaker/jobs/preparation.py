"""The small jobs that the runs read: an emulator's fit, climatologies and a user's mask."""

from functools import cache, partial

import numpy as np
import xarray as xr
from pydantic import Field
from safetensors.numpy import load, save

from tradewind.climate.calendars import Years, climatology, monthly
from tradewind.climate.grids import Grid
from tradewind.climate.regions import nino34
from tradewind.diagnostics.blocking.days import Days
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources, Start
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.checking.trial import place_of
from tradewind.pacemaker.emulator import Training
from tradewind.pacemaker.forcing import regular
from tradewind.pacemaker.jobs import heights
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.masks import FileMask
from tradewind.pacemaker.settings import AnyEmulator
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs
from tradewind.store.manifests import digest


class Fit(Job):
    """Fits an emulator to the observations. Its output `emulator` holds the parameters."""

    name_format = "pacemaker/fit"
    version = 4
    sst: str
    height: str
    emulator: AnyEmulator
    plugin: dict[str, str] = Field({}, exclude=True)
    """Hashes of a plug-in emulator's code and files."""

    def reads(self) -> list[Read]:
        years, purpose = self.years, "the emulator's `training_years`"
        if isinstance(self.emulator, LinearSettings):
            purpose = "`pacemaker.emulator.fit`"
        names = dict.fromkeys([self.sst, self.height, *self.emulator.traits().forcings.values()])
        own = [name for name in self.emulator.datasets([]) if name not in names]
        return [Read(name, years, years, purpose) for name in names] + [
            Read(name, part_years=True) for name in own
        ]

    def external_inputs(self) -> dict[str, str]:
        return self.plugin

    def start(self) -> Start:
        return "by hand" if isinstance(self.emulator, LinearSettings) else "on request"

    def resources(self) -> Resources | None:
        if isinstance(self.emulator, LinearSettings):
            return Resources(memory_gb=8) if self.emulator.daily else None
        cost = self.emulator.cost(1)
        return Resources(cost.gpu, cost.memory_gb, hours=24)

    def run(self, inputs: Inputs) -> Outputs:
        parameters = self.emulator.fit_parameters(self.training(inputs))
        if not isinstance(parameters, bytes):
            raise TradewindError(
                f"{place_of(self.emulator.fit_parameters)}: `fit_parameters` returned a "
                f"{type(parameters).__name__}. Return bytes, as `safetensors.numpy.save` does."
            )
        return {"emulator": parameters}

    @property
    def years(self) -> Years:
        """The first and last year that the emulator is fitted to."""
        if not (years := self.emulator.traits().training_years):
            raise TradewindError(
                f"{place_of(self.emulator.fit_parameters)}: an emulator that is fitted needs "
                "years. Return `Traits(training_years=(FIRST, LAST))` from its `traits`."
            )
        return years[0], years[1]

    def training(self, inputs: Inputs) -> Training:
        """Return the observations of the training years.

        Parameters
        ----------
        inputs
            The inputs of a job that reads at least those years of `sst` and `height`.
        """

        def sst() -> xr.DataArray:
            with about(self.sst):
                months = monthly(inputs.field(self.sst, years=self.years))
                nino34(months)  # raises unless this is SST that covers the tropical Pacific
            return months

        @cache
        def days() -> Days:
            if inputs.periods[self.height][0].frequency in ("mon", "yr"):
                raise TradewindError(
                    f"{self.height}: holds no daily height. Use a daily one, or fit the emulator "
                    "to monthly means: for the linear model, unset `emulator.daily`."
                )
            return heights.in_parts(partial(heights.days_of, inputs, self.height), self.years)

        height = partial(heights.months_of, inputs, self.height)
        return Training(sst, height, lambda: days().fields(), inputs.steps, inputs.device)


class Climatology(Job):
    """Averages the SST of each calendar month, over some years of one or more datasets.

    Its output `climatology` has `sst` in degC, by (month, lat, lon) on a regular grid.
    """

    name_format = "pacemaker/climatology/{label}"
    label: str
    """`observed` for the forcing, or `other` for the model that `climatology` names."""
    datasets: tuple[str, ...]
    years: Period
    absolute: bool
    """Whether the datasets must hold absolute SST, so that anomalies are an error."""

    def reads(self) -> list[Read]:
        setting = "baseline" if self.label == "observed" else "climatology_years"
        return [
            Read(name, self.years, self.years, f"`pacemaker.{setting}`") for name in self.datasets
        ]

    def start(self) -> Start:
        return "by hand"

    def run(self, inputs: Inputs) -> Outputs:
        (first, last), sums = self.years, dict[Grid, np.ndarray]()
        for name in self.datasets:
            # A decade at a time, so that a long record is never in memory at once.
            for year in range(first, last + 1, 10):
                decade = inputs.field(name, years=(year, min(year + 9, last)))
                with about(name):
                    sst = monthly(decade)
                    # Nino3.4 is near 27 degC, and its anomalies are near 0.
                    if nino34(sst).mean() < 15 and self.absolute:
                        raise TradewindError("holds anomalies. Give absolute SST.")
                grid = Grid.of(sst)
                sums[grid] = sums.get(grid, 0) + climatology(sst) * (sst.time.size // 12)
        if len(sums) > 1:
            raise TradewindError(f"{', '.join(self.datasets)} differ in their grids. Regrid them.")
        mean = (sums[grid] / (len(self.datasets) * (last + 1 - first))).astype(np.float32)
        months = xr.DataArray(mean, grid.coords, ("month", *grid.dims), "sst", {"units": "degC"})
        return {"climatology": regular(months).to_dataset()}


class OwnClimatology(Job):
    """Averages the free run's SST climatology over all its members, on the emulator's cells."""

    name_format = "pacemaker/climatology/own"
    batches: dict[JobRef, int]
    """The free run's jobs, and how many members each has."""

    def dependencies(self) -> list[JobRef]:
        return list(self.batches)

    def run(self, inputs: Inputs) -> Outputs:
        each = [load(inputs.file(job, "climatology"))["sst"] for job in self.batches]
        mean = np.average(each, axis=0, weights=list(self.batches.values()))
        return {"climatology": save({"sst": np.ascontiguousarray(mean)})}


class StoreMask(Job):
    """Copies a user's mask into the store, where every job can reach it."""

    name_format = "pacemaker/mask"
    mask: FileMask
    content: str
    """A hash of the grid and the weights, so that an edit of the file changes the key."""

    @classmethod
    def of(cls, mask: FileMask) -> "StoreMask":
        """Read a mask file, and return the job that stores its present content.

        Parameters
        ----------
        mask
            The file and its variable.
        """
        weights = mask.read()
        content = digest([Grid.of(weights).digest, digest(weights.values.tobytes())])
        return cls(mask=mask, content=content)

    def run(self, inputs: Inputs) -> Outputs:
        return {"mask": self.mask.read().to_dataset()}
