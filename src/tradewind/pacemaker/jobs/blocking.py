"""Tracking the winter blocks of each member that has daily heights."""

import io
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import xarray as xr

from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.days import WINTER
from tradewind.diagnostics.blocking.detection import Blocks, detect
from tradewind.diagnostics.blocking.events import iso_days, tabulate
from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.engine.job import Inputs, Job, Read, Resources
from tradewind.errors import about
from tradewind.pacemaker.jobs.cases import Case
from tradewind.store.artifacts import Outputs

BASES = ("own", "reference")


def jobs(subjects: Sequence[Case], settings: BlockingSettings) -> list[Job]:
    """One for each member that may be daily. The first subject is the reference."""
    observed, *others = subjects
    reference = Track(subject=observed, member=observed.members[0], settings=settings)
    return [
        reference,
        *(
            Track(subject=subject, member=member, settings=settings, reference=reference.name)
            for subject in others
            if subject.may_be_daily
            for member in subject.members
        ),
    ]


def job_name(subject: Case, member: str) -> str:
    return f"pacemaker/blocking/{subject.name}/{subject.members.index(member) + 1}"


def has_tracked(inputs: Inputs, job: str | None) -> bool:
    """Whether the job has finished, and found daily heights."""
    return job in inputs.upstream and "winters" in inputs.upstream[job].files


class Track(Job):
    """Gives `winters` and `events`, or nothing if the member's heights are monthly."""

    subject: Case
    member: str
    settings: BlockingSettings
    reference: str | None = None
    """The job whose threshold is applied beside the member's own."""

    @property
    def name(self) -> str:
        return job_name(self.subject, self.member)

    def reads(self) -> list[Read]:
        return self.subject.reads("daily", [self.member])

    def after(self) -> list[str]:
        return [*self.subject.after([self.member]), *filter(None, [self.reference])]

    def without(self, stopped: Mapping[str, str]) -> Self:
        return self.model_copy(update={"reference": None}) if self.reference in stopped else self

    def needs(self) -> Resources:
        return Resources(memory_gb=4, hours=2)

    def seconds(self) -> float:
        first, last = self.subject.years
        return 2 + 0.2 * (last - first + 1)

    def run(self, inputs: Inputs) -> Outputs:
        if not self.subject.has_daily(inputs, self.member):
            return {}
        levels = []
        if self.reference and has_tracked(inputs, self.reference):
            levels.append(float(inputs.dataset(self.reference, "winters").threshold[0]))
        with about(f"{self.subject.name}, member {self.member}"):
            days = self.subject.daily(inputs, self.member)
            counted = WINTER.complete(days)
            anomalies = Anomalies.of(days, self.settings)
            found = detect(anomalies, self.settings, counted, levels)
        assert anomalies.years
        winters = _winters(found).assign_attrs(climatology="{}-{}".format(*anomalies.years))
        return {"winters": winters, "events": _events(found[0])}


def load_events(inputs: Inputs, job: str) -> xr.Dataset:
    columns = np.load(io.BytesIO(inputs.file(job, "events")))
    dims = {name: "event_day" if name.startswith("track_") else "event" for name in columns}
    return xr.Dataset({name: (dim, columns[name]) for name, dim in dims.items()})


def _winters(found: list[Blocks]) -> xr.Dataset:
    """Blocked days by `basis` and `winter`; -1 where a cell lacks values."""
    days, counted = found[0].days, found[0].counted
    years = WINTER.years(days)
    winters, lengths = np.unique(years[counted], return_counts=True)
    blocked = np.empty((len(found), winters.size, *days.grid.shape), np.int8)
    for basis, winter in np.ndindex(blocked.shape[:2]):
        steps = np.flatnonzero(counted & (years == winters[winter]))
        blocked[basis, winter] = found[basis].tracks.blocked_days(steps)
    blocked[..., found[0].unknown] = -1
    return xr.Dataset(
        {
            "blocked": (("basis", "winter", "lat", "lon"), blocked),
            "length": ("winter", lengths),
            "threshold": ("basis", [blocks.threshold for blocks in found]),
        },
        {"winter": winters, **days.grid.coords},
    )


def _events(blocks: Blocks) -> bytes:
    """As NumPy's archive, because NetCDF 3 cannot hold a table that is empty."""
    days, counted = blocks.days, blocks.counted
    table, _ = tabulate(blocks.tracks, np.arange(counted.size), counted)
    columns = {str(name): values.values for name, values in table.variables.items()}
    first_counted = np.flatnonzero(counted)[np.cumsum(np.r_[0, counted])[columns["start"]]]
    columns["winter"] = WINTER.years(days)[first_counted]
    for name in ("start", "end", "track_time"):
        columns[name] = iso_days(days.time.values[columns[name]])
    np.savez(archive := io.BytesIO(), allow_pickle=False, **columns)
    return archive.getvalue()
