"""Winter blocking frequency by ENSO phase, and tests of its differences."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from tradewind.diagnostics.teleconnection.significance import Estimate, tested

PHASES = {"all": (-1, 0, 1), "el_nino": (1,), "la_nina": (-1,)}
"""The values of `phase` that each named group of winters includes."""
_AXIS = xr.DataArray(list(PHASES), dims="phase")


@dataclass(frozen=True)
class Winters:
    """The winters of an ensemble, or of the reanalysis as its one member."""

    frequency: xr.DataArray
    """Percent of days blocked, by `member`, `winter`, `lat` and `lon`."""
    phase: xr.DataArray
    """1, 0 or -1 by `member` and `winter`."""
    forced: bool
    """Whether all members share their ENSO events, and so are not independent."""

    def within(self, winters: np.ndarray) -> "Winters":
        kept = {"winter": np.isin(self.phase.winter, winters)}
        return Winters(self.frequency[kept], self.phase[kept], self.forced)

    def pooled(self, phase: str) -> Estimate:
        """The mean of a phase, taking every winter of every member as independent."""
        return self._estimate(self.frequency.values[self.holds(phase)])

    def mean(self, phase: str) -> Estimate:
        """The mean of a phase. Members that share their events give one case a winter."""
        if not self.forced:
            return self.pooled(phase)
        return self._estimate(self.frequency.values[:, self.holds(phase)[0]].mean(0, dtype=float))

    def holds(self, phase: str) -> np.ndarray:
        return np.isin(self.phase.values, PHASES[phase])

    def _estimate(self, cases: np.ndarray) -> Estimate:
        coords = {"lat": self.frequency.lat, "lon": self.frequency.lon}
        if len(cases) > 1:
            return Estimate.of(xr.DataArray(cases, coords, ("case", *coords)), "case")
        missing = xr.DataArray(np.nan, coords, tuple(coords))
        return Estimate(missing.copy(data=cases[0]) if len(cases) else missing, missing, missing)


def by_phase(run: Winters) -> xr.Dataset:
    """`frequency(phase)`, and `response`: El Nino less La Nina, with its tests."""
    means = {phase: run.mean(phase) for phase in PHASES}
    pooled = run.pooled("el_nino") - run.pooled("la_nina")
    response = tested(means["el_nino"] - means["la_nina"], pooled, "response")
    return response.assign(frequency=xr.concat([mean.value for mean in means.values()], _AXIS))


def bias(run: Winters, observed: Winters) -> xr.Dataset:
    """`bias(phase)`: a run less the reanalysis, on the winters that they share if it is forced.

    Where blocks are rare, a few observed winters often hold none and seem to have no spread. The
    test therefore allows an observed winter at least the variance of one of the run's.
    """
    if run.forced:
        shared = np.intersect1d(run.phase.winter, observed.phase.winter)
        run, observed = run.within(shared), observed.within(shared)
    parts = []
    for phase in PHASES:
        pooled, seen = run.pooled(phase), observed.pooled(phase)
        ours, theirs = run.holds(phase).sum(), max(observed.holds(phase).sum(), 2)
        variance = np.maximum(seen.variance, pooled.variance * ours / theirs)
        cautious = replace(seen, variance=variance, doubt=variance**2 / (theirs - 1))
        parts.append(tested(run.mean(phase) - cautious, pooled - seen, "bias"))
    return xr.concat(parts, _AXIS)
