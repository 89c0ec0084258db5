"""The trust card: what speaks for and against the weighted network."""

import xarray as xr

from tradewind.enso import model_as_truth
from tradewind.enso.constraint import across_models, combine, weigh
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.significance import has_skill, significance


def observed_skill(
    observed: xr.DataArray, estimated: xr.DataArray, settings: EnsoSettings
) -> xr.Dataset:
    """The tests of `significance`, and the verdict. Skill in sample is never demonstrated."""
    tested = significance(observed, estimated, settings.surrogates, settings.network.seed)
    passed = has_skill(tested, settings.significance) and settings.stop_on == "validation"
    return tested.assign(skill_demonstrated=int(passed))


def against_baselines(
    observed: xr.DataArray, estimated: xr.DataArray, emulated: xr.DataArray, scores: xr.Dataset
) -> xr.Dataset:
    """The networks' skill figures and projection, with each `baseline` in their place.

    `scores` holds the baselines' validation skill and their model-as-truth scores.
    """
    each = []
    for name in estimated.baseline.values:
        own = {"baseline": name}
        weighed = weigh(observed, estimated.sel(own, drop=True))
        found = weighed[["observed_correlation", "constrained_correlation"]]
        by_model = combine(weighed, emulated.sel(own, drop=True))
        each.append(found.assign(projection=across_models(by_model)[0]))
    kept = ["validation_correlation", "validation_rmse"]
    kept += ["truth_future_correlation", "truth_future_rmse"]
    result = xr.concat(each, estimated.baseline).merge(scores[kept], join="exact")
    result["left_out_rmse"] = model_as_truth.summarise(scores).left_out_rmse
    return result.rename({name: f"baseline_{name}" for name in result.data_vars})
