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
