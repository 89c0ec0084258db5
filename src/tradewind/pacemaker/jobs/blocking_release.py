"""The blocking variables of the `pacemaker` release. Each name starts with `blocking_`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.blocking import frequencies
from tradewind.diagnostics.blocking.census import census, density_axes
from tradewind.diagnostics.blocking.frequencies import PHASES, Winters
from tradewind.diagnostics.blocking.variables import for_release
from tradewind.engine.job import Inputs
from tradewind.pacemaker.jobs.blocking import BASES, has_tracked, job_name, load_events
from tradewind.pacemaker.jobs.cases import Case
from tradewind.store.root import concurrently


def section(inputs: Inputs, subjects: Sequence[Case]) -> tuple[xr.Dataset, list[str]]:
    """The variables, and what they lack. The first subject is the reference.

    An ensemble is left out unless all its members were tracked.
    """
    runs = [s for s in subjects if _is_tracked(inputs, s)]
    lacks = _lacks(inputs, subjects, runs)
    if not runs:
        return xr.Dataset(), lacks
    grid = Grid.of(inputs.dataset(_jobs(runs[0])[0], "winters").blocked)
    observed, maps, tables = None, [], []
    for run in runs:
        stored = concurrently(lambda job: inputs.dataset(job, "winters"), _jobs(run))
        phases = run.phases(inputs).transpose("member", "winter").dropna("winter")
        # Without the reanalysis, a member was tracked under its own threshold alone.
        bases = [
            _winters(stored, basis, phases, run, grid) for basis in range(2 if observed else 1)
        ]
        if run is subjects[0]:
            observed, bases = bases[0], bases * 2
        maps.append(_maps(bases, observed).assign(_tracked_with(stored)))
        tables.append(_table(inputs, run, bases[0].phase))
    events = _join(tables)
    axes, parts = density_axes(events), []
    for run, own, table in zip(runs, maps, tables, strict=True):
        counts = census(table, axes)
        counts["count"] = counts["count"] / len(run.members)
        counts["count_per_winter"] = counts["count"] / own.winters.where(own.winters > 0)
        parts.append(xr.merge([own, counts]))
    statistics = xr.concat(parts, xr.DataArray([run.name for run in runs], dims="run"))
    return for_release(statistics, events), lacks


def _jobs(subject: Case) -> list[str]:
    return [job_name(subject, member) for member in subject.members]


def _is_tracked(inputs: Inputs, subject: Case) -> bool:
    tracked = all(has_tracked(inputs, job) for job in _jobs(subject))
    return tracked and subject.phases_job in inputs.upstream


def _lacks(inputs: Inputs, subjects: Sequence[Case], runs: list[Case]) -> list[str]:
    absent: dict[str, list[str]] = {}
    for subject in (s for s in subjects if s not in runs):
        jobs = [*_jobs(subject), subject.phases_job]
        if subject.may_be_daily and not inputs.upstream.keys() >= {*jobs}:
            cause = "a job for it failed"
        elif subject.ensemble:
            cause = "needs an emulator with daily Z500, such as dlesym"
        elif subject is subjects[0]:
            cause = "needs a source of daily Z500 as pacemaker.diagnostics.daily_height"
        else:
            cause = "needs a source of daily Z500 as its height"
        absent.setdefault(cause, []).append(subject.name)
    return [f"blocking of {', '.join(names)}: {cause}" for cause, names in absent.items()]


def _maps(bases: list[Winters], observed: Winters | None) -> xr.Dataset:
    parts = [frequencies.by_phase(winters) for winters in bases]
    for part, winters in zip(parts, bases, strict=True):
        if observed:
            part.update(frequencies.bias(winters, observed).where(winters is not observed))
    maps = xr.concat(parts, xr.DataArray(list(BASES[: len(parts)]), dims="basis"))
    counts = [bases[0].holds(phase).sum() / len(bases[0].phase) for phase in PHASES]
    return maps.reindex(basis=list(BASES)).astype(np.float32).assign(winters=("phase", counts))


def _tracked_with(stored: list[xr.Dataset]) -> dict[str, object]:
    return {
        "threshold": np.mean([member.threshold[0] for member in stored]),
        "climatology": ", ".join(sorted({member.climatology for member in stored})),
    }


def _winters(
    stored: list[xr.Dataset], basis: int, phases: xr.DataArray, run: Case, grid: Grid
) -> Winters:
    """On `grid`, for the winters that have a phase and that all members hold."""
    members = []
    for member in stored:
        blocked = member.blocked.isel(basis=basis)
        share = blocked.where(blocked >= 0) * (100 / member.length).astype(np.float32)
        members.append(regrid(share, grid))
    frequency = xr.concat(members, "member", join="inner")
    frequency, phases = xr.align(frequency, phases.drop_vars("member"))
    return Winters(frequency, phases, run.forced)


def _table(inputs: Inputs, run: Case, phases: xr.DataArray) -> xr.Dataset:
    """The events of the winters that `phases` has."""
    tables, stored = [], concurrently(lambda job: load_events(inputs, job), _jobs(run))
    for member, table, own in zip(run.members, stored, phases, strict=True):
        table = table.isel(event=np.isin(table.winter, phases.winter))
        table = table.isel(event_day=np.isin(table.track_event, table.event))
        phase = own.sel(winter=table.winter.values).values.astype(np.int8)
        labels = {"run": run.name, "member": member}
        columns = {name: ("event", np.full(phase.size, label)) for name, label in labels.items()}
        tables.append(table.assign(columns | {"phase": ("event", phase)}))
    return _join(tables)


def _join(tables: list[xr.Dataset]) -> xr.Dataset:
    """One table, with its events numbered anew."""
    columns = {
        name: (variable.dims, np.concatenate([table[name].values for table in tables]))
        for name, variable in tables[0].variables.items()
    }
    duration = columns["duration"][1]
    numbers = np.arange(1, duration.size + 1, dtype=np.int32)
    renumbered = {"event": numbers, "track_event": ("event_day", numbers.repeat(duration))}
    return xr.Dataset(columns | renumbered)
