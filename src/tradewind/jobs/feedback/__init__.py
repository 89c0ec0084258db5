"""The feedback study's part of the graph."""

from collections.abc import Callable

from tradewind.cmip6 import Inventory, Request, Run
from tradewind.errors import TradewindError
from tradewind.feedback.settings import FeedbackSettings
from tradewind.jobs.feedback.estimates import Attribute, Provisional
from tradewind.jobs.feedback.release import Monitor
from tradewind.jobs.feedback.training import FLUXES, ModelSamples, Train
from tradewind.jobs.job import Job
from tradewind.sources import Ingest


def request(settings: FeedbackSettings) -> Request:
    experiments = {"historical": settings.years, "piClim-histall": settings.years}
    return Request(settings.models, dict(experiments), ("tas", *FLUXES), settings.members)


def jobs(settings: FeedbackSettings, found: Inventory, add: Callable[[Ingest], str]) -> list[Job]:
    samples = [_samples(model, settings, found, add) for model in settings.models]
    members = sum(len(job.historical) for job in samples)
    return [
        *samples,
        Train(models=settings.models, network=settings.network, members=members),
        *(
            job(product=product, reference=settings.reference)
            for product in settings.products
            for job in (Attribute, Provisional)
        ),
        Monitor(settings=settings),
    ]


def _samples(
    model: str, settings: FeedbackSettings, found: Inventory, add: Callable[[Ingest], str]
) -> ModelSamples:
    def datasets(experiment: str, fewest: int, *variables: str) -> dict[str, dict[str, str]]:
        members = found.members(model, experiment, *variables)[: settings.members]
        if len(members) < fewest:
            raise TradewindError(
                f"{model} has {len(members)} {experiment} member(s) with {', '.join(variables)}, "
                f"and needs {fewest}. Add its files under `cmip6`, or drop the model."
            )
        return {
            member: {
                v: add(
                    found.ingest(
                        Run(model, experiment, member, v), "mean" if v in FLUXES else "global"
                    )
                )
                for v in variables
            }
            for member in members
        }

    return ModelSamples(
        model=model,
        historical=datasets("historical", 2, "tas", *FLUXES),
        forcing=datasets("piClim-histall", 1, *FLUXES),
        years=settings.years,
        reference=settings.reference,
    )
