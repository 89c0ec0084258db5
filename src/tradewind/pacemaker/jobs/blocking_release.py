"""The blocking variables of the `pacemaker` release. Each name starts with `blocking_`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.blocking import frequencies
from tradewind.diagnostics.blocking.census import census, density_axes
from tradewind.diagnostics.blocking.events import concat_events
from tradewind.diagnostics.blocking.frequencies import PHASES, Winters
from tradewind.diagnostics.blocking.hemispheres import HEMISPHERES, hemispheres_of
from tradewind.diagnostics.blocking.variables import for_release
from tradewind.engine.job import Inputs, JobRef
from tradewind.pacemaker.jobs.blocking import BASES, Track, has_tracked, load_events
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.winters import phases_job
from tradewind.store.root import concurrently


def section(inputs: Inputs, cases: Sequence[Case]) -> tuple[xr.Dataset, list[str]]:
    """Gather the tracked members into the release's blocking statistics and table of events.

    An ensemble is left out unless all its members were tracked.

    Parameters
    ----------
    inputs
        The inputs of the release job.
    cases
        All the cases, of which the first is the reanalysis.

    Returns
    -------
    variables : xarray.Dataset
        Empty if no case has daily Z500.
    missing : list of str
        The cases that are left out, with one entry for each cause.
    """
    runs = [case for case in cases if _is_tracked(inputs, case)]
    missing = _missing_parts(inputs, cases, runs)
    if not runs:
        return xr.Dataset(), missing
    grid = Grid.of(inputs.dataset(_jobs(runs[0])[0], "winters").frequency)
    hemispheres = [hemisphere.name for hemisphere in hemispheres_of(grid.lat)]
    observed, maps, tables = None, [], []
    for run in runs:
        stored = concurrently(lambda job: inputs.dataset(job, "winters"), _jobs(run))
        phases = _phases(inputs, run).dropna("winter")
        # Without the reanalysis, a member was tracked under its own threshold alone.
        bases = [
            _winters(stored, basis, phases, run, grid) for basis in range(2 if observed else 1)
        ]
        if run is cases[0]:
            # The reanalysis is the reference, so its two thresholds are the same.
            observed, bases = bases[0], bases * 2
        maps.append(_maps(bases, observed).assign(_tracked_with(stored, hemispheres)))
        tables.append(_table(inputs, run, bases[0].phase))
    events = concat_events(tables)
    # All runs share the axes of size and intensity, so that their densities can be compared.
    axes, parts = density_axes(events), []
    sectors = {box.name: name for name in hemispheres for box in HEMISPHERES[name].sectors}
    for run, own, table in zip(runs, maps, tables, strict=True):
        counts = census(table, axes, [*sectors])
        # A run whose grid lacks a hemisphere has no count there, rather than a count of 0.
        tracked = own.hemisphere_threshold.sel(hemisphere=[*sectors.values()]).notnull().values
        counts["count"] = counts["count"].where(xr.DataArray(tracked, dims="sector")) / len(
            run.members
        )
        counts["count_per_winter"] = counts["count"] / own.winters.where(own.winters > 0)
        parts.append(xr.merge([own, counts]))
    statistics = xr.concat(parts, xr.DataArray([run.name for run in runs], dims="run"))
    return for_release(statistics, events), missing


def _jobs(case: Case) -> list[JobRef]:
    return [Track.ref(case=case, number=n + 1) for n in range(len(case.members))]


def _is_tracked(inputs: Inputs, case: Case) -> bool:
    tracked = all(has_tracked(inputs, job) for job in _jobs(case))
    return tracked and phases_job(case) in inputs.upstream


def _phases(inputs: Inputs, case: Case) -> xr.DataArray:
    """Load 1 for El Nino and -1 for La Nina, by (member, winter)."""
    phase = inputs.dataset(phases_job(case), "winter_events").phase
    if case.forced:
        phase = phase.expand_dims(member=len(case.members))
    return phase.assign_coords(member=list(case.members)).transpose("member", "winter")


def _missing_parts(inputs: Inputs, cases: Sequence[Case], runs: list[Case]) -> list[str]:
    absent: dict[str, list[str]] = {}
    for case in (case for case in cases if case not in runs):
        jobs = [*_jobs(case), phases_job(case)]
        if case.may_be_daily and not inputs.upstream.keys() >= {*jobs}:
            cause = "a job for it failed"
        elif case.ensemble:
            cause = "needs an emulator with daily Z500, such as dlesym"
        elif case is cases[0]:
            cause = "needs a source of daily Z500 as pacemaker.diagnostics.daily_height"
        else:
            cause = "needs a source of daily Z500 as its height"
        absent.setdefault(cause, []).append(case.name)
    return [f"blocking of {', '.join(names)}: {cause}" for cause, names in absent.items()]


def _maps(bases: list[Winters], observed: Winters | None) -> xr.Dataset:
    """Return the frequencies by ENSO phase under each threshold, and their bias if it is known."""
    parts = [frequencies.by_phase(winters) for winters in bases]
    for part, winters in zip(parts, bases, strict=True):
        if observed:
            part.update(frequencies.bias(winters, observed).where(winters is not observed))
    maps = xr.concat(parts, xr.DataArray(list(BASES[: len(parts)]), dims="basis"))
    counts = [bases[0].holds(phase).sum() / len(bases[0].phase) for phase in PHASES]
    return maps.reindex(basis=list(BASES)).astype(np.float32).assign(winters=("phase", counts))


def _tracked_with(stored: list[xr.Dataset], hemispheres: list[str]) -> dict[str, object]:
    own = [member.threshold.isel(basis=0).reindex(hemisphere=hemispheres) for member in stored]
    thresholds = xr.concat(own, "member").mean("member", skipna=False)
    return {
        "threshold": thresholds.values[0],
        "hemisphere_threshold": thresholds,
        "climatology": ", ".join(sorted({member.climatology for member in stored})),
    }


def _winters(
    stored: list[xr.Dataset], basis: int, phases: xr.DataArray, run: Case, grid: Grid
) -> Winters:
    """Return the percentage of blocked days on `grid`, for the winters that all members have.

    Winters without a phase are left out.
    """
    members = [regrid(member.frequency.isel(basis=basis), grid) for member in stored]
    frequency = xr.concat(members, "member", join="inner")
    frequency, phases = xr.align(frequency, phases.drop_vars("member"))
    return Winters(frequency, phases, run.forced)


def _table(inputs: Inputs, run: Case, phases: xr.DataArray) -> xr.Dataset:
    """Return all members' events in the winters that `phases` has, with their ENSO phase."""
    tables, stored = [], concurrently(lambda job: load_events(inputs, job), _jobs(run))
    for member, table, own in zip(run.members, stored, phases, strict=True):
        table = table.isel(event=np.isin(table.winter, phases.winter))
        table = table.isel(event_day=np.isin(table.track_event, table.event))
        phase = own.sel(winter=table.winter.values).values.astype(np.int8)
        labels = {"run": run.name, "member": member}
        columns = {name: ("event", np.full(phase.size, label)) for name, label in labels.items()}
        tables.append(table.assign(columns | {"phase": ("event", phase)}))
    return concat_events(tables)
