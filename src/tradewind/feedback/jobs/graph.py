"""The feedback study's job graph, and the search for the model runs that its jobs read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from tradewind.cmip6 import HISTORICAL, Request, Run
from tradewind.engine.job import Job, JobRef
from tradewind.engine.spec import Available
from tradewind.errors import TradewindError
from tradewind.feedback.fluxes import ALL_SKY, CLEAR_SKY
from tradewind.feedback.jobs import estimates, training
from tradewind.feedback.jobs.release import FeedbackRelease
from tradewind.feedback.jobs.samples import AMIP, AmipSamples, ModelSamples, Runs
from tradewind.feedback.jobs.simulations import Simulated
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.settings import ARCHITECTURES, FeedbackSettings, Simulation
from tradewind.settings import Period

_FORCING = "piClim-histall"
"""The experiment whose mean fluxes are the forcing of the historical runs."""


def build_jobs(settings: FeedbackSettings, available: Available) -> list[Job]:
    """Return the study's jobs, each after its dependencies, with the release last.

    Parameters
    ----------
    settings
        The `feedback` section of the configuration.
    available
        Finds the CMIP6 runs, and adds their ingestion to the graph.

    Raises
    ------
    TradewindError
        If a model has too few members of an experiment that the settings need.
    """
    s, finder = settings, _RunFinder(settings, available)
    historical, amip = finder.historical(), finder.amip()
    amip_models = tuple(job.model for job in amip)
    left_out = tuple(dict.fromkeys(s.models + amip_models)) if s.leave_models_out else ()
    # Every job that trains from scratch uses the same historical runs.
    data: dict[str, Any] = {"models": s.models, "members": sum(len(j.runs) for j in historical)}

    stages: list[Job] = [training.Train(network=s.network, **data)]
    if amip:
        stages.append(training.FineTune(amip_models=amip_models))
    networks = stages[-1].name
    trials = [
        training.LeaveOut(unseen=model, amip_models=amip_models, network=s.network, **data)
        for model in left_out
    ]
    results: list[Job] = [Trust(models=s.models, amip_models=amip_models, left_out=left_out)]
    for name in s.sweep:
        network = s.network.model_copy(update=ARCHITECTURES[name])
        results.append(training.Candidate(architecture=name, network=network, **data))
    results += [finder.simulation(name, wanted, networks) for name, wanted in s.simulations.items()]
    results += _on_observations(s, networks)
    release = FeedbackRelease(settings=s, networks=networks, results=tuple(j.name for j in results))
    return [*historical, *amip, *stages, *trials, *results, release]


def _on_observations(s: FeedbackSettings, networks: JobRef) -> Iterator[Job]:
    """Yield the jobs that read temperature products and satellite fluxes."""
    shared: dict[str, Any] = {"networks": networks, "reference": s.reference}
    for product in s.products:
        yield estimates.Attribute(product=product, **shared)
        yield estimates.Provisional(product=product, **shared)
        yield estimates.Without(product=product, pdo=s.pdo, years=s.without_years, **shared)
    if len(s.products) > 1:
        yield estimates.ProductSpread(networks=networks, products=s.products)
    if s.satellite:
        yield estimates.FromSatellites(sources=s.satellite, products=s.products)
    if wanted := s.product_members:
        members = tuple(f"{wanted.source}/{number + 1}" for number in range(wanted.count))
        yield estimates.ProductMembers(members=members, fill=wanted.fill, **shared)


@dataclass(frozen=True)
class _RunFinder:
    """Searches for CMIP6 runs, and builds the jobs that read them."""

    settings: FeedbackSettings
    available: Available

    def historical(self) -> list[ModelSamples]:
        """Return a job for each model's historical runs."""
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
        """Return a job for each fine-tuning model's amip-piForcing run."""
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

    def simulation(self, name: str, wanted: Simulation, networks: JobRef) -> Simulated:
        """Return the job for one entry of `simulations`.

        Parameters
        ----------
        name, wanted
            The entry's key and its settings.
        networks
            The job that stores the final networks.
        """
        fluxes = ALL_SKY + CLEAR_SKY * wanted.components

        def find(experiment: str, *more: str, grid: Literal["mean", "global"] = "mean") -> Runs:
            # Constant forcing needs no runs, and flux maps are read only for local feedbacks.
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
        """Find `fewest` to `most` members of each model, and add their ingestion to the graph."""
        found = self.available.find_runs(Request(models, {experiment: years}, variables, most))

        def dataset(run: Run) -> str:
            # The networks need temperature maps, but fluxes are usually needed only as global
            # means.
            grid = "global" if run.variable == "tas" else flux_grid
            return self.available.add_ingest(found.ingest(run, grid))

        chosen = {model: found.members(model, experiment, *variables)[:most] for model in models}
        for model, members in chosen.items():
            if len(members) < fewest:
                raise TradewindError(
                    f"{model} has {len(members)} {experiment} member(s) with "
                    f"{', '.join(variables)}, and needs {fewest}. "
                    "Add its files under `cmip6`, or remove the model from `feedback`."
                )
        return {
            model: {
                m: {v: dataset(Run(model, experiment, m, v)) for v in variables} for m in members
            }
            for model, members in chosen.items()
        }
