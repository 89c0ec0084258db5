"""A model's scores against a reference, each beside the range that a perfect model would get."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from tradewind.climate.regions import Box, pattern_correlation
from tradewind.diagnostics.teleconnection import perfect
from tradewind.diagnostics.teleconnection.amplitude import amplitude_ratio
from tradewind.diagnostics.teleconnection.bootstrap import QUANTILES, outside
from tradewind.diagnostics.teleconnection.mean_state import ROUNDING, Scored, mean_state
from tradewind.diagnostics.teleconnection.pooling import Pool
from tradewind.diagnostics.teleconnection.regression import Fit
from tradewind.diagnostics.teleconnection.responses import composite_estimate, contrasts
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.significance import tested
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.errors import TradewindError


class NoOverlapError(TradewindError):
    """A model and its reference share too few cells in the region of the scores."""


class ConstantReferenceError(TradewindError):
    """A reference has no variability apart from the index and a trend, so noise has no scale."""


def pool(members: Iterable[Winters], observed: Winters, region: Box) -> Pool:
    """Reduce an ensemble to what `scores` needs, holding one member at a time.

    Parameters
    ----------
    members
        Records of one member each, on the grid of `observed`.
    observed
        The reference.
    region
        The region of the scores.
    """
    held = observed.maps.notnull().values.all((0, 1))
    return Pool(members, observed, observed.grid.areas * region.contains(observed.grid) * held)


def scores(model: Pool, region: Box, settings: Statistics) -> xr.Dataset:
    """Score an ensemble against its reference, and map where they disagree.

    Parameters
    ----------
    model
        From `pool`, with the same region.
    region
        The region of the scores.
    settings
        Gives the size and seed of the resampling.

    Returns
    -------
    xarray.Dataset
        Each of `variables.RANGED` with its `_perfect_lower` and `_perfect_upper`, the amplitude
        ratio's own interval, `share_biased`, `share_outside_range` and `shared_winters`. The maps
        are `difference` with its tests, `bias`, `trend_difference`, `prediction_lower`,
        `prediction_upper` and `observed_outside_range`.

    Raises
    ------
    NoOverlapError
        If the records share fewer than three cells in the region.
    """
    observed = model.observed
    ours, theirs = composite_estimate(model).value, observed.composite()
    areas = scored_areas(observed, ours + theirs, region)
    seen = Fit.of(observed.anomalies(), observed.regressors())
    if not area_mean(seen.variance, areas) > 0:
        raise ConstantReferenceError("the reference does not vary from year to year. Give another.")
    reach = _prediction_reach(model) + ROUNDING * np.sqrt(seen.variance)
    lower, upper = ours - observed.on_grid(reach), ours + observed.on_grid(reach)
    beyond = outside(theirs, lower, upper)
    error = tested(contrasts(model, observed)[-1], None, "difference", observed.grid.dims)

    ratio, least, most = amplitude_ratio(model, observed, areas)
    variability = np.sqrt(area_mean(model.noise.variance, areas) / area_mean(seen.variance, areas))
    ranges = perfect.response_ranges(model, areas, settings)
    index = observed.events["index"].values[0]
    years = observed.maps.winter.values
    state = mean_state(model.means, observed.maps.values[0], years, areas, model.forced, index)
    with np.errstate(invalid="ignore"):  # a field without any response has no pattern
        correlation = pattern_correlation(ours, theirs, region)
    ranged = {
        "pattern_correlation": (correlation, *ranges["pattern_correlation"]),
        "amplitude_ratio": (ratio, *ranges["amplitude_ratio"]),
        "variability_ratio": (variability, *perfect.variability_range(model, areas)),
        "mean_bias": state.mean_bias,
        "rms_bias": state.rms_bias,
        "trend_error": state.trend_error,
    }
    return (
        with_ranges(ranged)
        .assign(error)
        .assign(
            amplitude_ratio_lower=least,
            amplitude_ratio_upper=most,
            share_biased=area_mean(error.difference_q_value <= 0.05, areas),
            share_outside_range=area_mean(abs(beyond), areas),
            shared_winters=np.int32(state.years),
            bias=observed.on_grid(state.bias),
            trend_difference=observed.on_grid(state.trend),
            prediction_lower=lower,
            prediction_upper=upper,
            observed_outside_range=beyond,
        )
    )


def with_ranges(scored: dict[str, Scored]) -> xr.Dataset:
    """Return scores as variables, each with its `_perfect_lower` and `_perfect_upper`.

    Parameters
    ----------
    scored
        The score and the two ends of its range, by name.
    """
    ends = ("", "_perfect_lower", "_perfect_upper")
    return xr.Dataset(
        {
            name + end: float(value)
            for name, values in scored.items()
            for end, value in zip(ends, values, strict=True)
        }
    )


def scored_areas(like: Winters, held: xr.DataArray, region: Box) -> np.ndarray:
    """Return the area of each cell that is scored, and 0 for the others.

    Parameters
    ----------
    like
        A record on the grid.
    held
        A map that is missing wherever the model or the reference is.
    region
        The region of the scores.

    Raises
    ------
    NoOverlapError
        If fewer than three cells are left.
    """
    areas = like.grid.areas * region.contains(like.grid) * held.notnull().values
    if np.count_nonzero(areas) < 3:
        raise NoOverlapError(
            f"it shares too few cells with the reference in the region of the scores "
            f"({region.name}). Give fields that overlap there, or set --region, or `region`."
        )
    return areas


def area_mean(values: np.ndarray | xr.DataArray, areas: np.ndarray) -> float:
    """Return the weighted mean of a map. A cell of zero weight may be missing.

    Parameters
    ----------
    values
        One value for each cell, flat or in the shape of the grid.
    areas
        From `scored_areas`.
    """
    used = areas.ravel() > 0
    return float(np.average(np.ravel(values)[used], weights=areas.ravel()[used]))


def _prediction_reach(model: Pool) -> np.ndarray:
    """Return half the width of the 90% t prediction interval for the observed composite.

    With M members, n+ and n- events and winters of variance s^2, the variance is about
    s^2 (1/n+ + 1/n-) (1 + 1/M).
    """
    observed, noise, members = model.observed, model.noise, model.members
    factor = observed.noise_factor() + model.noise_factor
    if not model.forced:
        # Another record also has events of another strength, and the response follows them.
        strength = perfect.event_strength(model)[0]
        strength *= 1 + observed.maps.winter.size / model.means.seasons
        variance = (
            noise.variance * factor + (noise.slope * np.mean(model.contrasts)) ** 2 * strength
        )
        freedom = noise.freedom
    elif members > 1:
        # What forced members share, the observations share too. Only their spread is weather.
        mean = Fit.of(model.mean.anomalies(), observed.regressors())
        freedom = noise.freedom - mean.freedom
        spread = (noise.residual_squares - members * mean.residual_squares).clip(0)
        variance = spread / freedom * factor
    else:
        # One run has no spread, so its differences from the observed winters stand in for it.
        apart = Fit.of(model.mean.anomalies() - observed.anomalies(), observed.regressors())
        variance, freedom = apart.variance / 2 * factor, apart.freedom
    return stdtrit(freedom, QUANTILES[1]) * np.sqrt(variance)
