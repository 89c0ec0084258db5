"""The small jobs that the runs read: the linear model's fit, climatologies and a user's mask."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import xarray as xr
from safetensors.numpy import load, save

from tradewind.climate.calendars import Years, climatology, monthly
from tradewind.climate.grids import Grid
from tradewind.climate.record import concatenate
from tradewind.climate.regions import nino34
from tradewind.engine.job import Inputs, Job, Read, Resources, Start
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.forcing import regular
from tradewind.pacemaker.jobs import heights
from tradewind.pacemaker.linear.fitting import fit
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.masks import FileMask
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs
from tradewind.store.manifests import digest

FIT, OWN_CLIMATOLOGY, MASK = "pacemaker/fit", "pacemaker/climatology/own", "pacemaker/mask"


def some_years(inputs: Inputs, name: str, years: Years) -> xr.DataArray:
    """Monthly means of a part of a dataset's declared period."""
    field = replace(inputs, periods={name: (inputs.periods[name][0], years)}).field(name)
    with about(name):
        return monthly(field)


class Fit(Job):
    version: ClassVar[int] = 4
    sst: str
    height: str
    emulator: LinearSettings

    @property
    def name(self) -> str:
        return FIT

    def reads(self) -> list[Read]:
        fit = self.emulator.fit
        return [
            Read(name, fit, fit, "`pacemaker.emulator.fit`") for name in (self.sst, self.height)
        ]

    def start(self) -> Start:
        return "by hand"

    def needs(self) -> Resources | None:
        return Resources(memory_gb=8) if self.emulator.daily else None

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.sst):
            sst = monthly(inputs.field(self.sst))
            nino34(sst)  # refuses what is no SST of the tropical Pacific
        if not self.emulator.daily:
            height = heights.months_of(inputs, self.height)
            return {"emulator": fit(sst, height, self.emulator).to_bytes()}
        if inputs.periods[self.height][0].frequency in ("mon", "yr"):
            raise TradewindError(
                f"{self.height}: holds no daily height. Give some, or unset `emulator.daily`."
            )
        days = heights.in_parts(partial(heights.days_of, inputs, self.height), self.emulator.fit)
        height = concatenate([monthly(part) for part in days.fields()]).rename(self.height)
        return {"emulator": fit(sst, height, self.emulator, days.fields).to_bytes()}


class Climatology(Job):
    """The mean SST of each calendar month, over some years of one or more datasets."""

    label: str
    datasets: tuple[str, ...]
    years: Period
    absolute: bool
    """Whether to refuse anomalies."""

    @property
    def name(self) -> str:
        return f"pacemaker/climatology/{self.label}"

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
            for year in range(first, last + 1, 10):
                sst = some_years(inputs, name, (year, min(year + 9, last)))
                with about(name):
                    if nino34(sst).mean() < 15 and self.absolute:
                        raise TradewindError("holds anomalies. Give absolute SST.")
                grid = Grid.of(sst)
                sums[grid] = sums.get(grid, 0) + climatology(sst) * (sst.time.size // 12)
        if len(sums) > 1:
            raise TradewindError(f"{', '.join(self.datasets)} differ in their grids. Give one.")
        mean = (sums[grid] / (len(self.datasets) * (last + 1 - first))).astype(np.float32)
        months = xr.DataArray(mean, grid.coords, ("month", *grid.dims), "sst", {"units": "degC"})
        return {"climatology": regular(months).to_dataset()}


class OwnClimatology(Job):
    """The free run's SST climatology on the emulator's cells, over all its members."""

    batches: dict[str, int]
    """The free run's jobs, and how many members each has."""

    @property
    def name(self) -> str:
        return OWN_CLIMATOLOGY

    def after(self) -> list[str]:
        return list(self.batches)

    def run(self, inputs: Inputs) -> Outputs:
        each = [load(inputs.file(job, "climatology"))["sst"] for job in self.batches]
        mean = np.average(each, axis=0, weights=list(self.batches.values()))
        return {"climatology": save({"sst": np.ascontiguousarray(mean)})}


class StoreMask(Job):
    """Copies a user's mask into the store, where every job can reach it."""

    mask: FileMask
    content: str

    @classmethod
    def of(cls, mask: FileMask) -> "StoreMask":
        weights = mask.read()
        content = digest([Grid.of(weights).digest, digest(weights.values.tobytes())])
        return cls(mask=mask, content=content)

    @property
    def name(self) -> str:
        return MASK

    def run(self, inputs: Inputs) -> Outputs:
        return {"mask": self.mask.read().to_dataset()}
