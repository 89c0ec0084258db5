"""The long name and units of everything in the `enso` release."""

import xarray as xr

from tradewind.climate.grids import PACIFIC

_PROJECTION = {
    "projection": ("constrained ENSO amplitude", "K"),
    "projection_lower": ("lower end of the predictive interval", "K"),
    "projection_upper": ("upper end of the predictive interval", "K"),
    "predictive_spread": ("standard deviation behind the predictive interval", "K"),
    "spread_by_source": ("standard deviation from each source; the squares add up", "K"),
    "spread_warming_pattern_only": (
        "standard deviation over warming patterns; it omits all other uncertainty",
        "K",
    ),
    "projection_by_model": ("constrained ENSO amplitude for each model's warming pattern", "K"),
    "projection_equal_weights": ("the projection with all networks weighted equally", "K"),
    "change": ("projection at the horizon less that in the last observed window", "K"),
    "relative_change": ("that change over the projection in the last observed window", "1"),
    "raw_projection": ("the models' own ENSO amplitude, mean over models", "K"),
    "raw_by_model": ("each model's own ENSO amplitude", "K"),
    "raw_spread": ("standard deviation of the models' own amplitude", "K"),
    "distribution": ("density of amplitude over models and future windows to the horizon", "K-1"),
    "distribution_mean": ("mean of that distribution", "K"),
    "distribution_spread": ("standard deviation of that distribution", "K"),
    "spread_reduction_warming_pattern_only": (
        "1 less constrained over raw spread; the constrained omits three sources of uncertainty",
        "1",
    ),
    "normalised_projection": ("projection over its value in the last observed window", "1"),
    "normalised_raw": ("the models' own amplitude, likewise, mean over a group", "1"),
    "turning_year": ("last year of the future window in which the projection peaks", "year"),
    "raw_turning_year": ("last year of the future window in which a group's mean peaks", "year"),
    "box_sst": ("observed reference SST of a box plus the models' mean warming", "degC"),
    "linear_intercept": ("intercept of the plane fitted to the constrained amplitudes", "K"),
    "linear_gradient_slope": ("its slope on eastern less central SST", "K K-1"),
    "linear_eastern_slope": ("its slope on eastern SST in degC", "K K-1"),
    "linear_rmse": ("its root-mean-square error", "K"),
    "linear_r2": ("the share of variance that it explains", "1"),
    "critical_warming_ratio": ("eastern over central warming that leaves amplitude steady", "1"),
    "critical_warming_ratio_error": ("its standard error, by a jackknife over models", "1"),
}
_NETWORKS = {
    "observed_amplitude": ("observed ENSO amplitude on the Pacific grid", "K"),
    "estimated_amplitude": ("the weighted, anchored network on observed mean states", "K"),
    "estimated_by_network": ("each network on observed mean states, before anchoring", "K"),
    "observed_correlation": ("correlation of each network with observed amplitude", "1"),
    "constrained_correlation": (
        "correlation of the weighted network with observed amplitude, which set the weights",
        "1",
    ),
    "equal_weights_correlation": ("that correlation with all networks weighted equally", "1"),
    "validation_correlation": ("correlation on the validation member", "1"),
    "validation_rmse": ("root-mean-square error on the validation member", "K"),
    "emulator_error": ("that error without the sampling noise of the member's amplitude", "K"),
    "rmse_by_learners": ("validation error of the mean of so many learners", "K"),
    "training_samples": ("windows that the network learnt from", "1"),
    "training_low": ("least value of each feature in the training samples", "K"),
    "training_high": ("greatest value of each feature in the training samples", "K"),
    "weight": ("weight of each model's network", "1"),
    "plausibility": ("the weights if every separate observed window counts; sets the spread", "1"),
    "best": ("1 for the half of the networks with most weight, rounded up", "1"),
    "anchor_offset": ("added to the weighted network to match the product's mean amplitude", "K"),
    "network_offset": ("added to each network to match the products' mean amplitude", "K"),
    "disagreement_scale": ("factor on the networks' variance, from the models' own amplitude", "1"),
    "relative_variability": ("sampling noise of a window and of the anchor, over amplitude", "1"),
    "pooled_observed_correlation": ("observed correlation of one network on all models", "1"),
    "pooled_validation_correlation": ("its correlation on all validation members", "1"),
    "pooled_validation_rmse": ("its root-mean-square error on all validation members", "K"),
}
_TRUST = {
    "skill_demonstrated": ("1 if the best and the weighted network are both significant", "1"),
    "p_value": ("chance that the best network does as well as this one without a real link", "1"),
    "constrained_p_value": ("that chance for the weighted network, weighted anew each time", "1"),
    "effective_windows": ("independent windows that the observed record is worth", "1"),
    "effective_models": ("effective number of networks, 1 over the sum of squared weights", "1"),
    "measured_coverage": ("share of left-out models' future windows inside the interval", "1"),
    "left_out_rmse": ("error on left-out models' future windows, given their pattern", "K"),
    "gain_over_equal_weights": ("1 less that error over the one with equal weights", "1"),
    "outside_training_range": ("1 where most of the weight never saw such a mean state", "1"),
    "observed_outside_training_range": ("the same flag for the observed mean states", "1"),
    "truth_estimate": ("the weighted network on the truth's own mean states", "K"),
    "truth_networks": ("networks used when this model is the truth", "1"),
    "truth_historical_correlation": ("correlation with the truth's historical amplitude", "1"),
    "truth_historical_rmse": ("root-mean-square error on the truth's historical amplitude", "K"),
    "truth_future_correlation": ("correlation with the truth's amplitude in all scenarios", "1"),
    "truth_future_rmse": ("root-mean-square error on the truth's future amplitude", "K"),
    "truth_future_bias": ("mean of that error", "K"),
    "truth_future_scatter": ("standard deviation of that error", "K"),
    "truth_equal_weights_rmse": ("that root-mean-square error with equal weights", "K"),
    "truth_coverage": ("share of the truth's future windows inside the predictive interval", "1"),
    "truth_interval_width": ("mean width of that interval", "K"),
}
_PHYSICS = {
    "occlusion": ("root-mean-square change when a cell is zeroed, over its maximum", "1"),
    "occlusion_by_group": ("occlusion sensitivity, mean over a group's networks", "1"),
    "occlusion_by_period": ("that mean for each period, from maps normalised within it", "1"),
    "occlusion_box_mean": ("each network's occlusion sensitivity, mean over a box", "1"),
    "occlusion_box_mean_by_period": ("a group's sensitivity in a period, mean over a box", "1"),
    "sst_trend": ("modelled SST trend of a box", "K (100 year)-1"),
    "observed_sst_trend": ("observed SST trend of a box", "K (100 year)-1"),
    "principal_components": ("modelled leading components of tropical Pacific SST", "1"),
    "observed_principal_components": ("observed leading components of tropical Pacific SST", "1"),
    "nonlinearity": ("modelled curvature of PC2 against PC1", "1"),
    "observed_nonlinearity": ("observed curvature of PC2 against PC1", "1"),
    "nonlinearity_bias": ("distance of a model's nonlinearity from the products' mean", "1"),
    "nonlinearity_skill_correlation": ("correlation of that bias with observed skill", "1"),
    "nonlinearity_skill_p_value": ("its two-sided p-value, for independent models", "1"),
    "bjerknes_terms": ("modelled contributions to ENSO's growth rate", "year-1"),
    "bjerknes_index": ("modelled Bjerknes stability index, the sum of the terms", "year-1"),
    "reanalysis_bjerknes_terms": ("the reanalysis's contributions to the growth rate", "year-1"),
    "reanalysis_bjerknes_index": ("the reanalysis's Bjerknes stability index", "year-1"),
    "upwelling_from_divergence": ("1 if vertical velocity was derived from the currents", "1"),
    "bjerknes_bias": ("root-mean-square error of the six terms against the reanalysis", "year-1"),
    "bjerknes_skill_correlation": ("correlation of that bias with observed skill", "1"),
    "bjerknes_skill_p_value": ("its two-sided p-value, for independent models", "1"),
    "coupling": ("east-west thermocline tilt for a unit of central wind stress", "m Pa-1"),
    "coupling_change": ("that coupling in the future less that in the historical run", "m Pa-1"),
    "mixed_layer_warming": ("warming of a box's mixed layer between those periods", "K"),
    "coupling_warming_slope": ("slope of that change on each box's warming", "m Pa-1 K-1"),
    "coupling_warming_correlation": ("multiple correlation of that regression over models", "1"),
    "coupling_warming_p_value": ("its p-value by the F-test, for independent models", "1"),
}
_OWN = _PROJECTION | _NETWORKS | _TRUST | _PHYSICS
_WITH_BASELINES = (
    *("projection", "observed_correlation", "constrained_correlation", "validation_correlation"),
    *("validation_rmse", "truth_future_correlation", "truth_future_rmse", "left_out_rmse"),
)
VARIABLES = _OWN | {
    f"baseline_{name}": (f"`{name}` with a linear baseline in the networks' place", _OWN[name][1])
    for name in _WITH_BASELINES
}

_COORDINATES = {
    "source": "source of uncertainty",
    "kind": "constrained or raw amplitudes",
    "bin": "middle of an interval of amplitude, in K",
    "group": "networks, or their models, by weight",
    "baseline": "linear model",
    "variant": "whether the truth and its siblings are left out, or kept as in the paper",
    "learners": "number of learners",
    "feature": "summary of a mean state",
    "pc": "number of the principal component",
    "month": "months since the start of `character.years`",
    "period": "last years of the windows",
    "box": "central (160E-140W) or eastern (120W-95W) Pacific, 5S-5N",
    "term": "dynamic and thermodynamic damping; zonal, meridional, vertical, thermocline feedback",
}


def label_coordinates(result: xr.Dataset) -> xr.Dataset:
    """Describe the coordinates that belong to this study alone."""
    described = {
        name: result[name].assign_attrs(long_name=long_name)
        for name, long_name in _COORDINATES.items()
        if name in result.coords
    }
    return result.assign_coords(described | (PACIFIC.coords if "lat" in result.coords else {}))
