"""Building the study's job graph: preparation, runs, diagnostics and the release."""

from collections.abc import Collection

from tradewind.diagnostics.teleconnection.events import years_ahead
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.engine.job import Job
from tradewind.errors import TradewindError
from tradewind.pacemaker.emulator import is_fitted
from tradewind.pacemaker.jobs.blocking import tracking_jobs
from tradewind.pacemaker.jobs.cases import Case, all_cases, source_parts
from tradewind.pacemaker.jobs.cross_validation import CrossValidate
from tradewind.pacemaker.jobs.diagnosis import Diagnose, pairs
from tradewind.pacemaker.jobs.ensembles import ensembles
from tradewind.pacemaker.jobs.experiments import Simulate, plugin_inputs
from tradewind.pacemaker.jobs.fields import field_jobs
from tradewind.pacemaker.jobs.forcing import Forcing
from tradewind.pacemaker.jobs.preparation import Climatology, Fit, OwnClimatology, StoreMask
from tradewind.pacemaker.jobs.release import PacemakerRelease
from tradewind.pacemaker.jobs.winters import Events, Reduce
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.mask_index import controls, index_of
from tradewind.pacemaker.masks import FileMask
from tradewind.pacemaker.settings import PacemakerSettings
from tradewind.pacemaker.study_settings import PacemakerStudySettings


def build_jobs(settings: PacemakerStudySettings, datasets: Collection[str] = ()) -> list[Job]:
    """Return the runs, their diagnostics and the release, each job after its dependencies.

    Parameters
    ----------
    settings
        The `pacemaker` section.
    datasets
        The names of all the datasets that `sources` yields.
    """
    cases = all_cases(settings, datasets)
    statistics = settings.diagnostics.statistics
    if statistics.index is None and statistics.box is None:
        statistics = statistics.model_copy(update=index_of(settings.mask))
    diagnostics = _teleconnection_jobs(settings, statistics, cases)
    fields = field_jobs(settings, statistics, cases, datasets)
    diagnostics += [*fields, *CrossValidate.of(settings, statistics, cases)]
    diagnostics += tracking_jobs(cases, settings.diagnostics.blocking)
    # A failure in blocking, in a further field or in another model must not hold back the release.
    # Without experiments, though, the first model gives the headline.
    own = [case for case in cases if case.name not in settings.diagnostics.models]
    own = own if settings.chosen else cases[:2]
    release = PacemakerRelease(
        settings=settings,
        statistics=statistics,
        outside_mask=any(case.ensemble and case.kind == "pacemaker" for case in cases)
        and not controls(settings.mask, statistics.sst_index),
        fields=tuple((job.field, job.case.name) for job in fields),
        cases=tuple(cases),
        results=tuple(job.name for job in diagnostics),
        required=tuple(job.name for job in _teleconnection_jobs(settings, statistics, own)),
    )
    return [*run_jobs(settings, datasets), *diagnostics, release]


def run_jobs(settings: PacemakerSettings, datasets: Collection[str] = ()) -> list[Job]:
    """Return the experiments and the jobs that prepare them, each job after its dependencies.

    Parameters
    ----------
    settings
        The `pacemaker` section.
    datasets
        The names of all the datasets that `sources` yields.
    """
    if not settings.chosen:
        return []
    settings = settings.model_copy(update={"emulator": settings.emulator.pinned()})
    jobs = _preparation_jobs(settings, datasets)
    plugin = plugin_inputs(emulator := settings.emulator)
    if is_fitted(emulator):
        jobs.insert(
            0, Fit(sst=settings.sst, height=settings.height, emulator=emulator, plugin=plugin)
        )
    for ensemble in ensembles(settings):
        runs = [
            Simulate(
                experiment=ensemble.name,
                members=batch,
                seed=settings.seed,
                first_year=settings.years(ensemble.name)[0],
                record=ensemble.years,
                emulator=settings.emulator,
                forcing=Forcing.of(settings, ensemble.name),
                output=settings.kept,
                max_drift=settings.max_drift,
                plugin=plugin,
                baseline=settings.baseline,
            )
            for batch in ensemble.batches
        ]
        jobs += runs
        if ensemble.name == "free":
            jobs.append(OwnClimatology(batches={run.name: len(run.numbers) for run in runs}))
    # Drop the climatologies and the mask if none of the chosen experiments reads them.
    needed = {name for job in jobs for name in job.dependencies()}
    return [job for job in jobs if isinstance(job, Simulate) or job.name in needed]


def _preparation_jobs(settings: PacemakerSettings, datasets: Collection[str]) -> list[Job]:
    emulator, baseline = settings.emulator, settings.baseline or settings.emulator.baseline()
    for name in emulator.datasets(range(1, settings.members + 1)):
        entry = name.partition("/")[0]
        if name not in datasets and any(each.partition("/")[0] == entry for each in datasets):
            raise TradewindError(
                f"the emulator reads {name}, which `sources.{entry}` does not yield. "
                "Make the options of that source agree with `pacemaker.emulator`."
            )
    jobs: list[Job] = []
    # The linear model is fitted to the forcing itself, which may therefore be anomalies.
    absolute = not isinstance(emulator, LinearSettings)
    jobs.append(
        Climatology(label="observed", datasets=(settings.sst,), years=baseline, absolute=absolute)
    )
    if source := settings.climatology:
        members = source_parts(datasets, source, "sst")
        if not members and any(name.startswith(f"{source}/") for name in datasets):
            raise TradewindError(
                f"`climatology` names {source}, which has no SST. Add `sst` to its variables."
            )
        years = settings.climatology_years or baseline
        jobs.append(
            Climatology(label="other", datasets=members or (source,), years=years, absolute=True)
        )
    if isinstance(settings.mask, FileMask):
        jobs.append(StoreMask.of(settings.mask))
    return jobs


def _teleconnection_jobs(
    settings: PacemakerStudySettings, statistics: Statistics, cases: list[Case]
) -> list[Job]:
    """Return the jobs that diagnose these cases, of which the first is the observations."""
    (first, last), wanted, observed = settings.record, settings.diagnostics, cases[0]
    # A winter is labelled by its December, so the record's last year starts no complete winter.
    response = statistics.response
    first += years_ahead(response.index_months, response.months)
    baseline = settings.event_winters or (first, max(last - 1, first))
    reference = Reduce.ref(case=observed)
    return [
        Events(sst=settings.sst, record=settings.record, baseline=baseline, response=response),
        Reduce(case=observed, response=response),
        *(Reduce(case=case, response=response, reference=reference) for case in cases[1:]),
        *(Diagnose(case=case, observed=observed, statistics=statistics) for case in cases),
        *pairs(cases, wanted.differences, statistics.detrend),
    ]
