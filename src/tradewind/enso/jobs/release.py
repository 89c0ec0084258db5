"""The job that assembles the `enso` release."""

from collections.abc import Mapping
from typing import Self

import xarray as xr

from tradewind.climate import windows
from tradewind.climate.grids import PACIFIC
from tradewind.climate.indices import sst_index
from tradewind.engine.descriptions import along, describe, headline_numbers
from tradewind.engine.job import Inputs, JobRef, ReleaseJob, Resources
from tradewind.enso import boxes, fidelity, model_as_truth, outlook, sensitivity
from tradewind.enso.assessment import model_evidence, project
from tradewind.enso.baselines import apply_baselines
from tradewind.enso.constraint import across_models, combine, constrain, rank, weigh
from tradewind.enso.emulation import estimate
from tradewind.enso.headline import caveats, headline, title
from tradewind.enso.holdout import holdout
from tradewind.enso.jobs import networks
from tradewind.enso.jobs.networks import POOLED, Baselines, ModelAsTruth, Occlude, Train, gather
from tradewind.enso.jobs.oceans import Ocean, bjerknes_results
from tradewind.enso.jobs.samples import ModelCharacter, ObservedSamples
from tradewind.enso.residual import without_residual
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.significance import has_skill, significance
from tradewind.enso.uncertainty import calibrate
from tradewind.enso.variables import DESCRIPTIONS
from tradewind.store.artifacts import Outputs


class EnsoRelease(ReleaseJob):
    """Weight the networks by the observations, and assemble the projection and its evidence."""

    study = "enso"
    version = 3
    settings: EnsoSettings
    oceans: tuple[str, ...] = ()
    """The labels of the `Ocean` jobs."""
    ocean_notes: tuple[str, ...] = ()
    """A sentence on each ocean that has no job, or whose job failed."""

    @property
    def pooled(self) -> bool:
        """Whether there is a pooled ensemble, which needs more than one model."""
        return self.settings.pooled and len(self.settings.models) > 1

    def dependencies(self) -> list[JobRef]:
        jobs = [ObservedSamples.ref(product=product) for product in self.settings.observations]
        for model in self.settings.models:
            jobs += [*networks.model_jobs(model), ModelCharacter.ref(model=model)]
            jobs += [Occlude.ref(model=model)] if self.settings.occlusion.windows else []
        jobs += [Train.ref(label=POOLED)] if self.pooled else []
        return [*jobs, ModelAsTruth.ref(), *(Ocean.ref(label=label) for label in self.oceans)]

    def without(self, stopped: Mapping[str, str]) -> Self:
        """Drop the oceans whose jobs stopped, and note why, so that the rest is published."""
        lost = {o: stopped[job] for o in self.oceans if (job := Ocean.ref(label=o)) in stopped}
        notes = (f"{label} could not be computed ({reason})." for label, reason in lost.items())
        kept = tuple(label for label in self.oceans if label not in lost)
        return self.model_copy(update={"oceans": kept, "ocean_notes": (*self.ocean_notes, *notes)})

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def run(self, inputs: Inputs) -> Outputs:
        settings, models = self.settings, self.settings.models
        products = {p: ObservedSamples.ref(product=p) for p in settings.observations}
        observed, character, reference, residual = (
            gather(inputs, output, "product", products)
            for output in ("samples", "character", "reference", "residual")
        )
        observed["cleaned"] = without_residual(observed, residual.pattern)
        summary, runs, skill = networks.model_results(inputs, models)
        applied = along("network", models, lambda model: self._apply(inputs, model, observed))
        # The present is the last window that all the products hold.
        present = int(observed.amplitude.dropna("year").year[-1])
        future = {"year": slice(present + 1, settings.horizon)}

        evidence = model_evidence(observed.amplitude, runs, summary.raw, settings)
        weighted = weigh(
            observed.amplitude, applied.estimated_by_network, applied.scored_by_network
        )
        weighted = calibrate(
            weighted, skill, runs.emulated.sel(future), summary.raw.sel(future), settings.window
        )
        groups = rank(weighted)
        truths = inputs.dataset(ModelAsTruth.ref(), "networks")
        by_model = weighted.observed_correlation.mean("product").rename(network="model")
        # The observed climatology plus each model's warming, which removes the model's mean bias.
        sst = summary.features.sel(feature=reference.box, drop=True) + reference.sst.mean("product")
        paper = self._paper(observed.amplitude, applied, runs.emulated, summary.raw, sst, groups)
        parts: list[xr.Dataset | xr.DataArray] = [
            project(evidence, weighted, settings),
            holdout(evidence, settings),
            weighted.assign(applied).assign(
                best=groups.sel(group="best", drop=True).astype("int8"),
                observed_residual=boxes.box_means(residual.pattern),
                observed_outside_training_range=boxes.outside_training(
                    boxes.features(observed.mean_state), weighted
                ),
            ),
            combine(weighted, runs.emulated).rename("projection_by_model"),
            boxes.outside_training(summary.features, weighted).rename("outside_training_range"),
            self._test(observed.amplitude, applied.scored_by_network),
            paper,
            truths,
            model_as_truth.summarise(truths),
            self._baselines(inputs, observed, runs.linear),
            self._character(inputs, character, by_model, paper.paper_observed_correlation),
            bjerknes_results(inputs, settings, self.oceans, by_model),
        ]
        if self.pooled:
            parts.append(self._pooled(inputs, observed))
        if settings.occlusion.windows:
            jobs = {model: Occlude.ref(model=model) for model in models}
            changes = gather(inputs, "occlusion", "network", jobs).occlusion
            parts.append(sensitivity.summarise(changes, groups))
        result = xr.merge(parts, join="outer", compat="equals", combine_attrs="drop")
        return {"result": self._describe(result, present)}

    def _apply(self, inputs: Inputs, label: str, observed: xr.Dataset) -> xr.Dataset:
        """Apply one ensemble to the observed mean states, with and without ENSO's residual."""
        ensemble = networks.load_ensemble(inputs, label)
        return xr.Dataset(
            {
                "estimated_by_network": estimate(ensemble, observed.mean_state, inputs.device),
                "scored_by_network": estimate(ensemble, observed.cleaned, inputs.device),
                "still_improving": ensemble.still_improving.mean(),
            }
        )

    def _test(self, observed: xr.DataArray, estimated: xr.DataArray) -> xr.Dataset:
        settings = self.settings
        tested = significance(
            observed, estimated, settings.surrogates, settings.network.seed, settings.window
        )
        # If the observations stopped the training, skill on them is in sample and never counts.
        passed = has_skill(tested, settings.significance) and settings.stop_on == "validation"
        return tested.assign(skill_demonstrated=int(passed))

    def _paper(
        self,
        observed: xr.DataArray,
        applied: xr.Dataset,
        emulated: xr.DataArray,
        raw: xr.DataArray,
        sst: xr.DataArray,
        groups: xr.DataArray,
    ) -> xr.Dataset:
        """Weight, test and project as the paper does, with ENSO's residual in the mean states."""
        horizon, present = self.settings.horizon, int(observed.dropna("year").year[-1])
        weighted = weigh(observed, applied.estimated_by_network)
        projected = constrain(weighted, emulated, raw)
        future = {"scenario": self.settings.headline_scenario, "year": slice(present + 1, horizon)}
        twins = [
            weighted[["weight", "observed_correlation", "constrained_correlation"]],
            self._test(observed, applied.estimated_by_network).drop_vars("effective_windows"),
            outlook.change(projected.paper_projection, present, horizon),
        ]
        parts = [
            *(part.rename({name: f"paper_{name}" for name in part.data_vars}) for part in twins),
            projected.assign(box_sst=across_models(sst)[0]),
            outlook.distributions(projected, present, horizon),
            outlook.reversal(projected, groups, present),
            outlook.approximate(
                projected.paper_projection_by_model.sel(future, drop=True),
                sst.sel(future, drop=True),
            ),
        ]
        return xr.merge(parts, join="outer", compat="equals", combine_attrs="drop")

    def _baselines(self, inputs: Inputs, observed: xr.Dataset, linear: xr.DataArray) -> xr.Dataset:
        """Repeat the networks' scores and projection with each linear baseline in their place."""
        jobs = {model: Baselines.ref(model=model) for model in self.settings.models}
        fitted = gather(inputs, "baselines", "network", jobs)
        scores = inputs.dataset(ModelAsTruth.ref(), "baselines")
        each = []
        for name in fitted.baseline.values:
            one = fitted.sel(baseline=name, drop=True)
            states = observed.mean_state, observed.cleaned
            weighted = weigh(observed.amplitude, *(apply_baselines(one, maps) for maps in states))
            correlations = weighted[["observed_correlation", "constrained_correlation"]]
            by_model = combine(weighted, linear.sel(baseline=name, drop=True))
            each.append(correlations.assign(projection=across_models(by_model)[0]))
        kept = ["validation_correlation", "validation_rmse"]
        kept += ["truth_future_correlation", "truth_future_rmse"]
        result = xr.concat(each, fitted.baseline).merge(scores[kept], join="exact")
        result["left_out_rmse"] = model_as_truth.summarise(scores).left_out_rmse
        return result.rename({name: f"baseline_{name}" for name in result.data_vars})

    def _character(
        self, inputs: Inputs, observed: xr.Dataset, skill: xr.DataArray, paper: xr.DataArray
    ) -> xr.Dataset:
        """Compare the nonlinearity and SST trends of the models with the observed ones."""
        jobs = {model: ModelCharacter.ref(model=model) for model in self.settings.models}
        modelled = gather(inputs, "character", "model", jobs)
        bias, by_paper = (
            fidelity.nonlinearity_bias(modelled.nonlinearity, observed.nonlinearity, each)
            for each in (skill, paper.mean("product").rename(network="model"))
        )
        return modelled.assign(bias).assign(
            paper_nonlinearity_skill_correlation=by_paper.nonlinearity_skill_correlation,
            paper_nonlinearity_skill_p_value=by_paper.nonlinearity_skill_p_value,
            observed_nonlinearity=observed.nonlinearity,
            observed_principal_components=observed.principal_components,
            observed_sst_trend=observed.sst_trend,
        )

    def _pooled(self, inputs: Inputs, observed: xr.Dataset) -> xr.Dataset:
        """Score the ensemble that was trained on all models together."""
        skill = inputs.dataset(Train.ref(label=POOLED), "skill")
        applied = self._apply(inputs, POOLED, observed)
        shared = observed.amplitude.dropna("year")
        return xr.Dataset(
            {
                "pooled_observed_correlation": xr.corr(applied.scored_by_network, shared, "year"),
                "pooled_still_improving": applied.still_improving,
                "pooled_validation_correlation": skill.validation_correlation,
                "pooled_validation_rmse": skill.validation_rmse,
            }
        )

    def _describe(self, result: xr.Dataset, present: int) -> xr.Dataset:
        settings = self.settings
        result = result.assign_coords(PACIFIC.coords if "lat" in result.coords else {})
        result = describe(windows.describe(result, settings.window), DESCRIPTIONS, settings)
        state = f"Computed for {', '.join(self.oceans)}."
        state = state if self.oceans else "There is no Bjerknes index."
        return result.assign_attrs(
            title=title(result),
            references="Zhu et al. (2025), doi:10.1038/s41467-025-63157-z",
            headline=headline(result, present, settings),
            **headline_numbers(
                result.sel(scenario=settings.headline_scenario, year=settings.horizon), "projection"
            ),
            caveats=caveats(result, settings),
            bjerknes=" ".join([state, *self.ocean_notes]),
            index=sst_index(settings.index).label,
            last_observed_window=present,
            model_sst_variable=settings.variable,
            seed=settings.network.seed,
        )
