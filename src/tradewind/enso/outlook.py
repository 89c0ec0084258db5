"""What the paper reads off the projection: its change, its distribution and its turn."""

import numpy as np
import xarray as xr

from tradewind.enso.constraint import across_models

_BIN = 0.05


def change(projection: xr.DataArray, present: int, horizon: int) -> xr.Dataset:
    """From the window that ends in `present` to the one that ends in `horizon`."""
    ends = projection.reindex(year=[present, horizon])
    now, then = (ends.isel(year=position, drop=True) for position in (0, 1))
    return xr.Dataset({"change": then - now, "relative_change": then / now - 1})


def distributions(result: xr.Dataset, present: int, horizon: int) -> xr.Dataset:
    """Amplitudes of all models and windows after `present`, pooled as in the paper's figure 5a."""
    both = xr.Dataset({"constrained": result.projection_by_model, "raw": result.raw_by_model})
    pooled = both.to_dataarray("kind").sel(year=slice(present + 1, horizon))
    dims = ("model", "year")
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
    """Amplitudes over their values at `present`, and the year of each one's later maximum.

    A series whose maximum is at either end does not turn, and its year is missing.
    """
    projection, raw = (
        series / series.sel(year=present, drop=True)
        for series in (result.projection, result.raw_by_model)
    )
    by_group = across_models(raw.where(groups.rename(network="model")))[0]
    return xr.Dataset(
        {
            "normalised_projection": projection,
            "normalised_raw": by_group,
            "turning_year": _turn(projection, present),
            "raw_turning_year": _turn(by_group, present),
        }
    )


def _turn(series: xr.DataArray, present: int) -> xr.DataArray:
    series = series.sel(year=slice(present, None))
    year = series.idxmax("year")
    return year.where((year > present) & (year < series.year.where(series.notnull()).max("year")))


def approximate(amplitude: xr.DataArray, sst: xr.DataArray) -> xr.Dataset:
    """Fit `amplitude` (model, year) to the two boxes' `sst` (box, model, year) in degC.

    Amplitude is steady where the east warms `critical_warming_ratio` times as much as the centre.
    The ratio's standard error is a jackknife over models, since one model's windows overlap; it
    needs three of them.
    """
    central, eastern = (sst.sel(box=box, drop=True) for box in ("central", "eastern"))
    columns = xr.Dataset(
        {"one": xr.ones_like(eastern), "gradient": eastern - central, "eastern": eastern}
    ).assign(amplitude=amplitude)
    table = columns.to_dataarray().transpose("model", "year", "variable").values
    (intercept, gradient, warmth), errors, total = _fit(table)
    ratio_error = np.nan
    if (count := len(table)) > 2:
        without = np.array([_fit(np.delete(table, n, axis=0))[0] for n in range(count)])
        ratio_error = np.sqrt((count - 1) * np.var(without[:, 1] / without[:, 1:].sum(axis=1)))
    return xr.Dataset(
        {
            "linear_intercept": intercept,
            "linear_gradient_slope": gradient,
            "linear_eastern_slope": warmth,
            "linear_rmse": np.sqrt(errors),
            "linear_r2": 1 - errors / total,
            "critical_warming_ratio": gradient / (gradient + warmth),
            "critical_warming_ratio_error": ratio_error,
        }
    )


def _fit(table: np.ndarray) -> tuple[np.ndarray, float, float]:
    rows = table[~np.isnan(table).any(axis=-1)].astype(float)
    x, y = rows[:, :-1], rows[:, -1]
    coefficients = np.linalg.lstsq(x, y)[0]
    return coefficients, float(np.mean((x @ coefficients - y) ** 2)), float(y.var())
