"""The small jobs that the runs read: the linear model's fit, climatologies and a user's mask."""

from functools import partial

import numpy as np
import xarray as xr
from safetensors.numpy import load, save

from tradewind.climate.calendars import climatology, monthly
from tradewind.climate.grids import Grid
from tradewind.climate.record import concatenate
from tradewind.climate.regions import nino34
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources, Start
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.forcing import regular
from tradewind.pacemaker.jobs import heights
from tradewind.pacemaker.linear.fitting import fit
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.masks import FileMask
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs
from tradewind.store.manifests import digest


class Fit(Job):
    """Fits the linear emulator to SST and Z500. Its output `emulator` holds the parameters."""

    name_format = "pacemaker/fit"
    version = 4
    sst: str
    height: str
    emulator: LinearSettings

    def reads(self) -> list[Read]:
        fit = self.emulator.fit
        return [
            Read(name, fit, fit, "`pacemaker.emulator.fit`") for name in (self.sst, self.height)
        ]

    def start(self) -> Start:
        return "by hand"

    def resources(self) -> Resources | None:
        return Resources(memory_gb=8) if self.emulator.daily else None

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            sst = monthly(inputs.field(self.sst))
            nino34(sst)  # raises unless this is SST that covers the tropical Pacific
        if not self.emulator.daily:
            height = heights.months_of(inputs, self.height)
            return {"emulator": fit(sst, height, self.emulator).to_bytes()}
        if inputs.periods[self.height][0].frequency in ("mon", "yr"):
            raise TradewindError(
                f"{self.height}: holds no daily height. Use a daily one, or unset `emulator.daily`."
            )
        days = heights.in_parts(partial(heights.days_of, inputs, self.height), self.emulator.fit)
        height = concatenate([monthly(part) for part in days.fields()]).rename(self.height)
        return {"emulator": fit(sst, height, self.emulator, days.fields).to_bytes()}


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
