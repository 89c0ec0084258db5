"""How a climate evolves: forced warming, slow variability, ENSO and the radiative response."""

from dataclasses import replace

import numpy as np

from tradewind.synthetic import patterns
from tradewind.synthetic.climates import Climate
from tradewind.synthetic.forcing import FIRST_YEAR, forcing, warming
from tradewind.synthetic.noise import Noise, multidecadal, recharge_oscillator, red
from tradewind.synthetic.patterns import Patches
from tradewind.synthetic.runs import Run

_MIN_AMPLITUDE = 0.15
_RADIATIVE_NOISE = 0.3
# In ERSSTv5 since 1950, Nino3.4 has a skewness of 0.39, and the eastern Pacific warms by 0.12 K
# for each K2 of the squared index. These two give about the same.
_SKEW = 0.06
_ASYMMETRY = 0.15


def simulate(
    climate: Climate, noise: Noise, scenario: str | None, months: int, patches: Patches = ()
) -> Run:
    """Simulate the monthly coefficients of the temperature modes, and the indices they imply.

    A longer run begins with exactly the values of a shorter one.

    Parameters
    ----------
    climate
        The parameters of the climate.
    noise
        The random streams of this run.
    scenario
        The forcing scenario of a run from 1850, or None for an unforced run from year 1.
    months
        The length of the record.
    patches
        Regional temperature changes to add to the forced warming.
    """
    # Daily weather is interpolated toward the next month, so the arrays extend beyond the record.
    length = 12 * (months // 12 + 2)
    first_year = FIRST_YEAR if scenario else 1
    drive = climate.forcing_scale * forcing(scenario, length) if scenario else np.zeros(length)
    forced = _forced(climate, drive, patches)
    coefficients = forced.copy()
    coefficients[:, : patterns.MODE_COUNT] += _variability(noise, length)

    # ENSO's own coefficient is still 0 here, so these box means are the mean state alone.
    means = patterns.projections(patches).means
    central, eastern = (_project(coefficients, means[box]) for box in ("central", "eastern"))
    amplitude = np.maximum(
        climate.base_amplitude
        + climate.gradient_sensitivity * (eastern - central)
        + climate.eastern_sensitivity * eastern,
        _MIN_AMPLITUDE,
    )
    oscillation = recharge_oscillator(noise.child("enso").monthly(length))
    # El Nino is stronger than La Nina. The division keeps the variance at 1.
    skewed = (oscillation + _SKEW * (oscillation**2 - 1)) / np.sqrt(1 + 2 * _SKEW**2)
    coefficients[:, patterns.ENSO] = enso = amplitude * skewed
    # El Nino also lies further east than La Nina, so the two do not cancel: decades of strong ENSO
    # leave a warm east and a cool centre in the mean. The pattern leaves Nino3.4 unchanged.
    # It saturates in events beyond 6 K, which would otherwise heat the sea past any real value.
    residual = _ASYMMETRY * (np.minimum(enso**2, 36) - climate.base_amplitude**2)
    share = means["nino34"][patterns.EASTERN] / means["nino34"][patterns.CENTRAL]
    coefficients[:, patterns.EASTERN] += residual
    coefficients[:, patterns.CENTRAL] -= share * residual

    series = {
        "nino34": _project(coefficients - forced, means["nino34"]),
        "amplitude": amplitude,
        "central": central,
        "eastern": eastern,
        "temperature": _project(coefficients, means["global"]),
    }
    return _radiate(Run(climate, noise, patches, first_year, months, coefficients, series), drive)


def prescribe(climate: Climate, noise: Noise, temperatures: Run) -> Run:
    """Simulate an unforced atmosphere over another run's temperatures, as in amip-piForcing.

    Parameters
    ----------
    climate
        The climate whose Green's function gives the radiative response.
    noise
        The random streams of the new run.
    temperatures
        The run whose temperature anomalies are prescribed.
    """
    run = replace(temperatures, climate=climate, noise=noise)
    return _radiate(run, np.zeros(len(run.coefficients)))


def _forced(climate: Climate, drive: np.ndarray, patches: Patches) -> np.ndarray:
    reference = warming(drive)
    coefficients = np.outer(reference, climate.warming_pattern)
    # The eastern excess saturates while warming continues, so the true amplitude rises, then falls.
    coefficients[:, patterns.EASTERN] += climate.eastern_excess * np.tanh(reference / 3)
    year = FIRST_YEAR + np.arange(len(drive)) / 12
    ramps = [np.interp(year, (p.first_year, p.last_year + 1), (0, p.warming)) for p in patches]
    return np.column_stack([coefficients, *ramps])


def _variability(noise: Noise, months: int) -> np.ndarray:
    coefficients = np.zeros((months, patterns.MODE_COUNT))
    gradient = 0.5 * multidecadal(noise.child("gradient"), months)
    common = 0.2 * multidecadal(noise.child("common"), months)
    coefficients[:, patterns.CENTRAL] = common - 0.4 * gradient
    coefficients[:, patterns.EASTERN] = common + 0.6 * gradient
    coefficients[:, patterns.UNIFORM] = 0.08 * red(noise.child("global").monthly(months), 12)
    regional = noise.child("regional").monthly(months, patterns.REGIONAL_COUNT)
    coefficients[:, patterns.REGIONAL] = 0.3 * red(regional, 6)
    return coefficients


def _radiate(run: Run, drive: np.ndarray) -> Run:
    per_mode = run.climate.radiative_gains @ patterns.projections(run.patches).response
    response = _project(run.coefficients, per_mode)
    clouds = _RADIATIVE_NOISE * run.noise.child("radiation").monthly(len(drive))
    radiation = {"forcing": drive, "response": response, "imbalance": drive + response + clouds}
    return replace(run, series=run.series | radiation)


def _project(coefficients: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # A matrix product would round differently for runs of different lengths.
    return (coefficients * weights).sum(axis=1)
