"""The pacemaker study's jobs. Its periods are pinned: new months touch nothing."""

from collections.abc import Collection

from tradewind.engine.job import Job
from tradewind.errors import TradewindError
from tradewind.pacemaker.jobs import release
from tradewind.pacemaker.jobs.ensembles import Ensemble, ensembles
from tradewind.pacemaker.jobs.experiments import Simulate
from tradewind.pacemaker.jobs.forcing import OBSERVED, OTHER, Forcing
from tradewind.pacemaker.jobs.plugin import plugin_inputs
from tradewind.pacemaker.jobs.preparation import (
    OWN_CLIMATOLOGY,
    Climatology,
    Fit,
    OwnClimatology,
    StoreMask,
)
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.masks import FileMask
from tradewind.pacemaker.settings import Experiment, PacemakerSettings
from tradewind.pacemaker.study_settings import PacemakerStudySettings


def jobs(settings: PacemakerStudySettings, datasets: Collection[str] = ()) -> list[Job]:
    """The runs and their diagnostics. `datasets` names all that the sources yield."""
    return run_jobs(settings, datasets) + release.jobs(settings, ensembles(settings), datasets)


def run_jobs(settings: PacemakerSettings, datasets: Collection[str] = ()) -> list[Job]:
    """The experiments and what they read, each job after those that it needs."""
    settings = settings.model_copy(update={"emulator": settings.emulator.pinned()})
    found = _preparations(settings, datasets)
    plugin = plugin_inputs(settings.emulator)
    for ensemble in ensembles(settings):
        runs = _runs(settings, ensemble, plugin)
        found += runs
        if ensemble.name == "free":
            sizes = {run.name: run.members[1] + 1 - run.members[0] for run in runs}
            found.append(OwnClimatology(batches=sizes))
    read = {name for job in found for name in job.after()}
    return [job for job in found if isinstance(job, Simulate) or job.name in read]


def _preparations(settings: PacemakerSettings, datasets: Collection[str]) -> list[Job]:
    emulator, baseline = settings.emulator, settings.baseline or settings.emulator.baseline()
    for name in emulator.datasets(range(1, settings.members + 1)):
        entry = name.partition("/")[0]
        if name not in datasets and any(each.partition("/")[0] == entry for each in datasets):
            raise TradewindError(
                f"the emulator reads {name}, which `sources.{entry}` does not yield. "
                "Make their options agree."
            )
    found: list[Job] = []
    if isinstance(emulator, LinearSettings):
        found.append(Fit(sst=settings.sst, height=settings.height, emulator=emulator))
    found.append(
        Climatology(label="observed", datasets=(settings.sst,), years=baseline, absolute=not found)
    )
    if source := settings.climatology:
        parts = [name for name in datasets if name.startswith(f"{source}/")]
        members = tuple(name for name in parts if name.endswith("/sst"))
        if parts and not members:
            raise TradewindError(f"`climatology` names {source}, which has no SST. Add it.")
        years = settings.climatology_years or baseline
        found.append(
            Climatology(label="other", datasets=members or (source,), years=years, absolute=True)
        )
    if isinstance(settings.mask, FileMask):
        found.append(StoreMask.of(settings.mask))
    return found


def _runs(
    settings: PacemakerSettings, ensemble: Ensemble, plugin: dict[str, str]
) -> list[Simulate]:
    first_year, record = settings.years(ensemble.name)
    return [
        Simulate(
            experiment=ensemble.name,
            members=batch,
            seed=settings.seed,
            first_year=first_year,
            record=record,
            emulator=settings.emulator,
            forcing=_forcing(settings, ensemble.name),
            output=settings.kept,
            max_drift=settings.max_drift,
            plugin=plugin,
        )
        for batch in ensemble.batches
    ]


def _forcing(settings: PacemakerSettings, experiment: Experiment) -> Forcing | None:
    if experiment == "free":
        return None
    nudged = experiment.startswith("pacemaker")
    return Forcing(
        background={"goga": OBSERVED, "pacemaker-other": OTHER}.get(experiment, OWN_CLIMATOLOGY),
        sst=None if experiment == "control" else settings.sst,
        mask=settings.mask if nudged and not isinstance(settings.mask, FileMask) else None,
        days=settings.nudging_days if nudged else 0,
        interpolation=settings.interpolation,
    )
