"""The jobs that test each case's response to ENSO, and the difference between two cases."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.bootstrap import interval
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.responses import difference, responses
from tradewind.diagnostics.teleconnection.scores import (
    ConstantReferenceError,
    NoOverlapError,
    pool,
    scores,
)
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
    """Computes a case's responses and its index's spectrum, and scores it against the observations.

    It outputs `response` and, for every case but the observations, `difference`: its response minus
    the observed one.
    """

    name_format = "pacemaker/diagnose/{case.name}"
    version = 3
    observed: Case
    statistics: Statistics

    def dependencies(self) -> list[JobRef]:
        return _dependencies(self.case, self.observed)

    def resources(self) -> Resources | None:
        return None if self.case.name == OBSERVED else Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        case, detrend = self.case, self.statistics.detrend
        height = load_winters(inputs, case, "z500", detrend)
        parts, outputs, reduced = [responses(height)], {}, Reduce.ref(case=case)
        if case.forced:
            parts[0]["composite"].attrs = event_years(height.events.phase[0])
        sst = load_winters(inputs, case, "sst", detrend) if case.has_sst else None
        if sst:
            annual = inputs.dataset(reduced, "annual").sst
            ocean = responses(sst, "sst_")
            parts.append(on_ocean(ocean.assign(sst_climatology=annual.mean("year", skipna=False))))
            indices = list(inputs.dataset(reduced, "index")["index"])
            parts.append(spectrum(indices, self.statistics.spectrum_years))
        if case.name == OBSERVED:
            parts.append(interval(height, height.counts, self.statistics))
        else:
            observed = load_winters(inputs, self.observed, "z500", detrend)
            with about(case.name):
                parts.append(evaluate(height, observed, self.statistics))
                parts += [self._sst_scores(inputs, sst)] if sst else []
            parts.append(self._event_table(inputs, height))
            outputs["difference"] = _difference(inputs, case, self.observed, height, sst)
        return outputs | {"response": single_precision(xr.merge(parts, combine_attrs="override"))}

    def _sst_scores(self, inputs: Inputs, sst: Winters) -> xr.Dataset:
        observed = load_winters(inputs, self.observed, "sst", sst.detrend)
        region = self.statistics.scored_region(is_height=False)
        try:
            scored = scores(
                pool(sst.alongside(observed).members(), observed, region), region, self.statistics
            )
        except (NoOverlapError, ConstantReferenceError):  # on land, or an idealised forcing
            return xr.Dataset()
        # Its maps are left out, since `sst_difference` and `sst_bias` give them along `pair`.
        return xr.Dataset({f"sst_{name}": v for name, v in scored.items() if not v.ndim})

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
    detrend: bool

    def dependencies(self) -> list[JobRef]:
        return _dependencies(self.first, self.second)

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        height = load_winters(inputs, self.first, "z500", self.detrend)
        sst = load_winters(inputs, self.first, "sst", self.detrend) if self.first.has_sst else None
        return {"difference": _difference(inputs, self.first, self.second, height, sst)}


def _difference(
    inputs: Inputs, first: Case, second: Case, height: Winters, sst: Winters | None
) -> xr.Dataset:
    """Subtract two cases. `height` and `sst` are the first's winters, which are already loaded.

    The mean SST is compared over the years that both have or, if they share none, over all years.
    """
    with about(f"{first.name} minus {second.name}"):
        result = difference(
            height, load_winters(inputs, second, "z500", height.detrend), "difference"
        )
        if sst and second.has_sst:
            ocean = difference(
                sst, load_winters(inputs, second, "sst", sst.detrend), "sst_difference"
            )
            annual = [inputs.dataset(Reduce.ref(case=c), "annual").sst for c in (first, second)]
            if (shared := np.intersect1d(annual[0].year, annual[1].year)).size:
                annual = [maps.sel(year=shared) for maps in annual]
            ours, theirs = (maps.mean("year", skipna=False) for maps in annual)
            result = result.merge(on_ocean(ocean.assign(sst_bias=ours - theirs)), compat="equals")
    return single_precision(result)


def pairs(cases: Sequence[Case], named: Sequence[tuple[str, str]], detrend: bool) -> list[Subtract]:
    """Return a job for each of the paper's differences that the cases allow, and each named one.

    Parameters
    ----------
    cases
        The cases that can be subtracted. A pair that names any other is left out.
    named
        The names of the first and second case of each further pair.
    detrend
        Whether the composites leave out a linear trend.
    """
    by_name = {case.name: case for case in cases}
    usual = [*product(("pacemaker", "pacemaker-other"), ["goga"]), ("pacemaker", "pacemaker-other")]
    usual += [("free", c.name) for c in cases if c.kind == "free" and not c.ensemble]
    # `Diagnose` already gives each case minus the observations.
    return [
        Subtract(first=by_name[first], second=by_name[second], detrend=detrend)
        for first, second in dict.fromkeys([*usual, *named])
        if first in by_name and second in by_name and second != OBSERVED
    ]
