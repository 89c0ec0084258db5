"""The `enso` release."""

from collections.abc import Mapping
from typing import Self

import xarray as xr

from tradewind.climate import windows
from tradewind.climate.grids import PACIFIC
from tradewind.engine.descriptions import along, describe, headline_numbers
from tradewind.engine.job import Inputs, ReleaseJob, Resources
from tradewind.enso import boxes, model_as_truth, outlook, sensitivity, trust
from tradewind.enso.approximation import approximate
from tradewind.enso.baselines import apply_baselines
from tradewind.enso.constraint import across_models, constrain, rank, weigh
from tradewind.enso.emulation import estimate
from tradewind.enso.headline import caveats, headline
from tradewind.enso.jobs import physics
from tradewind.enso.jobs.networks import POOLED, gather, load_ensemble
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.uncertainty import calibrate, predict
from tradewind.enso.variables import DESCRIPTIONS
from tradewind.store.artifacts import Outputs


class EnsoRelease(ReleaseJob):
    study = "enso"
    version = 2
    settings: EnsoSettings
    oceans: tuple[str, ...] = ()
    """Those that have a job."""
    ocean_notes: tuple[str, ...] = ()
    """Why the others have none."""

    @property
    def pooled(self) -> bool:
        return self.settings.pooled and len(self.settings.models) > 1

    def after(self) -> list[str]:
        steps = ["samples", "train", "baselines", "emulate", "character"]
        steps += ["occlusion"] * bool(self.settings.occlusion.windows)
        return [
            *(f"enso/observed/{product}" for product in self.settings.observations),
            *(f"enso/{step}/{model}" for model in self.settings.models for step in steps),
            *[f"enso/train/{POOLED}"] * self.pooled,
            "enso/model-as-truth",
            *(f"enso/ocean/{label}" for label in self.oceans),
        ]

    def without(self, stopped: Mapping[str, str]) -> Self:
        lost = {o: stopped[name] for o in self.oceans if (name := f"enso/ocean/{o}") in stopped}
        notes = (f"{label} could not be computed ({reason})." for label, reason in lost.items())
        kept = tuple(label for label in self.oceans if label not in lost)
        return self.model_copy(update={"oceans": kept, "ocean_notes": (*self.ocean_notes, *notes)})

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        settings, models = self.settings, self.settings.models
        observed = gather(inputs, "observed", "samples", "product", settings.observations)
        character = gather(inputs, "observed", "character", "product", settings.observations)
        runs = gather(inputs, "emulate", "amplitude", "network", models)
        paths = gather(inputs, "samples", "summary", "model", models)
        skill = gather(inputs, "train", "skill", "network", models)
        estimated = along("network", models, lambda m: self._estimate(inputs, m, observed))
        present = int(observed.amplitude.dropna("year").year[-1])
        future = {"year": slice(present + 1, settings.horizon)}

        networks = weigh(observed.amplitude, estimated)
        networks = calibrate(networks, skill, runs.emulated.sel(future), paths.raw.sel(future))
        groups = rank(networks)
        projected = constrain(networks, runs.emulated, paths.raw)
        truths = inputs.dataset("enso/model-as-truth", "networks")
        by_model = networks.observed_correlation.mean("product").rename(network="model")
        sst = paths.features.rename(feature="box") + character.sst.mean("product")
        parts = [
            networks.assign(
                estimated_by_network=estimated,
                best=groups.sel(group="best", drop=True).astype("int8"),
                observed_outside_training_range=boxes.outside_training(
                    boxes.features(observed.mean_state), networks
                ),
            ),
            projected.assign(box_sst=across_models(sst.sel(box=character.box))[0]),
            predict(networks, runs.emulated, settings.level).assign(
                outside_training_range=boxes.outside_training(paths.features, networks),
            ),
            outlook.change(projected.projection, present, settings.horizon),
            outlook.distributions(projected, present, settings.horizon),
            outlook.reversal(projected, groups, present),
            approximate(
                *(
                    series.sel(scenario=settings.headline_scenario, drop=True).sel(future)
                    for series in (projected.projection_by_model, sst)
                )
            ),
            truths,
            model_as_truth.summarise(truths),
            trust.observed_skill(observed.amplitude, estimated, settings),
            self._baselines(inputs, observed, runs.linear),
            physics.character(inputs, models, character, by_model),
            physics.bjerknes(inputs, settings, self.oceans, by_model),
        ]
        if self.pooled:
            parts.append(self._pooled(inputs, observed))
        if settings.occlusion.windows:
            changes = gather(inputs, "occlusion", "occlusion", "network", models).occlusion
            parts.append(sensitivity.summarise(changes, groups))
        result = xr.merge(parts, join="outer", compat="equals", combine_attrs="drop")
        return {"result": self._describe(result, present)}

    def _estimate(self, inputs: Inputs, label: str, observed: xr.Dataset) -> xr.DataArray:
        return estimate(load_ensemble(inputs, label), observed.mean_state, inputs.device)

    def _baselines(self, inputs: Inputs, observed: xr.Dataset, linear: xr.DataArray) -> xr.Dataset:
        fitted = gather(inputs, "baselines", "baselines", "network", self.settings.models)
        estimated = apply_baselines(fitted, observed.mean_state)
        scores = inputs.dataset("enso/model-as-truth", "baselines")
        return trust.against_baselines(observed.amplitude, estimated, linear, scores)

    def _pooled(self, inputs: Inputs, observed: xr.Dataset) -> xr.Dataset:
        skill = inputs.dataset(f"enso/train/{POOLED}", "skill")
        estimated, shared = (
            self._estimate(inputs, POOLED, observed),
            observed.amplitude.dropna("year"),
        )
        return xr.Dataset(
            {
                "pooled_observed_correlation": xr.corr(estimated, shared, "year"),
                "pooled_validation_correlation": skill.validation_correlation,
                "pooled_validation_rmse": skill.validation_rmse,
            }
        )

    def _describe(self, result: xr.Dataset, present: int) -> xr.Dataset:
        settings = self.settings
        result = result.assign_coords(PACIFIC.coords if "lat" in result.coords else {})
        result = describe(windows.describe(result), DESCRIPTIONS, settings)
        state = f"Computed for {', '.join(self.oceans)}."
        state = state if self.oceans else "There is no Bjerknes index."
        return result.assign_attrs(
            title="Observation-constrained projection of ENSO amplitude",
            references="Zhu et al. (2025), doi:10.1038/s41467-025-63157-z",
            headline=headline(result, present, settings),
            **headline_numbers(
                result.sel(scenario=settings.headline_scenario, year=settings.horizon), "projection"
            ),
            caveats=caveats(result, settings),
            bjerknes=" ".join([state, *self.ocean_notes]),
            last_observed_window=present,
            model_sst_variable=settings.variable,
            seed=settings.network.seed,
        )
