"""The model runs that the feedback study asks for, and the jobs that read them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tradewind.cmip6 import HISTORICAL, Inventory, Request, Run
from tradewind.errors import TradewindError
from tradewind.feedback.fluxes import ALL_SKY, CLEAR_SKY
from tradewind.feedback.jobs.samples import AMIP, AmipSamples, ModelSamples, Runs
from tradewind.feedback.jobs.simulations import Simulated
from tradewind.feedback.settings import FeedbackSettings, Simulation
from tradewind.settings import Period
from tradewind.sources import Ingest

_FORCING = "piClim-histall"


@dataclass(frozen=True)
class Finder:
    settings: FeedbackSettings
    search: Callable[[Request], Inventory]
    add: Callable[[Ingest], str]

    def historical(self) -> list[ModelSamples]:
        s = self.settings
        runs = self._find(s.models, HISTORICAL, s.years, ("tas", *ALL_SKY), s.members, fewest=2)
        forcing = self._find(s.models, _FORCING, s.years, ALL_SKY, s.members)
        return [
            ModelSamples(
                model=m, runs=runs[m], forcing=forcing[m], years=s.years, reference=s.reference
            )
            for m in s.models
        ]

    def amip(self) -> list[AmipSamples]:
        s, tuning = self.settings, self.settings.fine_tuning
        if not tuning:
            return []
        found = self._find(tuning.models, AMIP, tuning.years, ("tas", *ALL_SKY), 1)
        return [
            AmipSamples(
                model=model,
                runs=runs,
                forcing={},
                years=tuning.years,
                reference=s.reference,
                block=tuning.block,
                seed=s.seed,
            )
            for model, runs in found.items()
        ]

    def simulation(self, name: str, wanted: Simulation, networks: str) -> Simulated:
        fluxes = ALL_SKY + CLEAR_SKY * wanted.components

        def find(experiment: str, *more: str, grid: Literal["mean", "global"] = "mean") -> Runs:
            if experiment == "constant" or (grid == "global" and not wanted.maps):
                return {}
            asked = (wanted.model,), experiment, wanted.years, (*more, *fluxes), wanted.members
            return self._find(*asked, flux_grid=grid)[wanted.model]

        return Simulated(
            simulation=name,
            networks=networks,
            runs=find(wanted.experiment, "tas"),
            forcing=find(wanted.forcing),
            flux_maps=find(wanted.experiment, "tas", grid="global"),
            forcing_maps=find(wanted.forcing, grid="global"),
            years=wanted.years,
            reference=self.settings.reference,
        )

    def _find(
        self,
        models: tuple[str, ...],
        experiment: str,
        years: Period,
        variables: tuple[str, ...],
        most: int,
        fewest: int = 1,
        flux_grid: Literal["mean", "global"] = "mean",
    ) -> dict[str, Runs]:
        found = self.search(Request(models, {experiment: years}, variables, most))

        def dataset(run: Run) -> str:
            return self.add(found.ingest(run, "global" if run.variable == "tas" else flux_grid))

        chosen = {model: found.members(model, experiment, *variables)[:most] for model in models}
        for model, members in chosen.items():
            if len(members) < fewest:
                raise TradewindError(
                    f"{model} has {len(members)} {experiment} member(s) with "
                    f"{', '.join(variables)}, and needs {fewest}. "
                    "Add its files under `cmip6`, or drop the model."
                )
        return {
            model: {
                m: {v: dataset(Run(model, experiment, m, v)) for v in variables} for m in members
            }
            for model, members in chosen.items()
        }
