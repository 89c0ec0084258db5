"""Why estimates of the feedback differ: models, temperature and internal variability."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.feedback import anomalies, monitor, regions
from tradewind.feedback.uncertainty import deviation


def typical(feedback: xr.DataArray, dim: str) -> float:
    """The standard deviation along `dim`, averaged over the windows that have one."""
    return float(deviation(feedback, dim).mean())


def from_temperature(learner: monitor.Learner, records: Sequence[xr.Dataset]) -> xr.Dataset:
    """The `spread` of the learner's feedback between records of anomaly maps.

    `land_share` is the share of its variance that is left when all have the same, mean, ocean.
    Only the last run of years that all records observe well counts. Both figures are missing if
    that is shorter than a window, or if there is one record.
    """
    records = xr.align(*records)
    observed = [record.observed for record in records if "observed" in record]
    if observed:
        poor = (xr.concat(observed, "record") < monitor.OBSERVED).any("record")
        later = poor.year > poor.year.values[poor.values].max(initial=-1)
        records = [record.isel(year=later.values) for record in records]
    if len(records) < 2 or records[0].year.size < windows.LENGTH:
        return xr.Dataset({"spread": np.nan, "land_share": np.nan})
    ocean, land = sum(record.maps for record in records) / len(records), regions.mask("land")

    def spread(versions: Sequence[xr.Dataset]) -> xr.DataArray:
        each = [monitor.slopes(monitor.respond(learner, r.maps), r.temperature) for r in versions]
        return deviation(xr.concat(each, "record").mean("seed"), "record").mean()

    whole = spread(records)
    left = spread([anomalies.with_maps(r, r.maps.where(land, ocean)) for r in records])
    return xr.Dataset({"spread": whole, "land_share": (left / whole.where(whole > 0)) ** 2})


def partition(models: float, one_model: float, temperature: float, land: float) -> xr.DataArray:
    """Shares of the variance between models, along `spread_source`.

    They are differences of sample variances, so one can fall below zero.

    Parameters
    ----------
    models, one_model, temperature
        Standard deviations of the feedback: between models, between the runs of one model, and
        between temperature records under one learner. What needs a missing one is missing.
    land
        The `land_share` of the last.
    """
    within, pattern = (np.array([one_model, temperature]) / models) ** 2
    shares = {
        "models": 1 - within,
        "internal-variability": within - pattern,
        "land-temperature": pattern * land,
        "ocean-temperature": pattern * (1 - land),
    }
    return xr.DataArray(list(shares.values()), {"spread_source": list(shares)})
