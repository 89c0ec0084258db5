"""A model's teleconnection against the observed one: where they disagree, and a scorecard."""

import numpy as np
import xarray as xr

from tradewind.climate.regions import Box, pattern_correlation
from tradewind.diagnostics.teleconnection.amplitude import amplitude_ratio
from tradewind.diagnostics.teleconnection.bootstrap import interval, outside
from tradewind.diagnostics.teleconnection.responses import contrasts
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.significance import q_values
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.errors import TradewindError


def evaluate(model: Winters, observed: Winters, settings: Statistics) -> xr.Dataset:
    """Score a model's composite against the observed one, and map where they disagree.

    Parameters
    ----------
    model, observed
        Records on the same grid. If both are forced, only their common winters are used.
    settings
        Gives the bootstrap's size and seed, and the region of the scores.

    Returns
    -------
    xarray.Dataset
        The model's `lower`, `upper` and `width` for composites with the observed numbers of events,
        `width_difference`, `pattern_correlation`, and the variables in `variables.SIDES` and
        `variables.SCORES`. Comparisons with the range of the members are missing if there is only
        one member.

    Raises
    ------
    TradewindError
        If the records share fewer than three cells north of `settings.north_of`.
    """
    model, observed = model.alongside(observed), observed.alongside(model)
    ours, theirs = model.composite(), observed.composite()
    result, seen = (interval(w, observed.counts, settings) for w in (model, observed))
    composites = widths = xr.full_like(ours, np.nan).expand_dims("member")
    if len(members := model.members()) > 1:
        composites = xr.concat([m.composite() for m in members], "member")
        widths = xr.concat(
            [interval(m, observed.counts, settings).width for m in members], "member"
        )
    beyond = outside(theirs, result.lower, result.upper)

    region = Box("compared", settings.north_of, 90, 0, 360)
    areas = model.grid.areas * region.contains(model.grid) * (ours + theirs).notnull().values
    if np.count_nonzero(areas) < 3:
        raise TradewindError(
            f"it shares no region north of {settings.north_of:g}N with the reanalysis. "
            "Give fields that overlap there, or set `north_of`."
        )

    def mean(values: np.ndarray | xr.DataArray) -> float:
        return float(np.average(np.asarray(values)[areas > 0], weights=areas[areas > 0]))

    bias = q_values(contrasts(model, observed)[-1].p_value, model.grid.dims)
    ratio, lower, upper = amplitude_ratio(model, observed, areas)
    return result.assign(
        width_difference=result.width - seen.width,
        observed_outside_range=beyond,
        observed_outside_members=_outside_all(theirs, composites),
        observed_width_outside_members=_outside_all(seen.width, widths),
        share_outside_range=mean(abs(beyond)),
        share_biased=mean(bias <= 0.05),
        pattern_correlation=pattern_correlation(ours, theirs, region),
        amplitude_ratio=ratio,
        amplitude_ratio_lower=lower,
        amplitude_ratio_upper=upper,
        variability_ratio=np.sqrt(mean(_noise(model)) / mean(_noise(observed))),
        width_ratio=mean(result.width) / mean(seen.width),
    )


def _outside_all(value: xr.DataArray, members: xr.DataArray) -> xr.DataArray:
    return outside(value, members.min("member", skipna=False), members.max("member", skipna=False))


def _noise(winters: Winters) -> np.ndarray:
    """Return the variance of winters about a fit to Nino3.4 and a trend, averaged over members."""
    years = winters.maps.winter.values
    total = np.zeros(winters.grid.shape)
    for maps, index in zip(winters.maps.values, winters.events["index"].values, strict=True):
        # With an orthonormal basis, one projection fits all points at once.
        basis = np.linalg.qr(np.c_[np.ones(years.size), years - years.mean(), index]).Q
        values = maps.reshape(years.size, -1).astype(float)
        residuals = values - basis @ (basis.T @ values)
        total += (residuals**2).sum(0).reshape(total.shape) / (years.size - 3)
    return total / len(winters.maps)
