"""The headline's interval, from its errors on left-out models.

All errors here are in the natural logarithm of amplitude, so 0.1 is about 10%. The error in one
window has two independent parts: noise, whose variance the historical runs give, and the error of
the forced change, whose standard deviation tau is inferred from the left-out models. This is the
random-effects model of meta-analysis (Higgins, Thompson and Spiegelhalter 2009).
"""

import numpy as np
import xarray as xr
from scipy import stats
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, softmax

_TAU = xr.DataArray(np.geomspace(0.003, 3, 60), dims="tau")
PRIOR_SCALE = 0.15
"""The scale of tau's prior, a half-t with three degrees of freedom (Gelman 2006).

It says that models' forced changes usually differ by tens of percent, not by factors of ten. It
matters only with a few models, for which Student's interval is useless or undefined.
"""


def forced_error(
    mean_square: xr.DataArray, freedom: xr.DataArray, noise: xr.DataArray
) -> xr.DataArray:
    """Infer the standard deviation of the forced change's error.

    Parameters
    ----------
    mean_square
        The mean squared error on left-out models. It is ignored where `freedom` is 0.
    freedom
        Its degrees of freedom.
    noise
        The variance of the part of those errors that is noise.

    Returns
    -------
    The posterior probability (..., tau) of each value of tau, which is also the coordinate.
    """
    variance = _TAU**2 + noise
    likelihood = -freedom / 2 * (np.log(variance) + mean_square.fillna(0) / variance)
    # The grid is logarithmic, so each value stands for a range in proportion to itself.
    prior = stats.t.logpdf(_TAU, 3, scale=PRIOR_SCALE) + np.log(_TAU)
    posterior = (likelihood + prior).transpose(..., "tau")
    return posterior.copy(data=softmax(posterior.values, axis=-1)).assign_coords(tau=_TAU)


def quantile(
    posterior: xr.DataArray, other: xr.DataArray, probability: float | xr.DataArray
) -> xr.DataArray:
    """Return a quantile of an error that is normal, with mean 0 and variance tau^2 + `other`.

    Parameters
    ----------
    posterior
        The result of `forced_error`, over which the distribution is averaged.
    other
        The known part of the variance.
    probability
        Between 0 and 1. An array adds its dimensions to the result.
    """
    spread = (posterior.tau**2 + other) ** 0.5
    parts = xr.broadcast(posterior, spread, xr.DataArray(probability))
    parts = tuple(part.transpose(..., "tau") for part in parts)
    weights, spreads, wanted = (part.values.reshape(-1, _TAU.size) for part in parts)

    def excess(x: np.ndarray, row: np.ndarray) -> np.ndarray:
        return (weights[row] * ndtr(x[:, None] / spreads[row])).sum(axis=1) - wanted[row, 0]

    roots = find_root(excess, (-20.0, 20.0), args=(np.arange(len(weights)),)).x
    shaped = parts[0].isel(tau=0, drop=True)
    return shaped.copy(data=roots.reshape(shaped.shape))


def crps(quantiles: xr.DataArray, outcome: xr.DataArray) -> xr.DataArray:
    """Compute the continuous ranked probability score of a forecast given by its quantiles.

        CRPS = 2 mean((outcome - q) (p - [outcome < q]))

    It is in the units of the outcome, and equals the absolute error for a forecast of one value.

    Parameters
    ----------
    quantiles
        The forecast's quantiles q, along evenly spaced values p of the coordinate `probability`.
    outcome
        What happened.
    """
    error = outcome - quantiles
    return 2 * (error * (quantiles.probability - (error < 0))).mean("probability", skipna=False)
