"""The parameters that distinguish the observed climate and each model's climate."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from tradewind.synthetic import patterns
from tradewind.synthetic.noise import generator

OBSERVED = "observed"
MODEL_NAMES = tuple(f"SYNTH-{letter}" for letter in ascii_uppercase)

_TRUE_SENSITIVITIES = np.array([0.7, -0.12])
# Multiples of the true sensitivities, which the models cycle through: right, close and two wrong.
# The wrong ones miss the observed history, but by 2100 their two errors nearly cancel.
_FIDELITY = ((1.0, 1.0), (0.8, 0.6), (-1.0, -1.7), (-0.8, -1.4))
_CALENDARS = ("noleap", "proleptic_gregorian", "360_day")


@dataclass(frozen=True)
class Climate:
    """The parameters of one climate.

    ENSO's amplitude in K is the following, but at least 0.15::

        base_amplitude + gradient_sensitivity * (eastern - central) + eastern_sensitivity * eastern

    Here `central` and `eastern` are the two boxes' warming since pre-industrial times, without ENSO
    itself.

    Parameters
    ----------
    name
        "observed", or the name of a model.
    calendar
        The CF calendar of its output.
    curvilinear
        Whether its SST is on a curvilinear grid.
    base_amplitude
        ENSO's amplitude in the pre-industrial mean state, in K.
    gradient_sensitivity, eastern_sensitivity
        The coefficients of the equation above, in K per K.
    forcing_scale
        The factor that multiplies the radiative forcing.
    warming_pattern
        The coefficient of each temperature mode, per K of the reference warming.
    eastern_excess
        How much more the far eastern Pacific eventually warms than the central Pacific, in K.
    bias
        The coefficient of each temperature mode in the error of the climatology, in K.
    radiative_gains
        The factor on each part of the Green's function. The climates scatter around 1.
    """

    name: str
    calendar: str
    curvilinear: bool
    base_amplitude: float
    gradient_sensitivity: float
    eastern_sensitivity: float
    forcing_scale: float
    warming_pattern: np.ndarray
    eastern_excess: float
    bias: np.ndarray
    radiative_gains: np.ndarray


def draw_climate(
    seed: int, name: str, mean_state_effect: float, drawn_truth: bool, overshoot: float
) -> Climate:
    """Draw the parameters of a climate. The observed warming pattern is drawn like a model's.

    Parameters
    ----------
    seed
        The world's seed.
    name
        `OBSERVED` or one of `MODEL_NAMES`.
    mean_state_effect
        The factor on both of ENSO's sensitivities to the mean state.
    drawn_truth
        Whether the observed `radiative_gains` are drawn like a model's, instead of being 1.
    overshoot
        Added to the `eastern_sensitivity` of the models with the wrong signs, in K per K.
    """
    draw = generator(seed, name, "climate")
    # Multiplying by 0 removes the model errors from the observed climate, but keeps the draws.
    error = float(name != OBSERVED)
    position = MODEL_NAMES.index(name) if error else 0

    pattern = np.zeros(patterns.MODE_COUNT)
    pattern[[patterns.UNIFORM, patterns.POLAR]] = 1, draw.uniform(0.5, 0.9)
    pattern[[patterns.CENTRAL, patterns.EASTERN]] = draw.normal(0, 0.05) + draw.normal(0, 0.015, 2)
    pattern[patterns.REGIONAL] = draw.normal(0, 0.08, patterns.REGIONAL_COUNT)

    bias = draw.normal(0, 0.5, patterns.MODE_COUNT)
    fidelity = np.array(_FIDELITY[position % 4]) + error * draw.normal(0, 0.08, 2)
    gradient, eastern = mean_state_effect * fidelity * _TRUE_SENSITIVITIES
    gain_error = max(error, drawn_truth)
    return Climate(
        name=name,
        calendar=_CALENDARS[position % 3] if error else "standard",
        curvilinear=position % 4 == 1,
        base_amplitude=0.75 + error * draw.uniform(-0.05, 0.25),
        gradient_sensitivity=float(gradient),
        eastern_sensitivity=float(eastern + overshoot * (fidelity[0] < 0)),
        forcing_scale=1 + error * draw.uniform(-0.1, 0.1),
        warming_pattern=pattern * draw.uniform(0.85, 1.15),
        eastern_excess=draw.uniform(0.6, 1.2),
        bias=error * bias,
        radiative_gains=1 + gain_error * draw.normal(0, 0.08, patterns.RADIATIVE_COUNT),
    )
