"""The 5-95% range of the scores that a perfect model would get for its response and variability.

A perfect model differs from the observations only by its weather and, if it runs freely, by its
draw of events. Its weather is at most the observed, so a noisy model cannot widen its ranges.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tradewind.diagnostics.teleconnection.amplitude import mean_square
from tradewind.diagnostics.teleconnection.bootstrap import QUANTILES
from tradewind.diagnostics.teleconnection.pooling import Pool, residual_norms
from tradewind.diagnostics.teleconnection.regression import design, residual_basis, residuals
from tradewind.diagnostics.teleconnection.settings import Statistics

Range = tuple[float, float]
_BLOCK_YEARS = 4
"""The index is resampled in blocks of about one cycle of ENSO, which keeps its memory."""
_YEARS_PER_FREEDOM = 9
"""The few strongest events decide how much their strength seems to vary."""
_HELD_VALUES = 1_000_000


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
        variance, freedom = event_strength(model, settings)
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


def event_strength(model: Pool, settings: Statistics) -> tuple[float, float]:
    """Estimate how much the strength of the events varies between records as long as the observed.

    The observed index is resampled. That cannot show changes slower than the record, so the spread
    of the ensemble's members counts too, if it is the larger.

    Parameters
    ----------
    model
        A free-running ensemble, with its reference.
    settings
        Gives the number of `samples` and the `seed`.

    Returns
    -------
    variance
        Of the logarithm of the mean index of El Nino minus La Nina winters.
    freedom
        The degrees of freedom of that estimate.
    """
    index = model.observed.events["index"].values[0].astype(float)
    random, years, contrasts = np.random.default_rng(settings.seed), np.arange(index.size), []
    parts = 1 + settings.samples * years.size // _HELD_VALUES
    for part in np.array_split(np.arange(settings.samples), parts):
        starts = random.integers(years.size, size=(years.size // _BLOCK_YEARS + 1, part.size))
        places = starts[years // _BLOCK_YEARS] + (years % _BLOCK_YEARS)[:, None]
        drawn = residuals(index[places % years.size], design(years))
        # A short record may have no event of a phase. Its most extreme year then stands in.
        warm = drawn >= np.minimum(drawn.std(0), drawn.max(0))
        cold = drawn <= np.maximum(-drawn.std(0), drawn.min(0))
        contrasts.append(drawn.mean(0, where=warm) - drawn.mean(0, where=cold))
    variance = np.log(np.concatenate(contrasts)).var()
    freedom, others = max(years.size / _YEARS_PER_FREEDOM, 2), model.members - 1
    spread = np.var(np.log(model.contrasts)) * model.means.seasons / years.size
    pooled = (freedom * variance + spread) / (freedom + others)
    return max(variance, pooled), freedom + others


def variability_range(model: Pool, areas: np.ndarray) -> Range:
    """Return the range of `variability_ratio`, from how much the size of a winter's noise varies.

    Parameters
    ----------
    model
        The ensemble, with its reference.
    areas
        The weight of each cell, in the shape of the grid.
    """
    observed = model.observed
    sizes = residual_norms(residuals(observed.anomalies(), observed.regressors()), areas)
    sizes, freedom = sizes / sizes.mean(), sizes.size - 3
    if model.forced and model.norms.any():
        # Pairing the winters removes the variability that the forcing gives to both.
        variance = np.var(sizes - model.norms / model.norms.mean(), ddof=1) / freedom
    else:
        variance = sizes.var(ddof=1) * (1 / freedom + 1 / model.noise.freedom)
    reach = stdtrit(freedom, QUANTILES[1]) * np.sqrt(variance) / 2  # of the ratio's logarithm
    return float(np.exp(-reach)), float(np.exp(reach))


def _ends(draws: np.ndarray) -> Range:
    lower, upper = np.quantile(draws, QUANTILES)
    return float(lower), float(upper)
