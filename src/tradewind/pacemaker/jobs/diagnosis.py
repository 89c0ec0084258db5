"""The jobs that test each subject's response to ENSO, and the differences between two."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.bootstrap import interval
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.responses import difference, response
from tradewind.diagnostics.teleconnection.settings import OBSERVED, Statistics
from tradewind.diagnostics.teleconnection.spectrum import spectrum
from tradewind.diagnostics.teleconnection.variables import on_ocean, single_precision
from tradewind.diagnostics.teleconnection.winters import Winters, event_years
from tradewind.engine.job import Inputs, Job, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.winters import load
from tradewind.store.artifacts import Outputs


def _jobs_behind(*subjects: Case) -> list[str]:
    return list(dict.fromkeys(job for s in subjects for job in (s.winters_job, s.phases_job)))


class Diagnose(Job):
    """Outputs `response` and, unless it is the observations, their `difference` from it."""

    version: ClassVar[int] = 2
    subject: Case
    observed: Case
    statistics: Statistics

    @property
    def name(self) -> str:
        return f"pacemaker/diagnose/{self.subject.name}"

    def after(self) -> list[str]:
        return _jobs_behind(self.subject, self.observed)

    def needs(self) -> Resources | None:
        return None if self.subject.name == OBSERVED else Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        subject, height = self.subject, load(inputs, self.subject, "z500")
        parts, outputs = [response(height, "composite")], {}
        if subject.forced:
            parts[0]["composite"].attrs = event_years(height.events.phase[0])
        sst = load(inputs, subject, "sst") if subject.has_sst else None
        if sst:
            annual = inputs.dataset(subject.winters_job, "annual").sst
            ocean = response(sst, "sst_composite")
            parts.append(on_ocean(ocean.assign(sst_climatology=annual.mean("year", skipna=False))))
            indices = list(inputs.dataset(subject.winters_job, "nino34").nino34)
            parts.append(spectrum(indices, self.statistics.spectrum_years))
        if subject.name == OBSERVED:
            parts.append(interval(height, height.counts, self.statistics))
        else:
            observed = load(inputs, self.observed, "z500")
            with about(subject.name):
                parts.append(evaluate(height, observed, self.statistics))
            parts.append(self._event_table(inputs, height))
            outputs["difference"] = _difference(inputs, subject, self.observed, height, sst)
        return outputs | {"response": single_precision(xr.merge(parts, combine_attrs="override"))}

    def _event_table(self, inputs: Inputs, height: Winters) -> xr.Dataset:
        table = height.events.assign_coords(member=height.maps.member)
        if self.subject.has_sst and (own := inputs.dataset(self.subject.winters_job, "events")):
            table = table.assign(own_phase=own.phase, own_index=own["index"])
        return table.rename(member="run", winter="run_winter").drop_attrs()


class Subtract(Job):
    first: Case
    second: Case

    @property
    def name(self) -> str:
        return f"pacemaker/difference/{self.first.name}/{self.second.name}"

    def after(self) -> list[str]:
        return _jobs_behind(self.first, self.second)

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        height = load(inputs, self.first, "z500")
        sst = load(inputs, self.first, "sst") if self.first.has_sst else None
        return {"difference": _difference(inputs, self.first, self.second, height, sst)}


def _difference(
    inputs: Inputs, first: Case, second: Case, height: Winters, sst: Winters | None
) -> xr.Dataset:
    """`height` and `sst` are the first's. Climatologies take the years that both have, if any."""
    with about(f"{first.name} less {second.name}"):
        result = difference(height, load(inputs, second, "z500"), "difference")
        if sst and second.has_sst:
            ocean = difference(sst, load(inputs, second, "sst"), "sst_difference")
            annual = [inputs.dataset(s.winters_job, "annual").sst for s in (first, second)]
            if (shared := np.intersect1d(annual[0].year, annual[1].year)).size:
                annual = [maps.sel(year=shared) for maps in annual]
            ours, theirs = (maps.mean("year", skipna=False) for maps in annual)
            result = result.merge(on_ocean(ocean.assign(sst_bias=ours - theirs)), compat="equals")
    return single_precision(result)


def pairs(subjects: Sequence[Case], named: Sequence[tuple[str, str]]) -> list[Subtract]:
    """The paper's differences among the experiments that there are, and those that are named."""
    by_name = {subject.name: subject for subject in subjects}
    usual = [*product(("pacemaker", "pacemaker-other"), ["goga"]), ("pacemaker", "pacemaker-other")]
    usual += [("free", s.name) for s in subjects if s.kind == "free" and not s.ensemble]
    return [
        Subtract(first=by_name[first], second=by_name[second])
        for first, second in dict.fromkeys([*usual, *named])
        if first in by_name and second in by_name and second != OBSERVED
    ]
