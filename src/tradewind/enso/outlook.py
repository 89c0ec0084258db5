"""Summaries of the paper's projection: its change, its distribution, its peak and a linear fit."""

import numpy as np
import xarray as xr

from tradewind.enso.constraint import across_models

_BIN = 0.05
"""The width of a histogram bin, in K."""


def change(projection: xr.DataArray, present: int, horizon: int) -> xr.Dataset:
    """Compute the change in amplitude between the present window and the horizon's.

    Parameters
    ----------
    projection
        The amplitude (year, ...), in K.
    present, horizon
        The last years of the two windows.

    Returns
    -------
    `change` in K, and `relative_change` as a fraction of the present amplitude. Both are missing if
    either window is.
    """
    ends = projection.reindex(year=[present, horizon])
    now, then = (ends.isel(year=position, drop=True) for position in (0, 1))
    return xr.Dataset({"change": then - now, "relative_change": then / now - 1})


def distributions(result: xr.Dataset, present: int, horizon: int) -> xr.Dataset:
    """Pool the future amplitudes of all models and windows, as in the paper's figure 5a.

    Parameters
    ----------
    result
        The result of `constrain`.
    present, horizon
        The windows that end after `present`, up to `horizon`, are pooled.

    Returns
    -------
    For each `kind` (constrained or raw), the histogram `distribution` (bin) in K-1, and its mean
    and standard deviation in K. `spread_reduction_warming_pattern_only` is 1 minus the ratio of the
    constrained to the raw standard deviation.
    """
    both = xr.Dataset({"constrained": result.paper_projection_by_model, "raw": result.raw_by_model})
    pooled = both.to_dataarray("kind").sel(year=slice(present + 1, horizon))
    dims = ("model", "year")
    # Bins lie on multiples of their width, so that they line up between releases.
    index = np.floor(pooled / _BIN)
    bins = np.arange(float(index.min()), float(index.max()) + 1)
    counts = (index == xr.DataArray(bins, {"bin": ((bins + 0.5) * _BIN).round(3)})).sum(dims)
    spread = pooled.std(dims, ddof=1)
    constrained, raw = (spread.sel(kind=kind, drop=True) for kind in both)
    return xr.Dataset(
        {
            "distribution": counts / pooled.count(dims) / _BIN,
            "distribution_mean": pooled.mean(dims),
            "distribution_spread": spread,
            "spread_reduction_warming_pattern_only": 1 - constrained / raw,
        }
    )


def reversal(result: xr.Dataset, groups: xr.DataArray, present: int) -> xr.Dataset:
    """Normalise the amplitudes by their present values, and find the year in which each peaks.

    Parameters
    ----------
    result
        The result of `constrain`.
    groups
        The result of `rank`. The models' own amplitudes are averaged within each group.
    present
        The last year of the last observed window.

    Returns
    -------
    `normalised_projection` and `turning_year`, and the groups' `normalised_raw` and
    `raw_turning_year`. A turning year is missing if the maximum from `present` on lies at either
    end of the series.
    """
    projection, raw = (
        series / series.sel(year=present, drop=True)
        for series in (result.paper_projection, result.raw_by_model)
    )
    by_group = across_models(raw.where(groups.rename(network="model")))[0]
    return xr.Dataset(
        {
            "normalised_projection": projection,
            "normalised_raw": by_group,
            "turning_year": _turning_year(projection, present),
            "raw_turning_year": _turning_year(by_group, present),
        }
    )


def _turning_year(series: xr.DataArray, present: int) -> xr.DataArray:
    series = series.sel(year=slice(present, None))
    year = series.idxmax("year")
    return year.where((year > present) & (year < series.year.where(series.notnull()).max("year")))


def approximate(amplitude: xr.DataArray, sst: xr.DataArray) -> xr.Dataset:
    """Fit the weighted network with a plane in zonal SST gradient and eastern SST.

    Parameters
    ----------
    amplitude
        The constrained amplitude (model, year), in K.
    sst
        The SST (box, model, year) of the central and the eastern box, in degC.

    Returns
    -------
    The plane's intercept, slopes, root-mean-square error and R^2 as `linear_*`, and
    `critical_warming_ratio` with its standard error.

    Notes
    -----
    Following Zhu et al. (2025), ordinary least squares fits

        amplitude = a + b (eastern - central) + c eastern

    Amplitude stays constant when the east warms b / (b + c) times as much as the centre: the
    critical warming ratio. Its standard error is a jackknife over models, since one model's windows
    overlap. It is missing for fewer than three models.
    """
    central, eastern = (sst.sel(box=box, drop=True) for box in ("central", "eastern"))
    columns = xr.Dataset(
        {"one": xr.ones_like(eastern), "gradient": eastern - central, "eastern": eastern}
    ).assign(amplitude=amplitude)
    table = columns.to_dataarray().transpose("model", "year", "variable").values
    (intercept, gradient_slope, eastern_slope), error, variance = _fit(table)
    ratio_error = np.nan
    if (count := len(table)) > 2:
        jackknife = np.array([_fit(np.delete(table, n, axis=0))[0] for n in range(count)])
        ratios = jackknife[:, 1] / jackknife[:, 1:].sum(axis=1)
        ratio_error = np.sqrt((count - 1) * np.var(ratios))
    return xr.Dataset(
        {
            "linear_intercept": intercept,
            "linear_gradient_slope": gradient_slope,
            "linear_eastern_slope": eastern_slope,
            "linear_rmse": np.sqrt(error),
            "linear_r2": 1 - error / variance,
            "critical_warming_ratio": gradient_slope / (gradient_slope + eastern_slope),
            "critical_warming_ratio_error": ratio_error,
        }
    )


def _fit(table: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Regress the last column on the others. Return the coefficients, the MSE and the variance."""
    rows = table[~np.isnan(table).any(axis=-1)].astype(float)
    x, y = rows[:, :-1], rows[:, -1]
    coefficients = np.linalg.lstsq(x, y)[0]
    return coefficients, float(np.mean((x @ coefficients - y) ** 2)), float(y.var())
