"""How a climate evolves: forced warming, slow swings, ENSO and the radiation that follows."""

from dataclasses import replace

import numpy as np

from tradewind.synthetic import patterns
from tradewind.synthetic.climates import Climate
from tradewind.synthetic.forcing import FIRST_YEAR, forcing, warming
from tradewind.synthetic.noise import Noise, multidecadal, recharge_oscillator, red
from tradewind.synthetic.runs import Run

_LEAST_AMPLITUDE = 0.15
_RADIATIVE_NOISE = 0.3


def simulate(
    climate: Climate,
    noise: Noise,
    scenario: str | None,
    months: int,
    patches: tuple[patterns.Patch, ...] = (),
) -> Run:
    """A run from 1850 along `scenario`, or without one an unforced run from year 1.

    A longer run begins with the shorter one, bit for bit.
    """
    # Daily weather leans on the month after, so the arrays go on past the record's last year.
    length = 12 * (months // 12 + 2)
    first_year = FIRST_YEAR if scenario else 1
    drive = climate.forcing_scale * forcing(scenario, length) if scenario else np.zeros(length)
    forced = _forced(climate, drive, patches)
    coefficients = forced.copy()
    coefficients[:, : patterns.MODE_COUNT] += _variability(noise, length)

    means = patterns.projections(patches).means
    central, eastern = (_project(coefficients, means[box]) for box in ("central", "eastern"))
    amplitude = np.maximum(
        climate.base_amplitude
        + climate.gradient_sensitivity * (eastern - central)
        + climate.eastern_sensitivity * eastern,
        _LEAST_AMPLITUDE,
    )
    oscillation = recharge_oscillator(noise.child("enso").monthly(length))
    coefficients[:, patterns.ENSO] = amplitude * oscillation

    series = {
        "nino34": _project(coefficients - forced, means["nino34"]),
        "amplitude": amplitude,
        "central": central,
        "eastern": eastern,
        "temperature": _project(coefficients, means["global"]),
    }
    return _radiate(Run(climate, noise, patches, first_year, months, coefficients, series), drive)


def prescribe(climate: Climate, noise: Noise, temperatures: Run) -> Run:
    """The unforced atmosphere of `climate` over the temperatures of another run."""
    run = replace(temperatures, climate=climate, noise=noise)
    return _radiate(run, np.zeros(len(run.coefficients)))


def _forced(climate: Climate, drive: np.ndarray, patches: tuple[patterns.Patch, ...]) -> np.ndarray:
    reference = warming(drive)
    coefficients = np.outer(reference, climate.warming_pattern)
    # The east's lead levels off while the warming goes on, which turns the true amplitude round.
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
    # Not a matrix product, whose rounding depends on the number of rows.
    return (coefficients * weights).sum(axis=1)
