"""The 5-95% range of the scores that a perfect model would get for its response and variability.

A perfect model differs from the observations only by its weather and, if it runs freely, by its
draw of events. Its weather is at most the observed, so noisy weather cannot widen its ranges.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tradewind.diagnostics.teleconnection.amplitude import mean_square
from tradewind.diagnostics.teleconnection.bootstrap import QUANTILES
from tradewind.diagnostics.teleconnection.pooling import Pool, residual_norms
from tradewind.diagnostics.teleconnection.regression import design, residual_basis, residuals
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.slow_changes import (
    lag_one,
    squared_errors,
    strength_changes,
)

Range = tuple[float, float]
_FAST_FREEDOM = 0.5
"""The degrees of freedom granted to the faster changes of strength, which cannot show a drift."""


@dataclass(frozen=True)
class _Draws:
    """Draws of a perfect model's composite M, as its products with itself and the observed O."""

    cross: np.ndarray
    """<M, O>."""
    square: np.ndarray
    """<M, M>."""


def response_ranges(model: Pool, areas: np.ndarray, settings: Statistics) -> dict[str, Range]:
    """Return the ranges of `pattern_correlation` and `amplitude_ratio`.

    The observed composite is the true response plus noise. Each sample draws that noise, solves
    for the size of the true response, and adds the noise of the model's own composite.

    Parameters
    ----------
    model
        The ensemble, with its reference.
    areas
        The weight of each cell, in the shape of the grid. A cell of zero weight may be missing.
    settings
        Gives the number of `samples` and the `seed`.

    Returns
    -------
    dict
        The lower and upper end of each score's 5-95% range, by the score's name.
    """
    observed, used = model.observed, areas.ravel() > 0
    scale = np.sqrt(areas.ravel()[used] / areas.sum())
    basis = residual_basis(observed.regressors())
    weather = basis @ (observed.anomalies()[:, used] * scale)
    shared = 0.0
    if model.forced:
        # Forced runs share more with the observations than the response to the index, such as
        # volcanoes. Only what they do not share is weather, and it is at most all that is observed.
        apart = weather - basis @ (model.mean.anomalies()[:, used] * scale)
        total = np.sum(weather**2)
        weather = apart / np.sqrt(max(1 + 1 / model.members, np.sum(apart**2) / total))
        shared = 1 - np.sum(weather**2) / total
    maps = np.vstack([observed.composite().values.ravel()[used], observed.fit().slope[used]])
    maps = np.vstack([maps * scale, weather])

    strength = np.ones(settings.samples)
    if not model.forced:
        variance, freedom = event_strength(model)
        spread = np.sqrt(variance * (1 + len(basis.T) / model.means.seasons))
        strength = np.exp(
            spread
            * stdtrit(freedom, (np.arange(strength.size) + 0.5) / strength.size).clip(-10, 10)
        )

    plain = _draw(maps, strength, model, settings)
    # `amplitude_ratio` subtracts the expected noise from both mean squares.
    power = mean_square(observed, areas)[0]
    noise = model.noise_factor * np.sum(weather**2) / len(weather)
    noise += shared * (maps[0] @ maps[0] - power)
    ratios = np.sqrt((plain.square - noise).clip(0) / (power if power > 0 else np.nan))

    maps -= np.outer(maps @ scale, scale)  # the correlation is of maps without their area means
    centred = _draw(maps, strength, model, settings)
    correlations = (
        centred.cross / np.sqrt(centred.square.clip(1e-300) * (maps[0] @ maps[0]))
    ).clip(-1, 1)
    return {"pattern_correlation": _ends(correlations), "amplitude_ratio": _ends(ratios)}


def _draw(maps: np.ndarray, strength: np.ndarray, model: Pool, settings: Statistics) -> _Draws:
    """Draw composites whose events are `strength` times as strong as the observed ones.

    `maps` are the observed composite, its pattern by regression, and samples of weather.
    """
    composite, pattern, weather = maps[0], maps[1], maps[2:]
    products, along = weather @ weather.T, weather @ pattern / np.linalg.norm(pattern)
    random = np.random.default_rng(settings.seed)
    # A composite's noise is a sum of the samples with random signs. Unlike drawing them with
    # replacement, this does not exaggerate how much the size of the noise varies.
    theirs, ours = (
        random.choice([-1.0, 1.0], (settings.samples, len(weather)))
        * np.sqrt(factor / len(weather))
        for factor in (model.observed.noise_factor(), model.noise_factor)
    )
    their_square, our_square = (np.sum(signs @ products * signs, 1) for signs in (theirs, ours))
    # The two noises are independent, so a sample's product with itself does not belong here.
    both = np.sum(ours @ (products - np.diag(products.diagonal())) * theirs, 1)
    their_part, our_part = theirs @ along, ours @ along
    # The true response S has |S + noise| = |O|. If the noise alone exceeds that, none is seen.
    seen = np.sqrt((composite @ composite - their_square + their_part**2).clip(0))
    true = (seen - their_part).clip(0)
    own = true * strength
    cross = own * (true + their_part) + true * our_part + both
    return _Draws(cross, own**2 + 2 * own * our_part + our_square)


def event_strength(model: Pool) -> tuple[float, float]:
    """Estimate how much the strength of the events varies between records as long as the observed.

    ENSO's strength drifts over decades. The samples of that are the slowest change within each
    record, the observed included, and the differences between the members.

    Parameters
    ----------
    model
        A free-running ensemble, with its reference.

    Returns
    -------
    variance
        Of the logarithm of the mean index of El Nino minus La Nina winters.
    freedom
        The degrees of freedom of that estimate.
    """
    index = model.observed.events["index"].values[0]
    changes = strength_changes(index) ** 2
    between = np.var(np.log(model.contrasts)) * model.means.seasons
    squares = _FAST_FREEDOM * changes[1:].mean() + changes[0] + sum(model.drifts) + between
    freedom = _FAST_FREEDOM + 2 * model.members
    return squares / freedom / index.size, freedom


def variability_range(model: Pool, areas: np.ndarray) -> Range:
    r"""Return the range of `variability_ratio`, from how much the size of a winter's noise varies.

    Parameters
    ----------
    model
        The ensemble, with its reference.
    areas
        The weight of each cell, in the shape of the grid.

    Returns
    -------
    lower, upper
        The ends of the 5-95% range, which are each other's reciprocals.

    Notes
    -----
    With :math:`s` the standard error of the logarithm of the ratio of variances, and :math:`t`
    Student's 95th percentile, the ends are

    .. math:: \exp(\pm t s / 2)
    """
    observed = model.observed
    sizes = residual_norms(residuals(observed.anomalies(), observed.regressors()), areas)
    sizes, freedom = sizes / sizes.mean(), sizes.size - 3
    if model.forced and model.norms.any():
        # Pairing the winters removes the variability that the forcing gives to both.
        variance = np.var(sizes - model.norms / model.norms.mean(), ddof=1) / freedom
    else:
        # An ocean's variability comes in spells, so its years are not independent.
        regressors = design(np.arange(sizes.size))
        left = residuals(sizes, regressors)
        samples = squared_errors(left[:, None], regressors, lag_one(left))[0]
        variance = samples.mean() * sizes.size * (1 / freedom + 1 / model.noise.freedom)
        freedom = samples.size
    reach = stdtrit(freedom, QUANTILES[1]) * np.sqrt(variance) / 2  # of the ratio's logarithm
    return float(np.exp(-reach)), float(np.exp(reach))


def _ends(draws: np.ndarray) -> Range:
    lower, upper = np.quantile(draws, QUANTILES)
    return float(lower), float(upper)
