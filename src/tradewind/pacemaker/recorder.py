"""Reducing an emulator's output as it is made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from tradewind.climate.calendars import Years
from tradewind.pacemaker.emulator import Arrays, Frequency, Member, Samples, Variable
from tradewind.pacemaker.guard import Guard
from tradewind.pacemaker.means import Means
from tradewind.pacemaker.nudging import Nudging

Write = Callable[[str, Frequency, np.ndarray, np.ndarray], None]
"""Takes a variable, a frequency, the next days or months, and their maps by (member, time)."""


@dataclass(frozen=True)
class Run:
    """One batch of members of one experiment."""

    members: tuple[Member, ...]
    start: int
    """It starts on 1 January of this year."""
    record: Years
    """Maps are written from the first of these years, and it ends with the last."""
    nudging: Nudging | None = None
    output: Mapping[str, Frequency] = field(
        default_factory=lambda: {"sst": "monthly", "z500": "monthly"}
    )
    max_drift: Mapping[str, float] = field(default_factory=dict)
    climatology_years: int = 0
    """So many years from the record's first make up the SST climatology."""

    @property
    def series(self) -> list[tuple[str, Frequency]]:
        """What is written. A daily variable is written monthly too."""
        daily = [(name, each) for name, each in self.output.items() if each == "daily"]
        return [*((name, "monthly") for name in self.output), *daily]


def nest(parts: Mapping[str, Arrays]) -> Arrays:
    return {f"{part}/{name}": a for part, arrays in parts.items() for name, a in arrays.items()}


def part(arrays: Arrays, name: str) -> Arrays:
    """Undo `nest` for one part."""
    return {key[len(name) + 1 :]: a for key, a in arrays.items() if key.startswith(f"{name}/")}


class Recorder:
    """Checks each step's samples, averages them, and passes on the maps of the record."""

    def __init__(
        self, run: Run, variables: Mapping[str, Variable], write: Write, saved: Arrays
    ) -> None:
        self._run, self._variables, self._write = run, variables, write
        numbers = [member.number for member in run.members]
        self._means = {
            (name, each): Means(each, part(saved, f"{each}/{name}")) for name, each in run.series
        }
        self._guards = {
            name: Guard(
                name,
                variables[name],
                numbers,
                run.max_drift.get(name, np.inf),
                part(saved, f"guard/{name}"),
            )
            for name in run.output
        }
        self._climate = {name: a.copy() for name, a in part(saved, "climate").items()}

    def add(self, step: Mapping[str, Samples], now: np.datetime64) -> None:
        for name, guard in self._guards.items():
            guard.check_samples(step[name])
        first = np.datetime64(self._run.record[0] - 1970, "Y")
        for (name, frequency), means in self._means.items():
            ended = means.add(step[name], now)
            if ended is None or (frequency == "daily" and ended.times[-1] < first):
                continue
            variable, skipped = self._variables[name], np.count_nonzero(ended.times < first)
            maps = variable.to_grid(ended.values).astype(np.float32, copy=False)
            if frequency == "monthly":
                self._guards[name].check_months(ended.times, maps)
                if name == "sst":
                    self._accumulate(ended, first)
            if skipped < ended.times.size:
                maps = maps[:, skipped:]
                if variable.rounding:
                    maps = np.rint(maps / variable.rounding) * variable.rounding
                self._write(name, frequency, ended.times[skipped:], maps)

    def climatology(self) -> np.ndarray:
        """The members' mean SST on the emulator's cells, for each calendar month."""
        sums = self._climate["sums"]
        return (sums.T / self._climate["counts"]).T

    def save(self) -> Arrays:
        return nest(
            {f"{each}/{name}": means.save() for (name, each), means in self._means.items()}
            | {f"guard/{name}": guard.save() for name, guard in self._guards.items()}
            | {"climate": {name: array.copy() for name, array in self._climate.items()}}
        )

    def _accumulate(self, sst: Samples, first: np.datetime64) -> None:
        for position, month in enumerate((sst.times - first).astype(int)):
            if 0 <= month < 12 * self._run.climatology_years:
                if not self._climate:
                    shape = (12, *sst.values.shape[2:])
                    self._climate = {"sums": np.zeros(shape), "counts": np.zeros(12)}
                self._climate["sums"][month % 12] += sst.values[:, position].mean(0, dtype=float)
                self._climate["counts"][month % 12] += 1
