"""The ENSO study's part of the job graph."""

from tradewind.climate.indices import sst_index
from tradewind.cmip6 import Inventory, Request, Run, physics_and_forcing
from tradewind.engine.job import Job
from tradewind.engine.spec import Available
from tradewind.enso.jobs.networks import POOLED, Baselines, Emulate, ModelAsTruth, Occlude, Train
from tradewind.enso.jobs.oceans import ocean_jobs
from tradewind.enso.jobs.release import EnsoRelease
from tradewind.enso.jobs.samples import ModelCharacter, ModelSamples, ObservedSamples
from tradewind.enso.samples import in_pacific
from tradewind.enso.settings import EnsoSettings
from tradewind.errors import TradewindError


def build_jobs(settings: EnsoSettings, available: Available) -> list[Job]:
    """Build the study's jobs, each after its dependencies and the release last.

    Parameters
    ----------
    settings
        The `enso` section of the configuration.
    available
        The CMIP6 search, and the datasets among which to look for ocean fields. The SST runs that
        are chosen get added to its ingests.

    Raises
    ------
    TradewindError
        If a model has fewer than two historical members, or none that continues into the headline
        scenario.
    """
    models, found = settings.models, available.find_runs(_request(settings))
    samples = [_samples(model, settings, found, available) for model in models]
    oceans, notes = ocean_jobs(settings, available.datasets)
    labels = tuple(ocean.label for ocean in oceans)
    release = EnsoRelease(settings=settings, oceans=labels, ocean_notes=tuple(notes))
    # Each model's second member validates, and the others train.
    validation = {job.model: list(job.runs)[1] for job in samples}
    occluded = models if settings.occlusion.windows else ()

    def train(label: str, sources: list[ModelSamples], stride: int = 1) -> Train:
        return Train(
            label=label,
            validation={job.model: validation[job.model] for job in sources},
            network=settings.network,
            stride=stride,
            stop_on=settings.observations if settings.stop_on == "observations" else (),
            window=settings.window,
            runs=sum(len(runs) for job in sources for runs in job.runs.values()),
        )

    def observed(product: str) -> ObservedSamples:
        return ObservedSamples(
            product=product,
            reference=settings.reference,
            index=settings.index,
            window=settings.window,
            character=settings.character,
        )

    def character(job: ModelSamples) -> ModelCharacter:
        historical = next(iter(job.runs.values()))["historical"]
        return ModelCharacter(
            model=job.model,
            historical=historical,
            index=settings.index,
            beyond_pacific={k: v for k, v in job.beyond_pacific.items() if k == historical},
            settings=settings.character,
        )

    return [
        *map(observed, settings.observations),
        *samples,
        *map(character, samples),
        *(train(job.model, [job]) for job in samples),
        *[train(POOLED, samples, settings.pooled_stride)] * release.pooled,
        *(
            Baselines(model=model, validation=validation[model], window=settings.window)
            for model in models
        ),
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
            window=settings.window,
        ),
        *oceans,
        release,
    ]


def _request(settings: EnsoSettings) -> Request:
    """Describe the CMIP6 runs to search for. Only the headline scenario must go beyond 2100."""
    experiments: dict[str, tuple[int, int] | None] = {"historical": settings.reference}
    for scenario in settings.scenarios:
        last = (
            settings.horizon
            if scenario == settings.headline_scenario
            else min(settings.horizon, 2100)
        )
        experiments[scenario] = (2015, last)
    # As in the paper, only ssp585 trains on the years after those that are needed.
    most: dict[str, int] = {
        name: max(years[1], 2100) - 2014
        for name, years in experiments.items()
        if years and name in settings.scenarios and name != "ssp585"
    }
    if settings.control:
        experiments["piControl"], most["piControl"] = None, settings.control_years
    variables = (settings.variable,)
    return Request(settings.models, experiments, variables, settings.members, most_years=most)


def _samples(
    model: str, settings: EnsoSettings, found: Inventory, available: Available
) -> ModelSamples:
    """Choose a model's members and runs, and note in `found` the experiments that it lacks."""
    variable, headline = settings.variable, settings.headline_scenario
    beyond_pacific: dict[str, str] = {}

    def dataset(experiment: str, member: str) -> str:
        run = Run(model, experiment, member, variable)
        name = available.add_ingest(found.ingest(run, "pacific"))
        if not in_pacific(sst_index(settings.index)):
            beyond_pacific[name] = available.add_ingest(found.ingest(run, "global"))
        return name

    members_of: dict[str, list[str]] = {
        name: found.members(model, name, variable) for name in settings.scenarios
    }
    members = found.members(model, "historical", variable)
    # Members that continue into the headline scenario come first.
    members = sorted(members, key=lambda m: m not in members_of[headline])[: settings.members]
    if len(members) < 2:
        reasons = found.why_left_out(model, "historical")
        raise TradewindError(
            f"{model} has {len(members)} historical member(s) with {variable}, and needs two: one "
            "to train and one to validate. Add its files under `cmip6`, or drop the model."
            + "".join(f" {note}." for note in reasons)
        )
    if members[0] not in members_of[headline]:
        raise TradewindError(
            f"{model} has no {headline} run of {variable} that continues a historical member. "
            "Add its files under `cmip6`, or drop the model."
        )
    runs = {
        member: {
            experiment: dataset(experiment, member)
            for experiment in ("historical", *sorted(settings.scenarios))
            if experiment == "historical" or member in members_of[experiment]
        }
        for member in members
    }
    if settings.control:
        controls = found.members(model, "piControl", variable)
        # The second member validates, so a control that joined it would train nothing.
        matching = (
            (member, control)
            for member in (members[0], *members[2:])
            for control in controls
            if physics_and_forcing(control) == physics_and_forcing(member)
        )
        if pair := next(matching, None):
            runs[pair[0]]["piControl"] = dataset("piControl", pair[1])
        elif controls:
            found.left_out.append(
                f"{model} piControl: {', '.join(controls)} left out: its physics or forcing label "
                f"differs from that of the historical run {members[0]}"
            )
    absent = ["piControl"] if settings.control and not controls else []
    found.left_out += [
        f"{model} {experiment}: no member that is used has it"
        for experiment in (*settings.scenarios, *absent)
        if not any(experiment in datasets for datasets in runs.values())
    ]
    return ModelSamples(
        model=model,
        runs=runs,
        reference=settings.reference,
        index=settings.index,
        beyond_pacific=beyond_pacific,
        window=settings.window,
    )
