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
    """The winter blocking frequencies of an ensemble, or of a reanalysis as a single member."""

    frequency: xr.DataArray
    """Percent of days blocked, by `member`, `winter`, `lat` and `lon`."""
    phase: xr.DataArray
    """1 for El Nino, 0 for neutral and -1 for La Nina, by `member` and `winter`."""
    forced: bool
    """Whether all members share their ENSO events, and so are not independent."""

    def within(self, winters: np.ndarray) -> "Winters":
        """Return only some of the winters.

        Parameters
        ----------
        winters
            The years of their Decembers. Years that the record lacks are ignored.
        """
        kept = {"winter": np.isin(self.phase.winter, winters)}
        return Winters(self.frequency[kept], self.phase[kept], self.forced)

    def pooled(self, phase: str) -> Estimate:
        """Estimate the mean frequency, treating every winter of every member as independent.

        Parameters
        ----------
        phase
            A key of `PHASES`. With fewer than two winters the estimate has no variance.
        """
        return self._estimate(self.frequency.values[self.holds(phase)])

    def mean(self, phase: str) -> Estimate:
        """Estimate the mean frequency. If forced, each winter's ensemble mean is one sample.

        Parameters
        ----------
        phase
            A key of `PHASES`.
        """
        if not self.forced:
            return self.pooled(phase)
        return self._estimate(self.frequency.values[:, self.holds(phase)[0]].mean(0, dtype=float))

    def holds(self, phase: str) -> np.ndarray:
        """Return a mask, by (member, winter), of the winters in a phase.

        Parameters
        ----------
        phase
            A key of `PHASES`.
        """
        return np.isin(self.phase.values, PHASES[phase])

    def _estimate(self, cases: np.ndarray) -> Estimate:
        coords = {"lat": self.frequency.lat, "lon": self.frequency.lon}
        if len(cases) > 1:
            return Estimate.of(xr.DataArray(cases, coords, ("case", *coords)), "case")
        missing = xr.DataArray(np.nan, coords, tuple(coords))
        return Estimate(missing.copy(data=cases[0]) if len(cases) else missing, missing, missing)


def by_phase(run: Winters) -> xr.Dataset:
    """Return `frequency(phase)` and `response`, which is El Nino minus La Nina, with its tests.

    Parameters
    ----------
    run
        The winters of one experiment or reanalysis. The results are in percent of days.

    Returns
    -------
    xarray.Dataset
        The maps, with the `response`'s `_p_value`, `_q_value` and `_pooled_p_value`.

    Examples
    --------
    >>> coords = {"member": [1], "winter": np.arange(2000, 2004), "lat": [60], "lon": [0]}
    >>> frequency = xr.DataArray(np.reshape([2.0, 4, 9, 11], (1, 4, 1, 1)), coords)
    >>> phase = xr.DataArray([[1, 1, -1, -1]], dims=("member", "winter"))
    >>> result = by_phase(Winters(frequency, phase, forced=False))
    >>> result.frequency.values.ravel().tolist(), result.response.item()
    ([6.5, 3.0, 10.0], -7.0)
    """
    means = {phase: run.mean(phase) for phase in PHASES}
    pooled = run.pooled("el_nino") - run.pooled("la_nina")
    response = tested(means["el_nino"] - means["la_nina"], pooled, "response")
    return response.assign(frequency=xr.concat([mean.value for mean in means.values()], _AXIS))


def bias(run: Winters, observed: Winters) -> xr.Dataset:
    """Return `bias(phase)`, a run's frequency minus the reanalysis', in %, with its tests.

    Where blocks are rare, a few observed winters often contain none and so seem to have no
    variance. The test therefore gives an observed winter at least the variance of one of the run's.
    `bias_pooled_p_value` is the plain test, without that floor.

    Parameters
    ----------
    run
        The model's winters. If it is forced, only the winters that both records have are compared.
    observed
        The reanalysis' winters, on the same grid.
    """
    if run.forced:
        shared = np.intersect1d(run.phase.winter, observed.phase.winter)
        run, observed = run.within(shared), observed.within(shared)
    parts = []
    for phase in PHASES:
        pooled, seen = run.pooled(phase), observed.pooled(phase)
        ours, theirs = run.holds(phase).sum(), max(observed.holds(phase).sum(), 2)
        # Scale the run's squared standard error to the number of observed winters.
        variance = np.maximum(seen.variance, pooled.variance * ours / theirs)
        cautious = replace(seen, variance=variance, doubt=variance**2 / (theirs - 1))
        parts.append(tested(run.mean(phase) - cautious, pooled - seen, "bias"))
    return xr.concat(parts, _AXIS)
