"""The ENSO study's part of the graph."""

from collections.abc import Callable, Collection, Iterator

from tradewind.cmip6 import Inventory, Request, Run
from tradewind.engine.job import Job
from tradewind.enso.jobs.baselines import Baselines
from tradewind.enso.jobs.networks import POOLED, Emulate, Occlude, Train
from tradewind.enso.jobs.oceans import ocean_jobs
from tradewind.enso.jobs.release import EnsoRelease
from tradewind.enso.jobs.samples import ModelCharacter, ModelSamples, ObservedSamples
from tradewind.enso.jobs.truth import ModelAsTruth
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError
from tradewind.sources import Ingest


def request(settings: EnsoSettings) -> Request:
    experiments: dict[str, tuple[int, int] | None] = {"historical": settings.reference}
    for scenario in settings.scenarios:
        last = settings.horizon if scenario == settings.headline_scenario else 2100
        experiments[scenario] = (2015, last)
    if settings.control:
        experiments["piControl"] = None
    return Request(settings.models, experiments, (settings.variable,), settings.members)


def jobs(settings: EnsoSettings, found: Inventory, add: Callable[[Ingest], str]) -> list[Job]:
    samples = [_samples(model, settings, found, add) for model in settings.models]
    models, release = settings.models, EnsoRelease(settings=settings)
    validation = {job.model: list(job.runs)[1] for job in samples}
    occluded = models if settings.occlusion.windows else ()

    def train(label: str, sources: list[ModelSamples], stride: int = 1) -> Train:
        return Train(
            label=label,
            validation={job.model: validation[job.model] for job in sources},
            network=settings.network,
            stride=stride,
            stop_on=settings.observations if settings.stop_on == "observations" else (),
            runs=sum(len(runs) for job in sources for runs in job.runs.values()),
        )

    return [
        *(
            ObservedSamples(product=p, reference=settings.reference, character=settings.character)
            for p in settings.observations
        ),
        *samples,
        *(
            ModelCharacter(
                model=job.model,
                historical=next(iter(job.runs.values()))["historical"],
                settings=settings.character,
            )
            for job in samples
        ),
        *(train(job.model, [job]) for job in samples),
        *[train(POOLED, samples, settings.pooled_stride)] * release.pooled,
        *(Baselines(model=model, validation=validation[model]) for model in models),
        *(Emulate(network=model, models=models) for model in models),
        *(
            Occlude(model=model, scenario=settings.headline_scenario, settings=settings.occlusion)
            for model in occluded
        ),
        ModelAsTruth(
            models=models,
            institutions=settings.institutions,
            horizon=settings.horizon,
            level=settings.level,
        ),
        release,
    ]


def with_oceans(jobs: list[Job], datasets: Collection[str]) -> Iterator[Job]:
    """The same jobs, and before the release one for each ocean that is among the datasets."""
    for job in jobs:
        if isinstance(job, EnsoRelease):
            oceans, notes = ocean_jobs(job.settings, datasets)
            yield from oceans
            labels = tuple(ocean.label for ocean in oceans)
            job = job.model_copy(update={"oceans": labels, "ocean_notes": tuple(notes)})
        yield job


def _samples(
    model: str, settings: EnsoSettings, found: Inventory, add: Callable[[Ingest], str]
) -> ModelSamples:
    variable, headline = settings.variable, settings.headline_scenario

    def dataset(experiment: str, member: str) -> str:
        return add(found.ingest(Run(model, experiment, member, variable), "pacific"))

    having: dict[str, list[str]] = {
        name: found.members(model, name, variable) for name in settings.scenarios
    }
    members = found.members(model, "historical", variable)
    members = sorted(members, key=lambda member: member not in having[headline])[: settings.members]
    if len(members) < 2:
        faults = (note for note in found.left_out if note.startswith(f"{model}/historical/"))
        raise TradewindError(
            f"{model} has {len(members)} historical member(s) with {variable}, and needs two: one "
            "to train and one to validate. Add its files under `cmip6`, or drop the model."
            + "".join(f" {note}." for note in faults)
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
