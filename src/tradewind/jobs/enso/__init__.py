"""The ENSO study's part of the graph."""

from collections.abc import Callable

from tradewind.cmip6 import Inventory, Request, Run
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError
from tradewind.jobs.enso.networks import Emulate, Train
from tradewind.jobs.enso.release import Constrain
from tradewind.jobs.enso.samples import ModelSamples, ObservedSamples
from tradewind.jobs.job import Job
from tradewind.sources import Ingest


def request(settings: EnsoSettings) -> Request:
    experiments: dict[str, tuple[int, int] | None] = {"historical": settings.reference}
    for scenario in settings.scenarios:
        last = settings.horizon if scenario == max(settings.scenarios) else 2100
        experiments[scenario] = (2015, last)
    if settings.control:
        experiments["piControl"] = None
    return Request(settings.models, experiments, (settings.variable,), settings.members)


def jobs(settings: EnsoSettings, found: Inventory, add: Callable[[Ingest], str]) -> list[Job]:
    samples = [_samples(model, settings, found, add) for model in settings.models]
    return [
        *(ObservedSamples(product=p, reference=settings.reference) for p in settings.observations),
        *samples,
        *(
            Train(
                model=job.model,
                validation=list(job.runs)[1],
                network=settings.network,
                runs=sum(map(len, job.runs.values())),
            )
            for job in samples
        ),
        *(Emulate(network=model, models=settings.models) for model in settings.models),
        Constrain(settings=settings),
    ]


def _samples(
    model: str, settings: EnsoSettings, found: Inventory, add: Callable[[Ingest], str]
) -> ModelSamples:
    variable, headline = settings.variable, max(settings.scenarios)

    def dataset(experiment: str, member: str) -> str:
        return add(found.ingest(Run(model, experiment, member, variable), "pacific"))

    having: dict[str, list[str]] = {
        name: found.members(model, name, variable) for name in settings.scenarios
    }
    members = found.members(model, "historical", variable)
    members = sorted(members, key=lambda member: member not in having[headline])[: settings.members]
    if len(members) < 2:
        raise TradewindError(
            f"{model} has {len(members)} historical member(s) with {variable}, and needs two: one "
            "to train and one to validate. Add its files under `cmip6`, or drop the model."
        )
    if members[0] not in having[headline]:
        raise TradewindError(
            f"{model} has no {headline} run of {variable} that continues a historical member. "
            "Add its files under `cmip6`, or drop the model."
        )
    runs = {
        member: {
            experiment: dataset(experiment, member)
            for experiment in ("historical", *sorted(settings.scenarios))
            if experiment == "historical" or member in having[experiment]
        }
        for member in members
    }
    control = found.members(model, "piControl", variable) if settings.control else []
    found.left_out += [
        f"{model} {experiment}: no member that is used has it"
        for experiment in (*settings.scenarios, *["piControl"] * (settings.control and not control))
        if not any(experiment in own for own in runs.values())
    ]
    return ModelSamples(
        model=model,
        runs=runs,
        control=dataset("piControl", control[0]) if control else None,
        reference=settings.reference,
    )
