"""Why estimates of the feedback differ: models, temperature and internal variability."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate.windows import LENGTH
from tradewind.feedback import anomalies, monitor, regions
from tradewind.feedback.uncertainty import deviation


def mean_deviation(feedback: xr.DataArray, dim: str) -> float:
    """Return the sample standard deviation along a dimension, averaged over the windows.

    Parameters
    ----------
    feedback
        Feedbacks (year, dim). Windows with fewer than two values are skipped.
    dim
        The dimension of the models or runs to compare.
    """
    return float(deviation(feedback, dim).mean())


def from_temperature(
    learner: monitor.Learner, records: Sequence[xr.Dataset], length: int = LENGTH
) -> xr.Dataset:
    """Measure how much the feedback differs between temperature records under one learner.

    Only the years after the last poorly observed year of any record are used.

    Parameters
    ----------
    learner
        Predicts the response.
    records
        Anomaly `maps` with their global `temperature`, such as products or model runs.
    length
        The years in a window.

    Returns
    -------
    xr.Dataset
        `spread`, the standard deviation between records in W m-2 K-1, averaged over windows, and
        `land_share`, the share of its square that remains when every record is given the mean ocean
        of all. Both are NaN if there are fewer than two records or no usable window, and the second
        also if the maps hold no land.
    """
    records = xr.align(*records)
    # Model runs have no gaps, and so no `observed` variable.
    observed = [record.observed for record in records if "observed" in record]
    if observed:
        poor = (xr.concat(observed, "record") < anomalies.OBSERVED).any("record")
        after_gaps = poor.year > poor.year.values[poor.values].max(initial=-1)
        records = [record.isel(year=after_gaps.values) for record in records]
    if len(records) < 2 or records[0].year.size < length:
        return xr.Dataset({"spread": np.nan, "land_share": np.nan})
    mean_maps = xr.concat([record.maps for record in records], "record").mean("record")
    land = regions.mask("land")

    def spread(versions: Sequence[xr.Dataset]) -> xr.DataArray:
        each = [
            monitor.slopes(monitor.respond(learner, r.maps), r.temperature, length)
            for r in versions
        ]
        return deviation(xr.concat(each, "record").mean("seed"), "record").mean()

    total = spread(records)
    if not mean_maps.where(land, 0).any():
        return xr.Dataset({"spread": total, "land_share": np.nan})
    remaining = spread([anomalies.with_maps(r, r.maps.where(land, mean_maps)) for r in records])
    return xr.Dataset({"spread": total, "land_share": (remaining / total.where(total > 0)) ** 2})


def partition(models: float, one_model: float, temperature: float, land: float) -> xr.DataArray:
    """Split the variance of the feedback between models into shares along `spread_source`.

    The shares sum to 1. They are differences of sample variances, so one can be negative.

    Parameters
    ----------
    models, one_model, temperature
        Standard deviations of the feedback: between models, between the runs of one model, and
        between temperature records under one learner. A share that needs a NaN one is NaN.
    land
        The `land_share` that goes with `temperature`.
    """
    within, pattern = (np.array([one_model, temperature]) / models) ** 2
    shares = {
        "models": 1 - within,
        "internal-variability": within - pattern,
        "land-temperature": pattern * land,
        "ocean-temperature": pattern * (1 - land),
    }
    return xr.DataArray(list(shares.values()), {"spread_source": list(shares)})
