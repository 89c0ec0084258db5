"""The weighted network as a plane in zonal gradient and eastern SST (Zhu et al. 2025)."""

import numpy as np
import xarray as xr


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
