"""Random processes. A longer draw of any of them begins with the shorter one."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.signal import lfilter

from tradewind.synthetic.forcing import FIRST_YEAR, LAST_HISTORICAL_YEAR

_FREQUENCY = 2 * np.pi / 48
_GROWTH = -0.15 + 0.2 * np.cos(2 * np.pi * (np.arange(12) - 8.5) / 12)
_PERSISTENCE: list[float] = np.exp(_GROWTH).tolist()


def generator(*key: object) -> np.random.Generator:
    """The random stream that belongs to `key`, the same in every process."""
    digest = hashlib.sha256("/".join(map(str, key)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


@dataclass(frozen=True)
class Noise:
    """The chance in one run. With a `branch`, it leaves its historical parent's after 2014."""

    key: tuple[object, ...]
    branch: str | None = None

    def child(self, *name: object) -> "Noise":
        """Independent noise with the same branching."""
        return replace(self, key=(*self.key, *name))

    def of_year(self, year: int) -> np.random.Generator:
        """A stream for one year alone."""
        return generator(*self.key, self.branch if year > LAST_HISTORICAL_YEAR else None, year)

    def monthly(self, months: int, *shape: int) -> np.ndarray:
        """Standard normal values, with time first."""
        shared = 12 * (LAST_HISTORICAL_YEAR + 1 - FIRST_YEAR) if self.branch else months
        draws = generator(*self.key).standard_normal((min(shared, months), *shape))
        if months <= shared:
            return draws
        own = generator(*self.key, self.branch).standard_normal((months - shared, *shape))
        return np.concatenate([draws, own])


def red(white: np.ndarray, memory: float) -> np.ndarray:
    """Stationary unit-variance noise along the first axis, with an e-folding of `memory` steps."""
    kept = np.exp(-1 / memory)
    shocks = np.concatenate([white[:1], np.sqrt(1 - kept**2) * white[1:]])
    return lfilter([1], [1, -kept], shocks, axis=0)


def multidecadal(noise: Noise, months: int) -> np.ndarray:
    """A swing between -1 and 1 with a period of 70 to 100 years and a wandering phase."""
    draw = generator(*noise.key, "cycle")
    start, period = draw.uniform(0, 2 * np.pi), 12 * draw.uniform(70, 100)
    return np.sin(start + np.cumsum(2 * np.pi / period + 0.015 * noise.monthly(months)))


def recharge_oscillator(white: np.ndarray) -> np.ndarray:
    """The temperature of a noise-driven recharge oscillator, monthly from a January.

    Its period is four years, its variance peaks in early winter and is 1 over the whole year.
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
    """The annual-mean variance under unit shocks, from the covariance's own recursion."""
    discharge = np.array([[1, 0], [-_FREQUENCY, 1]])
    covariance = np.zeros((2, 2))
    variances = []
    for persistence in _PERSISTENCE * 40:
        growth = np.array([[persistence, _FREQUENCY], [0, 1]])
        covariance = discharge @ (growth @ covariance @ growth.T + np.diag([1, 0])) @ discharge.T
        variances.append(covariance[0, 0])
    return float(np.mean(variances[-12:]))
