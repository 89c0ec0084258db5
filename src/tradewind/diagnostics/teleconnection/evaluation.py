"""The scores of an ensemble that is held in memory, with the paper's comparisons beside them."""

import numpy as np
import xarray as xr

from tradewind.climate.regions import Box
from tradewind.diagnostics.teleconnection.bootstrap import interval, outside
from tradewind.diagnostics.teleconnection.scores import area_mean, pool, scored_areas, scores
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.winters import Winters


def evaluate(
    model: Winters, observed: Winters, settings: Statistics, region: Box | None = None
) -> xr.Dataset:
    """Score a model's composite against the observed one, and map where they disagree.

    Parameters
    ----------
    model, observed
        Records on the same grid. If both are forced, only their common winters are used.
    settings
        Gives the bootstrap's size and seed.
    region
        The region of the scores. By default the one that `settings` gives to a height.

    Returns
    -------
    xarray.Dataset
        The result of `scores.scores` without `difference`, and the paper's comparisons: the
        model's `lower`, `upper` and `width` for composites with the observed numbers of events,
        `width_difference`, `width_ratio`, and where the observations lie outside that range and
        outside the members. Comparisons with the members are missing if there is only one.
    """
    region = region or settings.scored_region()
    model, observed = model.alongside(observed), observed.alongside(model)
    scored = scores(pool(model.members(), observed, region), region, settings)
    # `responses.difference` gives the same for each phase too.
    scored = scored.drop_vars([name for name in scored if str(name).startswith("difference")])
    ours, theirs = model.composite(), observed.composite()
    result, seen = (interval(w, observed.counts, settings) for w in (model, observed))
    composites = widths = xr.full_like(ours, np.nan).expand_dims("member")
    if len(members := model.members()) > 1:
        composites = xr.concat([m.composite() for m in members], "member")
        widths = xr.concat(
            [interval(m, observed.counts, settings).width for m in members], "member"
        )
    beyond = outside(theirs, result.lower, result.upper)
    areas = scored_areas(observed, ours + theirs, region)
    return result.assign(scored).assign(
        width_difference=result.width - seen.width,
        observed_outside_bootstrap_range=beyond,
        observed_outside_members=_outside_all(theirs, composites),
        observed_width_outside_members=_outside_all(seen.width, widths),
        share_outside_bootstrap_range=area_mean(abs(beyond), areas),
        width_ratio=area_mean(result.width, areas) / area_mean(seen.width, areas),
    )


def _outside_all(value: xr.DataArray, members: xr.DataArray) -> xr.DataArray:
    return outside(value, members.min("member", skipna=False), members.max("member", skipna=False))
