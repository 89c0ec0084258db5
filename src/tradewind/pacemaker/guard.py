"""Stopping a run that has become unphysical, with a message naming the member and the date."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from tradewind.climate.heights import Z500_CELL_LIMITS
from tradewind.errors import TradewindError
from tradewind.pacemaker.clock import name_day
from tradewind.pacemaker.emulator import Arrays, Samples, Variable

LIMITS = {"sst": (-20, 50), "z500": Z500_CELL_LIMITS}
"""The physical range of a cell's value, in degC and m."""


class Guard:
    """Checks one variable of a batch of members while they run.

    Its checks raise `TradewindError`, naming the member, the date and the variable.

    Parameters
    ----------
    name
        The variable's name. "sst" and "z500" also have fixed physical limits.
    variable
        Its grid and units.
    members
        The number of each member in the batch, for messages.
    drift
        How far the latest 12-month area mean may be from the first year's, in the variable's units.
    saved
        What `save` returned at the last checkpoint, or an empty mapping for a new run.
    """

    def __init__(
        self, name: str, variable: Variable, members: Sequence[int], drift: float, saved: Arrays
    ) -> None:
        self._name, self._variable, self._members, self._drift = name, variable, members, drift
        none = np.empty((len(members), 0))
        self._first, self._latest = saved.get("first", none), saved.get("latest", none)

    def check_samples(self, samples: Samples) -> None:
        """Check that every value of an emulator's step is finite.

        Parameters
        ----------
        samples
            The step's values of this variable, by (member, time, ...).
        """
        finite = np.isfinite(samples.values).reshape(*samples.values.shape[:2], -1).all(axis=2)
        if not finite.all():
            # Transposed, so that the earliest time is reported rather than the first member.
            time, member = np.argwhere(~finite.T)[0]
            self._stop(member, name_day(samples.times[time]), "is not finite.")

    def check_months(self, months: np.ndarray, maps: np.ndarray) -> None:
        """Check that monthly means lie within physical limits, and that they have not drifted.

        Parameters
        ----------
        months
            The months that follow those already checked, as datetime64.
        maps
            Their means, by (member, month, ...) on the variable's grid. Cells without data, such as
            land, are NaN.
        """
        cells, units = maps.reshape(*maps.shape[:2], -1), self._variable.units
        low, high = LIMITS.get(self._name, (-np.inf, np.inf))
        wrong = (np.fmin.reduce(cells, axis=2) < low) | (np.fmax.reduce(cells, axis=2) > high)
        if wrong.any():
            month, member = np.argwhere(wrong.T)[0]
            self._stop(member, months[month], f"has left the range of {low} to {high} {units}.")
        valid = ~np.isnan(cells[0, 0])
        areas = (self._variable.grid.areas.ravel() * valid).astype(np.float32)
        means = (cells if valid.all() else np.where(valid, cells, 0)) @ (areas / areas.sum())
        for month, mean in zip(months, means.T, strict=True):
            self._latest = np.c_[self._latest, mean][:, -12:]
            # Until a year is complete the two are equal, so the seasonal cycle is never drift.
            if self._first.shape[1] < 12:
                self._first = self._latest
            change = (self._latest - self._first).mean(axis=1)
            if abs(change[member := np.abs(change).argmax()]) > self._drift:
                self._stop(
                    member,
                    month,
                    f"has drifted by {change[member]:+.3g} {units} since the first year, "
                    f"beyond `max_drift.{self._name}`.",
                )

    def save(self) -> Arrays:
        """Return the area means of the first and the latest 12 months, for a checkpoint."""
        return {"first": self._first, "latest": self._latest}

    def _stop(self, member: int | np.intp, date: np.datetime64 | str, cause: str) -> NoReturn:
        raise TradewindError(
            f"member {self._members[int(member)]} stopped at {date}: {self._name} {cause} "
            "Check the emulator and its forcing, or try another `seed`."
        )
