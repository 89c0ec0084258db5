"""The response to ENSO with its significance, and differences between two responses.

Members that share their forcing share its accidents too, such as a trend or a volcano. The tests
therefore take a forced winter's ensemble mean as one case, and pair the winters of two forced
records. Hua et al. count every member's winter, which `pooled_p_value` does.
"""

from collections.abc import Callable

import xarray as xr

from tradewind.diagnostics.teleconnection.significance import Estimate, tested
from tradewind.diagnostics.teleconnection.winters import Winters

EVENTS = ("el_nino", "la_nina", "composite")
Cases = Callable[[int], xr.DataArray]
"""Gives the winters of a phase."""


def response(winters: Winters, name: str) -> xr.Dataset:
    """The composite as `name`, with `name_p_value`, `name_q_value` and `name_pooled_p_value`."""
    return tested(
        _means(winters.independent)[2], _means(winters.pooled)[2], name, winters.grid.dims
    )


def difference(first: Winters, second: Winters, name: str) -> xr.Dataset:
    """Like `response`, for the first less the second on one grid, along `events`.

    El Nino and La Nina apart are anomalies from each record's own mean winter.
    """
    first, second = first.alongside(second), second.alongside(first)
    both = zip(contrasts(first, second), _apart(first.pooled, second.pooled), strict=True)
    parts = [tested(estimate, pooled, name, first.grid.dims) for estimate, pooled in both]
    return xr.concat(parts, xr.DataArray(list(EVENTS), dims="events"))


def contrasts(first: Winters, second: Winters) -> list[Estimate]:
    """The first less the second for each of `EVENTS`. Forced records must have the same winters."""
    if first.forced and second.forced:
        return _means(lambda sign: first.independent(sign) - second.independent(sign))
    return _apart(first.independent, second.independent)


def _apart(first: Cases, second: Cases) -> list[Estimate]:
    return [a - b for a, b in zip(_means(first), _means(second), strict=True)]


def _means(cases: Cases) -> list[Estimate]:
    warm, cold = (Estimate.of(cases(sign), "case") for sign in (1, -1))
    return [warm, cold, warm - cold]
