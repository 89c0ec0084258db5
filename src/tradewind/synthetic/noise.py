"""Random processes. A longer series of any of them begins with the values of a shorter one."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.signal import lfilter

from tradewind.synthetic.forcing import FIRST_YEAR, LAST_HISTORICAL_YEAR

# The recharge oscillator: its frequency in radians per month, and its seasonal growth rate.
_FREQUENCY = 2 * np.pi / 48
_GROWTH = -0.15 + 0.2 * np.cos(2 * np.pi * (np.arange(12) - 8.5) / 12)
_PERSISTENCE: list[float] = np.exp(_GROWTH).tolist()


def generator(*key: object) -> np.random.Generator:
    """Return a random generator that depends only on a key, and is the same in every process.

    Parameters
    ----------
    *key
        Values whose text identifies the stream.
    """
    # Python's own hash of a string differs between processes.
    digest = hashlib.sha256("/".join(map(str, key)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


@dataclass(frozen=True)
class Noise:
    """The random streams of one run.

    Parameters
    ----------
    key
        Identifies the run, and the quantity within it.
    branch
        A scenario's name. With one, the noise equals the historical run's until 2014 and is
        independent afterwards.
    """

    key: tuple[object, ...]
    branch: str | None = None

    def child(self, *name: object) -> "Noise":
        """Return independent noise with the same branch.

        Parameters
        ----------
        *name
            Appended to the key, to identify the quantity.
        """
        return replace(self, key=(*self.key, *name))

    def of_year(self, year: int) -> np.random.Generator:
        """Return a generator for a single year, which can be drawn without the years before it.

        Parameters
        ----------
        year
            The calendar year.
        """
        return generator(*self.key, self.branch if year > LAST_HISTORICAL_YEAR else None, year)

    def monthly(self, months: int, *shape: int) -> np.ndarray:
        """Draw standard normal values of shape (months, *shape).

        Parameters
        ----------
        months
            The length of the series. With a branch, it starts in January 1850.
        *shape
            The sizes of any further axes.
        """
        shared = 12 * (LAST_HISTORICAL_YEAR + 1 - FIRST_YEAR) if self.branch else months
        draws = generator(*self.key).standard_normal((min(shared, months), *shape))
        if months <= shared:
            return draws
        own = generator(*self.key, self.branch).standard_normal((months - shared, *shape))
        return np.concatenate([draws, own])


def red(white: np.ndarray, memory: float) -> np.ndarray:
    """Turn white noise into a stationary AR(1) process with unit variance.

    Parameters
    ----------
    white
        Standard normal values, with time as the first axis.
    memory
        The e-folding time of the autocorrelation, in steps.
    """
    lag_one = np.exp(-1 / memory)
    shocks = np.concatenate([white[:1], np.sqrt(1 - lag_one**2) * white[1:]])
    return lfilter([1], [1, -lag_one], shocks, axis=0)


def multidecadal(noise: Noise, months: int) -> np.ndarray:
    """Return an oscillation between -1 and 1, with a period of 70-100 years and a drifting phase.

    Parameters
    ----------
    noise
        Determines the period, the initial phase and its random walk.
    months
        The length of the series.
    """
    draw = generator(*noise.key, "cycle")
    start, period = draw.uniform(0, 2 * np.pi), 12 * draw.uniform(70, 100)
    return np.sin(start + np.cumsum(2 * np.pi / period + 0.015 * noise.monthly(months)))


def recharge_oscillator(white: np.ndarray) -> np.ndarray:
    """Return the monthly temperature of a noise-driven recharge oscillator.

    Its period is four years. Its variance peaks in early winter, and is 1 over the whole year.

    Parameters
    ----------
    white
        One standard normal value for each month, starting with a January.
    """
    shocks = (white / np.sqrt(_oscillator_variance())).tolist()
    temperature, heat = 0.0, 0.0
    series = []
    for month, shock in enumerate(shocks):
        temperature = _PERSISTENCE[month % 12] * temperature + _FREQUENCY * heat + shock
        heat -= _FREQUENCY * temperature
        series.append(temperature)
    return np.array(series)


@cache
def _oscillator_variance() -> float:
    """Return the annual-mean variance under unit shocks, by iterating the covariance matrix."""
    discharge = np.array([[1, 0], [-_FREQUENCY, 1]])
    covariance = np.zeros((2, 2))
    variances = []
    # Forty years are enough for the covariance to settle into its seasonal cycle.
    for persistence in _PERSISTENCE * 40:
        growth = np.array([[persistence, _FREQUENCY], [0, 1]])
        covariance = discharge @ (growth @ covariance @ growth.T + np.diag([1, 0])) @ discharge.T
        variances.append(covariance[0, 0])
    return float(np.mean(variances[-12:]))
