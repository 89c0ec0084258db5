"""The `enso` release."""

import xarray as xr

from tradewind.climate import windows
from tradewind.enso.constraint import constrain
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError
from tradewind.jobs.descriptions import along, describe
from tradewind.jobs.enso.networks import estimate, load_ensemble
from tradewind.jobs.job import Inputs, Publication
from tradewind.store.artifacts import Outputs

VARIABLES = {
    "projection": ("constrained ENSO amplitude, mean over the models' warming patterns", "K"),
    "projection_by_model": ("constrained ENSO amplitude for each model's warming pattern", "K"),
    "projection_equal_weights": ("the projection with all networks weighted equally", "K"),
    "spread_warming_pattern_only": (
        "standard deviation over warming patterns; it omits all other uncertainty",
        "K",
    ),
    "change": ("projection at the horizon less that in the last observed window", "K"),
    "relative_change": ("that change over the projection in the last observed window", "1"),
    "raw_projection": ("the models' own ENSO amplitude, mean over models", "K"),
    "raw_by_model": ("each model's own ENSO amplitude", "K"),
    "raw_spread": ("standard deviation of the models' own amplitude", "K"),
    "observed_amplitude": ("observed ENSO amplitude on the Pacific grid", "K"),
    "estimated_amplitude": ("the weighted, anchored network on observed mean states", "K"),
    "observed_correlation": ("correlation of each network with observed amplitude", "1"),
    "constrained_correlation": (
        "correlation of the weighted network with observed amplitude, which set the weights",
        "1",
    ),
    "validation_correlation": ("correlation on the member that stopped the training", "1"),
    "validation_rmse": ("root-mean-square error on that member", "K"),
    "training_samples": ("windows that the network learnt from", "1"),
    "weight": ("weight of each model's network", "1"),
    "effective_models": ("effective number of networks, 1 over the sum of squared weights", "1"),
    "anchor_offset": ("added to the weighted network to match the product's mean amplitude", "K"),
}


class Constrain(Publication):
    study = "enso"
    settings: EnsoSettings

    def after(self) -> list[str]:
        return [
            *(f"enso/observed/{product}" for product in self.settings.observations),
            *(f"enso/{step}/{m}" for m in self.settings.models for step in ("train", "emulate")),
        ]

    def run(self, inputs: Inputs) -> Outputs:
        models, products = self.settings.models, self.settings.observations
        observed = along(
            "product", products, lambda p: inputs.dataset(f"enso/observed/{p}", "samples")
        )
        estimated = along(
            "network",
            models,
            lambda m: estimate(load_ensemble(inputs, m), observed.mean_state, inputs.device),
        )
        runs = along("network", models, lambda m: inputs.dataset(f"enso/emulate/{m}", "amplitude"))
        skill = along("network", models, lambda m: inputs.dataset(f"enso/train/{m}", "skill"))
        raw = runs.raw.isel(network=0, drop=True)
        result = constrain(observed.amplitude, estimated, runs.emulated, raw).merge(skill)

        present = int(observed.amplitude.dropna("year").year[-1])
        now, then = result.projection.reindex(year=[present, self.settings.horizon]).transpose(
            "year", ...
        )
        result["change"] = then.drop_vars("year") - now.drop_vars("year")
        result["relative_change"] = result.change / now.drop_vars("year")
        result = describe(windows.describe(result), VARIABLES, self.settings)
        return {
            "result": result.assign_attrs(
                title="Observation-constrained projection of ENSO amplitude",
                references="Zhu et al. (2025), doi:10.1038/s41467-025-63157-z",
                headline=self._headline(result, present),
                model_sst_variable=self.settings.variable,
                seed=self.settings.network.seed,
            )
        }

    def _headline(self, result: xr.Dataset, present: int) -> str:
        scenario, horizon = max(self.settings.scenarios), self.settings.horizon
        own = result.sel(scenario=scenario)
        if own.change.isnull():
            raise TradewindError(
                f"not every model's {scenario} run reaches {horizon}. Lower `enso.horizon`."
            )
        stand_in = " Air temperature stands in for the models' SST." * (
            self.settings.variable != "tos"
        )
        return (
            f"ENSO amplitude under {scenario} in {horizon - 29}-{horizon}: "
            f"{own.projection.sel(year=horizon):.2f} K, {own.relative_change:+.0%} from "
            f"{present - 29}-{present}. From {len(self.settings.models)} model(s); the weighted "
            f"network correlates {result.constrained_correlation.mean():.2f} with observed "
            f"amplitude, in sample and not tested for significance.{stand_in}"
        )
