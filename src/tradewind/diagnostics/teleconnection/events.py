"""The years of each phase of an SST index, for the response in any season."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years, name_years, season_means
from tradewind.climate.seasons import Season
from tradewind.diagnostics.enso_events import FEWEST_WINTERS, classify
from tradewind.diagnostics.teleconnection.settings import Response
from tradewind.errors import TradewindError


def events_of(
    monthly: xr.DataArray, settings: Response, baseline: Years | None = None
) -> xr.Dataset:
    """Classify each year by an index. November to January follows Deser et al. (2017).

    Parameters
    ----------
    monthly
        The monthly index in degC or K, along `time`.
    settings
        Gives the seasons of the index and of the response.
    baseline
        The first and last year that set the trend and the threshold; by default all.

    Returns
    -------
    xarray.Dataset
        `index` and `phase`, as from `enso_events.classify`. `winter` is the year in which the
        season of the response begins.
    """
    months = settings.index_months
    lead = years_ahead(months, settings.months)
    if months.name != "NDJ":
        means = season_means(monthly, months.first_month, months.length, "winter")
        return events_of_means(
            means.assign_coords(winter=means.winter + lead).dropna("winter"), baseline
        )
    events = classify(monthly, baseline and (baseline[0] - lead, baseline[1] - lead))
    return events.assign_coords(winter=events.winter.values + lead)


def years_ahead(index: Season, response: Season) -> int:
    """Return 1 if the index is that of the year before the response, or else 0.

    The index's season is the last one to begin before the response's season ends.

    Parameters
    ----------
    index, response
        The two seasons.
    """
    return -((response.first_month + response.length - 1 - index.first_month) // 12)


def events_of_means(means: xr.DataArray, baseline: Years | None = None) -> xr.Dataset:
    """Classify seasonal means of an index: detrended, and beyond one standard deviation.

    Parameters
    ----------
    means
        One value for each `winter`, in degC or K.
    baseline
        The first and last year that set the trend and the threshold; by default all.

    Returns
    -------
    xarray.Dataset
        By `winter`: the detrended `index` in K, with the attribute `threshold`, and `phase`, which
        is 1 above the threshold, -1 below its negative, and otherwise 0.

    Raises
    ------
    TradewindError
        If the record lacks a year of the baseline, or the baseline has fewer than 10 years.

    Examples
    --------
    >>> values = [0, 2, 0, -2, 0, 0, -2, 0, 2, 0]
    >>> events = events_of_means(xr.DataArray(values, {"winter": np.arange(2000, 2010)}))
    >>> events.phase.values.tolist(), round(events["index"].threshold ** 2, 6)
    ([0, 1, 0, -1, 0, 0, -1, 0, 1, 0], 1.6)
    """
    years = means.winter.values
    first, last = baseline or (years.min(initial=10**6), years.max(initial=0))
    used = (years >= first) & (years <= last)
    if used.sum() < FEWEST_WINTERS:
        raise TradewindError(
            f"{used.sum()} seasons are too few to set a threshold. Give {FEWEST_WINTERS} or more."
        )
    if used.sum() <= last - first:
        absent = np.setdiff1d(
            np.arange(max(first, years[0] - 1), min(last, years[-1] + 1) + 1), years
        )
        raise TradewindError(
            f"the record lacks the season of {name_years(absent)}. Choose years within the record."
        )
    trend = np.polynomial.Polynomial.fit(years[used], means.values[used].astype(float), 1)
    index = means.values - trend(years)
    threshold = float(index[used].std())
    phase = (np.sign(index) * (np.abs(index) > threshold)).astype("int8")
    return xr.Dataset(
        {"index": ("winter", index, {"threshold": threshold}), "phase": ("winter", phase)},
        {"winter": years},
    )
