"""The response to ENSO with its significance, and differences between two responses.

Members with the same forcing also share its other signals, such as a trend or a volcano. The tests
therefore treat the ensemble mean of a forced winter as one sample, and pair the winters of two
forced records. Hua et al. count every member's winter separately, and so does `pooled_p_value`.
"""

from collections.abc import Callable

import xarray as xr

from tradewind.diagnostics.teleconnection.pooling import Pool
from tradewind.diagnostics.teleconnection.regression import Fit
from tradewind.diagnostics.teleconnection.significance import Estimate, tested
from tradewind.diagnostics.teleconnection.winters import Sampled, Winters

EVENTS = ("el_nino", "la_nina", "composite")
Cases = Callable[[int], xr.DataArray]
"""Returns the winters of a phase (1 or -1), along the dimension `case`."""


def response(winters: Winters, name: str) -> xr.Dataset:
    """Return the composite of El Nino minus La Nina winters, with its tests.

    Parameters
    ----------
    winters
        The record.
    name
        The name of the composite. Its tests add `_p_value`, `_q_value` and `_pooled_p_value`.
    """
    estimate = composite_estimate(winters)
    if winters.forced and len(winters.maps) > 1:
        return tested(estimate, _means(winters.pooled)[2], name, winters.grid.dims)
    result = tested(estimate, None, name, winters.grid.dims)
    return result.assign({f"{name}_pooled_p_value": result[f"{name}_p_value"].copy()})


def composite_estimate(winters: Sampled) -> Estimate:
    """Estimate the mean of El Nino minus La Nina winters, with its sampling error.

    Parameters
    ----------
    winters
        The record.
    """
    return _means(winters.independent)[2]


def regression(fit: Fit, like: Winters, name: str) -> xr.Dataset:
    """Return the slope of all years on the index, with its t-test and false discovery rate.

    Parameters
    ----------
    fit
        From `Winters.fit`.
    like
        A record on the fit's grid.
    name
        The name of the slope. Its tests add `_p_value` and `_q_value`.
    """
    variance = like.on_grid(fit.variance / fit.index_squares)
    slope = Estimate(like.on_grid(fit.slope), variance, variance**2 / fit.freedom)
    return tested(slope, None, name, like.grid.dims)


def pooled_responses(model: Pool, prefix: str = "") -> xr.Dataset:
    """Like `responses`, for an ensemble that is not in memory. It lacks the paper's pooled test.

    Parameters
    ----------
    model
        The ensemble.
    prefix
        Put before every name.
    """
    like = model.observed
    composite = tested(composite_estimate(model), None, f"{prefix}composite", like.grid.dims)
    return composite.assign(regression(model.fit(), like, f"{prefix}regression"))


def responses(winters: Winters, prefix: str = "") -> xr.Dataset:
    """Return the `composite` and the `regression`, each with its tests.

    Parameters
    ----------
    winters
        The record.
    prefix
        Put before every name, such as "sst_".
    """
    slope = regression(winters.fit(), winters, f"{prefix}regression")
    return response(winters, f"{prefix}composite").assign(slope)


def difference(first: Winters, second: Winters, name: str) -> xr.Dataset:
    """Return one record's response minus another's, with its tests, along `events`.

    The entries for El Nino and La Nina alone are anomalies from each record's own mean winter.

    Parameters
    ----------
    first, second
        Records on the same grid. If both are forced, only their common winters are used.
    name
        The name of the difference. Its tests are named as in `response`.
    """
    first, second = first.alongside(second), second.alongside(first)
    both = zip(contrasts(first, second), _apart(first.pooled, second.pooled), strict=True)
    parts = [tested(estimate, pooled, name, first.grid.dims) for estimate, pooled in both]
    return xr.concat(parts, xr.DataArray(list(EVENTS), dims="events"))


def contrasts(first: Sampled, second: Sampled) -> list[Estimate]:
    """Estimate the first record minus the second, for each of `EVENTS`.

    Parameters
    ----------
    first, second
        Records on the same grid. If both are forced they are paired, and must have the same
        winters.
    """
    if first.forced and second.forced:
        return _means(lambda sign: first.independent(sign) - second.independent(sign))
    return _apart(first.independent, second.independent)


def _apart(first: Cases, second: Cases) -> list[Estimate]:
    return [a - b for a, b in zip(_means(first), _means(second), strict=True)]


def _means(cases: Cases) -> list[Estimate]:
    """Estimate the El Nino mean, the La Nina mean and their difference, as in `EVENTS`."""
    warm, cold = (Estimate.of(cases(sign), "case") for sign in (1, -1))
    return [warm, cold, warm - cold]
