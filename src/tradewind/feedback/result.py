"""Assembling the feedback result, for both a release and `tradewind.feedback_estimate`."""

import numpy as np
import xarray as xr

from tradewind.errors import TradewindError
from tradewind.feedback import regions, uncertainty
from tradewind.feedback.monitor import UNITS, combine
from tradewind.feedback.training_range import out_of_range


def assemble(
    estimates: xr.Dataset, trust: xr.Dataset, members: xr.DataArray | None = None
) -> xr.Dataset:
    """Combine estimates into the feedback, its 90% interval, and its attribution to regions.

    Parameters
    ----------
    estimates
        The result of `monitor.feedback` for one record, or several stacked along `product`.
    trust
        The networks' error statistics, as for `uncertainty.interval`.
    members
        The feedback (year, member) of an ensemble of one product, as for `uncertainty.interval`.

    Returns
    -------
    xr.Dataset
        The variables of `uncertainty.interval` and `regions.by_region`, with `attribution`,
        `pattern`, `feedback_by_seed`, `filled_fraction`, `out_of_range` and any `pattern_distance`.
        If `estimates` has a `product` dimension, the two maps are means over products, and the
        result also has `feedback_by_product`, `regional_feedback_by_product` and `product_count`.

    Raises
    ------
    TradewindError
        If the attribution does not sum to the feedback within 1e-4 W m-2 K-1 in every window.
    """
    has_products = "product" in estimates.dims
    stacked = estimates if has_products else estimates.expand_dims("product")
    names = ("attribution", "pattern", "feedback_by_seed", "filled_fraction", "pattern_distance")
    kept = estimates[[name for name in names if name in estimates]]
    result = uncertainty.interval(stacked, trust, members).merge(kept)
    if has_products:
        by_product = estimates.feedback_by_seed.mean("seed")
        result = result.assign(
            feedback_by_product=by_product,
            attribution=combine(estimates.attribution),
            pattern=combine(estimates.pattern).astype(np.float32),
            regional_feedback_by_product=regions.regional_sums(estimates.attribution),
            product_count=by_product.count("product"),
        )
    # Written with `not` so that a NaN fails the check too.
    error = abs(result.attribution.sum(["lat", "lon"]) - result.feedback).max(skipna=False)
    if not error < 1e-4:
        raise TradewindError(f"the attribution misses the feedback by {error:.2g} {UNITS}.")
    result = result.merge(regions.by_region(result.attribution, result.feedback))
    return result.assign(out_of_range=out_of_range(estimates, trust.training_range))
