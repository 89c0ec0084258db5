"""The blocking variables of the `pacemaker` release. Each name starts with `blocking_`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.regridding import regrid
from tradewind.jobs.job import Inputs
from tradewind.jobs.pacemaker.blocking import BASES, has_tracked, job_name, load_events
from tradewind.jobs.pacemaker.subjects import Subject
from tradewind.teleconnection.blocking import frequencies
from tradewind.teleconnection.blocking.census import census, density_axes
from tradewind.teleconnection.blocking.frequencies import PHASES, Winters
from tradewind.teleconnection.blocking.variables import for_release


def section(inputs: Inputs, subjects: Sequence[Subject]) -> tuple[xr.Dataset, list[str]]:
    """The variables, and what they lack. The first subject is the reference.

    An ensemble is left out unless all its members were tracked.
    """
    runs = [s for s in subjects if _is_tracked(inputs, s)]
    lacks = _lacks(inputs, subjects, runs)
    if not runs:
        return xr.Dataset(), lacks
    grid = Grid.of(inputs.dataset(_jobs(runs[0])[0], "winters").blocked)
    observed = _winters(inputs, runs[0], 0, grid) if runs[0] is subjects[0] else None
    tables = [_table(inputs, run) for run in runs]
    events = _join(tables)
    axes = density_axes(events)
    parts = []
    for run, table in zip(runs, tables, strict=True):
        maps = _maps(inputs, run, observed, run is subjects[0], grid)
        counts = census(table, axes)
        counts["count"] = counts["count"] / len(run.members)
        counts["count_per_winter"] = counts["count"] / maps.winters.where(maps.winters > 0)
        parts.append(xr.merge([maps, counts]))
    statistics = xr.concat(parts, xr.DataArray([run.name for run in runs], dims="run"))
    return for_release(statistics, events), lacks


def _jobs(subject: Subject) -> list[str]:
    return [job_name(subject, member) for member in subject.members]


def _is_tracked(inputs: Inputs, subject: Subject) -> bool:
    tracked = all(has_tracked(inputs, job) for job in _jobs(subject))
    return tracked and subject.phases_job in inputs.upstream


def _lacks(inputs: Inputs, subjects: Sequence[Subject], runs: list[Subject]) -> list[str]:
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


def _maps(
    inputs: Inputs, run: Subject, observed: Winters | None, is_reference: bool, grid: Grid
) -> xr.Dataset:
    parts = []
    for basis in range(len(BASES) if observed else 1):
        winters = observed if observed and is_reference else _winters(inputs, run, basis, grid)
        parts.append(frequencies.by_phase(winters))
        if observed:
            bias = frequencies.bias(winters, observed)
            parts[-1].update(bias.where(False) if is_reference else bias)
    maps = xr.concat(parts, xr.DataArray(list(BASES[: len(parts)]), dims="basis"))
    members = [inputs.dataset(job, "winters").drop_vars("blocked") for job in _jobs(run)]
    return (
        maps.reindex(basis=list(BASES))
        .astype(np.float32)
        .assign(
            winters=("phase", [winters.holds(phase).sum() / len(members) for phase in PHASES]),
            threshold=np.mean([member.threshold[0] for member in members]),
            climatology=", ".join(sorted({member.climatology for member in members})),
        )
    )


def _winters(inputs: Inputs, run: Subject, basis: int, grid: Grid) -> Winters:
    """On `grid`, for the winters that have a phase and that all members hold."""
    members = []
    for job in _jobs(run):
        stored = inputs.dataset(job, "winters").isel(basis=basis)
        share = stored.blocked.where(stored.blocked >= 0) * (100 / stored.length).astype(np.float32)
        members.append(regrid(share, grid))
    frequency = xr.concat(members, "member", join="inner")
    phase = run.phases(inputs).transpose("member", "winter").dropna("winter")
    frequency, phase = xr.align(frequency, phase.drop_vars("member"))
    return Winters(frequency, phase, run.forced)


def _table(inputs: Inputs, run: Subject) -> xr.Dataset:
    """The events of the winters that `_winters` gives."""
    phases, tables = run.phases(inputs).dropna("winter"), []
    for job in _jobs(run):
        phases = phases.sel(winter=phases.winter.isin(inputs.dataset(job, "winters").winter))
    for member, job in zip(run.members, _jobs(run), strict=True):
        table = load_events(inputs, job)
        table = table.isel(event=np.isin(table.winter, phases.winter))
        table = table.isel(event_day=np.isin(table.track_event, table.event))
        phase = phases.sel(member=member, winter=table.winter.values).values.astype(np.int8)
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
