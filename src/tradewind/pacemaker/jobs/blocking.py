"""Tracking the winter blocks of each member that has daily heights."""

import io
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Self

import numpy as np
import xarray as xr
from pydantic import Field

from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.days import Days
from tradewind.diagnostics.blocking.detection import Blocks, detect
from tradewind.diagnostics.blocking.events import iso_days, tabulate
from tradewind.diagnostics.blocking.hemispheres import (
    counted_days,
    hemisphere_index,
    hemispheres_of,
)
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.engine.job import Inputs, JobRef, Read, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import Case, CaseJob
from tradewind.store.artifacts import Outputs

BASES = ("own", "reference")
"""Whose threshold defines a block: the member's own, or that of the reanalysis."""


def has_tracked(inputs: Inputs, job: JobRef) -> bool:
    """Return whether a `Track` job has finished and found daily heights.

    Parameters
    ----------
    inputs
        The inputs of the job that asks. A job that failed is not among them.
    job
        The `Track` job.
    """
    return job in inputs.upstream and "winters" in inputs.upstream[job].files


class Track(CaseJob):
    """Tracks one member's blocks. It outputs `winters` and `events`, if its Z500 is daily."""

    name_format = "pacemaker/blocking/{case.name}/{number}"
    version = 2
    member: str
    number: int = Field(exclude=True)
    """The member's position in its case, from 1. It enters the key through the job's name."""
    settings: BlockingSettings
    reference: JobRef | None = None
    """The job whose threshold is applied in addition to the member's own."""

    def reads(self) -> list[Read]:
        return self.case.reads("daily", [self.member])

    def dependencies(self) -> list[JobRef]:
        return [*self.case.dependencies([self.member]), *filter(None, [self.reference])]

    def without(self, stopped: Mapping[str, str]) -> Self:
        return self.model_copy(update={"reference": None}) if self.reference in stopped else self

    def resources(self) -> Resources:
        return Resources(memory_gb=4, hours=2)

    def seconds(self) -> float:
        first, last = self.case.years
        return 2 + 0.2 * (last - first + 1)

    def run(self, inputs: Inputs) -> Outputs:
        if not self.case.has_daily(inputs, self.member):
            return {}
        levels: list[dict[str, float]] = [{}]
        if self.reference and has_tracked(inputs, self.reference):
            reference = inputs.dataset(self.reference, "winters").threshold.isel(basis=0)
            levels.append(dict(zip(reference.hemisphere.values, reference.values, strict=True)))
        with about(f"{self.case.name}, member {self.member}"):
            days = self.case.daily(inputs, self.member)
            years, counted = _winters(days)
            anomalies = Anomalies.of(days, self.settings)
            found = detect(anomalies, self.settings, counted, levels)
        winters = xr.concat([blocks.by_year("winter") for blocks in found], "basis", "all")
        return {
            "winters": winters.rename(year="winter").assign_attrs(
                climatology=str(anomalies.climatology)
            ),
            "events": _pack_events(found[0], years),
        }


def tracking_jobs(cases: Sequence[Case], settings: BlockingSettings) -> list[Track]:
    """Return a job for the reanalysis, and one for each other member that may have daily Z500.

    Parameters
    ----------
    cases
        The first is the reanalysis, whose threshold the others are also tracked with.
    settings
        The definition of a block.
    """
    observed, *others = cases
    first = Track(case=observed, member=observed.members[0], number=1, settings=settings)
    return [first] + [
        Track(case=case, member=member, number=number, settings=settings, reference=first.name)
        for case in others
        if case.may_be_daily
        for number, member in enumerate(case.members, 1)
    ]


def load_events(inputs: Inputs, job: JobRef) -> xr.Dataset:
    """Load a member's table of blocks, by `event`, with their daily tracks by `event_day`.

    Parameters
    ----------
    inputs
        The inputs of a job that depends on `job`.
    job
        A `Track` job that found daily heights.
    """
    columns = np.load(io.BytesIO(inputs.file(job, "events")))
    # The archive stores no dimensions. The `track_` columns have a row for each day of an event.
    dims = {name: "event_day" if name.startswith("track_") else "event" for name in columns}
    return xr.Dataset({name: (dim, columns[name]) for name, dim in dims.items()})


def _winters(days: Days) -> tuple[np.ndarray, np.ndarray]:
    """Return, by (hemisphere, time), the year of each day's winter and whether the day counts.

    A southern winter has the year, and so the ENSO phase, of the northern one that follows it. Only
    the years in which both are complete count.
    """
    years = np.array([each.season("winter").years(days) for each in hemispheres_of(days.grid.lat)])
    counted = counted_days(days, "winter")
    shared = reduce(np.intersect1d, map(np.extract, counted, years))
    return years, counted & np.isin(years, shared)


def _pack_events(blocks: Blocks, years: np.ndarray) -> bytes:
    """Store the events as a NumPy archive, because NetCDF 3 cannot hold an empty table."""
    days, counted = blocks.days, blocks.counted
    table, _ = tabulate(blocks.tracks, np.arange(days.time.size), counted)
    columns = {str(name): values.values for name, values in table.variables.items()}
    # An event belongs to the winter of its first counted day, which may come after its start.
    hemisphere = hemisphere_index(columns["centre_lat"], len(years))
    steps = np.where(counted, np.arange(days.time.size), days.time.size)
    next_counted = np.minimum.accumulate(steps[:, ::-1], axis=1)[:, ::-1]
    columns["winter"] = years[hemisphere, next_counted[hemisphere, columns["start"]]]
    for name in ("start", "end", "track_time"):
        columns[name] = iso_days(days.time.values[columns[name]])
    np.savez(archive := io.BytesIO(), allow_pickle=False, **columns)
    return archive.getvalue()
