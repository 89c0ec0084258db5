"""What sets one climate apart from another: the observed one, and each model's."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from tradewind.synthetic import patterns
from tradewind.synthetic.noise import generator

OBSERVED = "observed"
MODEL_NAMES = tuple(f"SYNTH-{letter}" for letter in ascii_uppercase)

_TRUE_SENSITIVITIES = np.array([0.7, -0.12])
# Multiples of the true sensitivities, taken by the models in turn: right, close and two wrong.
# The wrong ones both miss the observed history and overstate the future, so a constraint helps.
_FIDELITY = ((1.0, 1.0), (0.8, 0.6), (-1.0, -1.7), (-0.8, -1.4))
_CALENDARS = ("noleap", "proleptic_gregorian", "360_day")


@dataclass(frozen=True)
class Climate:
    """The parameters of one climate.

    ENSO's amplitude is `base_amplitude + gradient_sensitivity * (eastern - central) +
    eastern_sensitivity * eastern`, in K and no less than 0.15, where `central` and `eastern` are
    the two boxes' warming since pre-industrial times without ENSO itself.
    """

    name: str
    calendar: str
    curvilinear: bool
    base_amplitude: float
    gradient_sensitivity: float
    eastern_sensitivity: float
    forcing_scale: float
    warming_pattern: np.ndarray
    """Coefficients of the modes per K of the reference warming."""
    eastern_excess: float
    """The K by which the far east comes to warm more than the centre."""
    bias: np.ndarray
    """Coefficients of the modes in the error of the climatology."""
    radiative_gains: np.ndarray
    """Multiples of the parts of the Green's function that all climates scatter about."""


def draw_climate(seed: int, name: str, mean_state_effect: float, drawn_truth: bool) -> Climate:
    """The climate called `name`. The observed warming pattern is drawn as the models' are."""
    draw = generator(seed, name, "climate")
    error = float(name != OBSERVED)
    position = MODEL_NAMES.index(name) if error else 0

    pattern = np.zeros(patterns.MODE_COUNT)
    pattern[[patterns.UNIFORM, patterns.POLAR]] = 1, draw.uniform(0.5, 0.9)
    pattern[[patterns.CENTRAL, patterns.EASTERN]] = draw.normal(0, 0.05) + draw.normal(0, 0.015, 2)
    pattern[patterns.REGIONAL] = draw.normal(0, 0.08, patterns.REGIONAL_COUNT)

    bias = draw.normal(0, 0.5, patterns.MODE_COUNT)
    fidelity = np.array(_FIDELITY[position % 4]) + error * draw.normal(0, 0.08, 2)
    gradient, eastern = mean_state_effect * fidelity * _TRUE_SENSITIVITIES
    return Climate(
        name=name,
        calendar=_CALENDARS[position % 3] if error else "standard",
        curvilinear=position % 4 == 1,
        base_amplitude=0.75 + error * draw.uniform(-0.05, 0.25),
        gradient_sensitivity=float(gradient),
        eastern_sensitivity=float(eastern),
        forcing_scale=1 + error * draw.uniform(-0.1, 0.1),
        warming_pattern=pattern * draw.uniform(0.85, 1.15),
        eastern_excess=draw.uniform(0.6, 1.2),
        bias=error * bias,
        radiative_gains=1
        + max(error, drawn_truth) * draw.normal(0, 0.08, patterns.RADIATIVE_COUNT),
    )
