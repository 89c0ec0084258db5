"""The jobs that test each case's response to ENSO, and the difference between two cases."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.bootstrap import interval
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.responses import difference, response
from tradewind.diagnostics.teleconnection.settings import OBSERVED, Statistics
from tradewind.diagnostics.teleconnection.spectrum import spectrum
from tradewind.diagnostics.teleconnection.variables import on_ocean, single_precision
from tradewind.diagnostics.teleconnection.winters import Winters, event_years
from tradewind.engine.job import Inputs, Job, JobRef, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import Case, CaseJob
from tradewind.pacemaker.jobs.winters import Reduce, load_winters, phases_job
from tradewind.store.artifacts import Outputs


def _dependencies(*cases: Case) -> list[JobRef]:
    return list(dict.fromkeys(job for c in cases for job in (Reduce.ref(case=c), phases_job(c))))


class Diagnose(CaseJob):
    """Computes a case's composites and Nino3.4 spectrum, and scores it against the observations.

    It outputs `response` and, for every case but the observations, `difference`: its response minus
    the observed one.
    """

    name_format = "pacemaker/diagnose/{case.name}"
    version = 2
    observed: Case
    statistics: Statistics

    def dependencies(self) -> list[JobRef]:
        return _dependencies(self.case, self.observed)

    def resources(self) -> Resources | None:
        return None if self.case.name == OBSERVED else Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        case, height = self.case, load_winters(inputs, self.case, "z500")
        parts, outputs, reduced = [response(height, "composite")], {}, Reduce.ref(case=case)
        if case.forced:
            parts[0]["composite"].attrs = event_years(height.events.phase[0])
        sst = load_winters(inputs, case, "sst") if case.has_sst else None
        if sst:
            annual = inputs.dataset(reduced, "annual").sst
            ocean = response(sst, "sst_composite")
            parts.append(on_ocean(ocean.assign(sst_climatology=annual.mean("year", skipna=False))))
            indices = list(inputs.dataset(reduced, "nino34").nino34)
            parts.append(spectrum(indices, self.statistics.spectrum_years))
        if case.name == OBSERVED:
            parts.append(interval(height, height.counts, self.statistics))
        else:
            observed = load_winters(inputs, self.observed, "z500")
            with about(case.name):
                parts.append(evaluate(height, observed, self.statistics))
            parts.append(self._event_table(inputs, height))
            outputs["difference"] = _difference(inputs, case, self.observed, height, sst)
        return outputs | {"response": single_precision(xr.merge(parts, combine_attrs="override"))}

    def _event_table(self, inputs: Inputs, height: Winters) -> xr.Dataset:
        table = height.events.assign_coords(member=height.maps.member)
        if self.case.has_sst and (own := inputs.dataset(Reduce.ref(case=self.case), "events")):
            table = table.assign(own_phase=own.phase, own_index=own["index"])
        # The release's own `member` and `winter` belong to the main run and to the forcing.
        return table.rename(member="run", winter="run_winter").drop_attrs()


class Subtract(Job):
    """Tests the first case's response minus the second's. Its output is `difference`."""

    name_format = "pacemaker/difference/{first.name}/{second.name}"
    first: Case
    second: Case

    def dependencies(self) -> list[JobRef]:
        return _dependencies(self.first, self.second)

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        height = load_winters(inputs, self.first, "z500")
        sst = load_winters(inputs, self.first, "sst") if self.first.has_sst else None
        return {"difference": _difference(inputs, self.first, self.second, height, sst)}


def _difference(
    inputs: Inputs, first: Case, second: Case, height: Winters, sst: Winters | None
) -> xr.Dataset:
    """Subtract two cases. `height` and `sst` are the first's winters, which are already loaded.

    The mean SST is compared over the years that both have or, if they share none, over all years.
    """
    with about(f"{first.name} minus {second.name}"):
        result = difference(height, load_winters(inputs, second, "z500"), "difference")
        if sst and second.has_sst:
            ocean = difference(sst, load_winters(inputs, second, "sst"), "sst_difference")
            annual = [inputs.dataset(Reduce.ref(case=c), "annual").sst for c in (first, second)]
            if (shared := np.intersect1d(annual[0].year, annual[1].year)).size:
                annual = [maps.sel(year=shared) for maps in annual]
            ours, theirs = (maps.mean("year", skipna=False) for maps in annual)
            result = result.merge(on_ocean(ocean.assign(sst_bias=ours - theirs)), compat="equals")
    return single_precision(result)


def pairs(cases: Sequence[Case], named: Sequence[tuple[str, str]]) -> list[Subtract]:
    """Return a job for each of the paper's differences that the cases allow, and each named one.

    Parameters
    ----------
    cases
        The cases that can be subtracted. A pair that names any other is left out.
    named
        The names of the first and second case of each further pair.
    """
    by_name = {case.name: case for case in cases}
    usual = [*product(("pacemaker", "pacemaker-other"), ["goga"]), ("pacemaker", "pacemaker-other")]
    usual += [("free", c.name) for c in cases if c.kind == "free" and not c.ensemble]
    # `Diagnose` already gives each case minus the observations.
    return [
        Subtract(first=by_name[first], second=by_name[second])
        for first, second in dict.fromkeys([*usual, *named])
        if first in by_name and second in by_name and second != OBSERVED
    ]
