"""Checking the emulator of a run, and measuring its cost in a short run of the real time loop."""

import tempfile
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from tradewind.engine.job import Inputs
from tradewind.errors import explain
from tradewind.learning.devices import choose_device
from tradewind.pacemaker.checking.behaviour import Checks, Finding, made_up_sst
from tradewind.pacemaker.checking.trial import Trial
from tradewind.pacemaker.emulator import Frequency
from tradewind.pacemaker.jobs.costs import Measurement
from tradewind.pacemaker.jobs.experiments import Simulate
from tradewind.pacemaker.jobs.segments import series_of
from tradewind.pacemaker.recorder import Run, rounded
from tradewind.pacemaker.runner import simulate
from tradewind.pacemaker.settings import NUDGED
from tradewind.pacemaker.target import Target
from tradewind.store import runs
from tradewind.store.root import Root

_SECONDS, _YEARS = 1.5, 20
"""The timed run ends after either of these, but takes at least two steps after the first."""


class _TimeIsUpError(Exception):
    pass


def check(job: Simulate, inputs: Inputs, batch: int) -> tuple[list[Finding], Measurement | None]:
    """Check a run's emulator and, if it passes, measure its cost. Nothing is stored.

    Parameters
    ----------
    job
        A run of at least two members, unless the study has only one.
    inputs
        Its inputs. Those of its SST forcing are not needed.
    batch
        The number of members to time together.
    """
    on_gpu = choose_device(inputs.device).type == "cuda"
    build = partial(Trial, job.emulator, job.setup(inputs), job.output, job.first_year)
    members = [job.member(number) for number in job.numbers[:2]]
    checks = Checks(build, members, job.emulator.traits().atmosphere_only, exact=not on_gpu)
    findings = list(checks.findings())
    if not all(finding.ok for finding in findings):
        return findings, None
    try:
        with tempfile.TemporaryDirectory(prefix="tradewind-") as scratch:
            seconds, map_bytes = _measure(job, checks, batch, Root(scratch))
    except Exception as error:  # the user's code may raise anything, at any later step
        return [*findings, Finding("short run", False, explain(error))], None
    representative = on_gpu or not job.emulator.cost(batch).gpu
    step = seconds * batch * checks.baseline.step_days / 365.25
    sizes = ", ".join(f"{size / 1e3:.3g} kB of {name}" for name, size in map_bytes.items())
    detail = (
        f"a step of {batch} takes {step:.2g} s, or {seconds:.2g} s a member-year; a map is {sizes}"
    )
    return [*findings, Finding("short run", True, detail)], Measurement(
        seconds=seconds, map_bytes=map_bytes, members=batch, representative=representative
    )


def _measure(job: Simulate, checks: Checks, batch: int, root: Root) -> tuple[float, dict[str, int]]:
    """Return the seconds of a member-year, with regridding and writing, and each map's bytes."""
    trial, years = checks.trial, (job.first_year, job.first_year + _YEARS - 1)
    sst = made_up_sst(trial.emulator.cells)
    # A target that never changed would compress far better than observations do.
    target = Target(lambda month: np.random.default_rng(month % 1200).normal(sst, 0.1))
    nudging = replace(checks.nudging(prescribed=job.experiment not in NUDGED), target=target)
    members = tuple(map(job.member, job.numbers[:batch]))
    run = Run(members, years[0], years, None, job.output, calendar=trial.calendar)
    run = run if job.experiment == "free" else replace(run, nudging=nudging)
    series = {each: series_of(trial.emulator, *each, run.calendar) for each in run.series}
    numbers = [member.number for member in members]
    writers = {each: runs.Writer(root, "run", s, years, numbers) for each, s in series.items()}
    latest = {each: deque[np.ndarray](maxlen=s.chunk) for each, s in series.items()}
    ends: list[float] = []

    def write(name: str, frequency: Frequency, times: np.ndarray, maps: np.ndarray) -> None:
        writers[name, frequency].append(times, maps)
        latest[name, frequency].extend(maps[0].copy())

    def after_step(*_: object) -> None:
        ends.append(time.perf_counter())
        if len(ends) > 2 and ends[-1] - ends[0] > _SECONDS:
            raise _TimeIsUpError

    with suppress(_TimeIsUpError):
        simulate(trial.emulator, run, write, progress=after_step)
    sizes = {}
    for name, frequency in job.output.items():
        maps = np.array(latest[name, frequency])
        if not len(maps):  # the run has not finished a month
            sample = checks.baseline.outputs[-1][name].values[:1, -1:]
            maps = rounded(trial.maps(name, sample)[0], trial.emulator.variables[name])
        sizes[name] = _stored_bytes(root, series[name, frequency], maps) // len(maps)
    # The first step is left out, since it may compile or fill caches.
    timed_years = (len(ends) - 1) * checks.baseline.step_days / 365.25
    return (ends[-1] - ends[0]) / (timed_years * batch), sizes


def _stored_bytes(root: Root, series: runs.Series, maps: np.ndarray) -> int:
    """Write some maps as one chunk. The rest of it is missing, which compresses to nothing."""
    chunk = np.full((1, series.chunk, *maps.shape[1:]), np.nan, np.float32)
    chunk[0, : len(maps)], years = maps, (2000, 2001)
    runs.Writer(root, "size", series, years, [1]).append(series.times(years)[: series.chunk], chunk)
    return len(root.read(series.path("size", 0, 0)) or b"")
