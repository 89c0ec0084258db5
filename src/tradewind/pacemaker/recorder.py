"""Checking and averaging an emulator's output while it runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from tradewind.climate.calendars import Years
from tradewind.pacemaker import clock
from tradewind.pacemaker.emulator import Arrays, Frequency, Member, Samples, Variable
from tradewind.pacemaker.guard import Guard
from tradewind.pacemaker.nudging import Nudging

Write = Callable[[str, Frequency, np.ndarray, np.ndarray], None]
"""Takes a variable, a frequency, the next days or months, and their maps by (member, time)."""
PERIODS = {"daily": clock.days_of, "monthly": clock.months_of}
"""For each frequency, the function that gives the period which each time falls in."""
_MONTHLY: dict[str, Frequency] = {"sst": "monthly", "z500": "monthly"}


@dataclass(frozen=True)
class Run:
    """One batch of members of one experiment."""

    members: tuple[Member, ...]
    start: int
    """The run starts on 1 January of this year."""
    record: Years
    """Maps are written from the first of these years, and the run ends with the last."""
    nudging: Nudging | None = None
    output: Mapping[str, Frequency] = field(default_factory=_MONTHLY.copy)
    max_drift: Mapping[str, float] = field(default_factory=dict)
    """How far each variable's 12-month area mean may move from the first year's, in its units."""
    climatology_years: int = 0
    """How many years, from the start of the record, make up the SST climatology."""
    calendar: str = "standard"

    @property
    def series(self) -> list[tuple[str, Frequency]]:
        """Each variable and frequency that is written. A daily variable is written monthly too."""
        daily = [(name, each) for name, each in self.output.items() if each == "daily"]
        return [*((name, "monthly") for name in self.output), *daily]


def nest(parts: Mapping[str, Arrays]) -> Arrays:
    """Flatten groups of arrays into one dictionary, with keys of the form `group/name`.

    Parameters
    ----------
    parts
        The groups, by name.
    """
    return {f"{part}/{name}": a for part, arrays in parts.items() for name, a in arrays.items()}


def part(arrays: Arrays, name: str) -> Arrays:
    """Extract one group from the result of `nest`. A group that is absent comes back empty.

    Parameters
    ----------
    arrays
        The flattened arrays.
    name
        The group's name.
    """
    return {key[len(name) + 1 :]: a for key, a in arrays.items() if key.startswith(f"{name}/")}


def rounded(maps: np.ndarray, variable: Variable) -> np.ndarray:
    """Return maps as they are stored.

    Parameters
    ----------
    maps
        In single precision.
    variable
        Gives the `rounding`.
    """
    return np.rint(maps / variable.rounding) * variable.rounding if variable.rounding else maps


class Means:
    """Averages samples that arrive a step at a time, keeping only the unfinished period's sum.

    Parameters
    ----------
    frequency
        Whether the periods are days or months.
    saved
        What `save` returned, or nothing at the start of a run.
    """

    def __init__(self, frequency: Frequency, saved: Arrays) -> None:
        self._periods = PERIODS[frequency]
        self._open: dict[int, tuple[np.ndarray, int]] = {}
        if saved:
            self._open[int(saved["period"])] = saved["sum"], int(saved["count"])

    def add(self, samples: Samples, now: clock.Time) -> Samples | None:
        """Add one step's samples, and return the means of the periods that are now complete.

        Parameters
        ----------
        samples
            One variable's samples.
        now
            The end of the step.

        Returns
        -------
        Samples or None
            Means in single precision, dated by the start of their periods. None if no period has
            ended.
        """
        periods = self._periods(samples.times).astype(int)
        for period, first, count in zip(
            *np.unique(periods, return_index=True, return_counts=True), strict=True
        ):
            total = samples.values[:, first : first + count].sum(axis=1, dtype=float)
            if earlier := self._open.get(period):
                total, count = total + earlier[0], count + earlier[1]
            self._open[int(period)] = total, int(count)
        (current,) = self._periods(np.array([now]))
        ended = {n: self._open.pop(n) for n in [*self._open] if n < current.astype(int)}
        if not ended:
            return None
        means = [(total / count).astype(np.float32) for total, count in ended.values()]
        return Samples(np.array([*ended]).astype(current.dtype), np.stack(means, axis=1))

    def save(self) -> Arrays:
        """Return the unfinished period's sum and count, for a restart."""
        if not self._open:
            return {}
        # No sample lies after the end of its step, so only one period can be open.
        ((period, (total, count)),) = self._open.items()
        return {"period": np.array(period), "sum": total, "count": np.array(count)}


class Recorder:
    """Checks each step's samples, averages them, and writes the maps that fall in the record.

    Parameters
    ----------
    run
        The members, years and variables.
    variables
        The emulator's variables.
    write
        Receives the finished means.
    saved
        What `save` returned, or nothing at the start of a run.
    """

    def __init__(
        self, run: Run, variables: Mapping[str, Variable], write: Write, saved: Arrays
    ) -> None:
        self._run, self._variables, self._write = run, variables, write
        begins = np.array([clock.new_year(run.record[0], run.calendar)])
        self._first = {each: periods(begins)[0] for each, periods in PERIODS.items()}
        numbers = [member.number for member in run.members]
        self._means = {
            (name, each): Means(each, part(saved, f"{each}/{name}")) for name, each in run.series
        }
        self._guards: dict[str, Guard] = {}
        for name in run.output:
            drift, state = run.max_drift.get(name, np.inf), part(saved, f"guard/{name}")
            self._guards[name] = Guard(name, variables[name], numbers, drift, state)
        self._climate = {name: a.copy() for name, a in part(saved, "climate").items()}

    def add(self, step: Mapping[str, Samples], now: clock.Time) -> None:
        """Record one step.

        Parameters
        ----------
        step
            The samples of each variable.
        now
            The end of the step.

        Raises
        ------
        TradewindError
            If a member is not finite, has left the physical range or has drifted too far.
        """
        for name, guard in self._guards.items():
            guard.check_samples(step[name])
        for (name, frequency), means in self._means.items():
            ended, first = means.add(step[name], now), self._first[frequency]
            # Months before the record are still regridded, so that the guard checks the spin-up.
            if ended is None or (frequency == "daily" and ended.times[-1] < first):
                continue
            variable, skipped = self._variables[name], np.count_nonzero(ended.times < first)
            maps = variable.to_grid(ended.values).astype(np.float32, copy=False)
            if frequency == "monthly":
                self._guards[name].check_months(ended.times, maps)
                if name == "sst":
                    self._accumulate(ended, first)
            if skipped < ended.times.size:
                maps = rounded(maps[:, skipped:], variable)
                self._write(name, frequency, ended.times[skipped:], maps)

    def climatology(self) -> np.ndarray:
        """Return the members' mean SST in degC, by (calendar month, *cells)."""
        sums = self._climate["sums"]
        return (sums.T / self._climate["counts"]).T

    def save(self) -> Arrays:
        """Return the state of the means, the guards and the climatology, for a restart."""
        return nest(
            {f"{each}/{name}": means.save() for (name, each), means in self._means.items()}
            | {f"guard/{name}": guard.save() for name, guard in self._guards.items()}
            # Copied, because later steps add to these arrays in place.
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
