"""Stopping a run that has left the climate, with the member, the date and the variable."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from tradewind.climate.heights import Z500_CELL_LIMITS
from tradewind.errors import TradewindError
from tradewind.pacemaker.emulator import Arrays, Samples, Variable

_LIMITS = {"sst": (-20, 50), "z500": Z500_CELL_LIMITS}


class Guard:
    """Watches one variable of a batch of members."""

    def __init__(
        self, name: str, variable: Variable, members: Sequence[int], drift: float, saved: Arrays
    ) -> None:
        self._name, self._variable, self._members, self._drift = name, variable, members, drift
        none = np.empty((len(members), 0))
        self._first, self._latest = saved.get("first", none), saved.get("latest", none)

    def check_samples(self, samples: Samples) -> None:
        finite = np.isfinite(samples.values).reshape(*samples.values.shape[:2], -1).all(axis=2)
        if not finite.all():
            time, member = np.argwhere(~finite.T)[0]
            self._stop(member, samples.times[time].astype("datetime64[D]"), "is not finite.")

    def check_months(self, months: np.ndarray, maps: np.ndarray) -> None:
        """Monthly maps must be physical, and their 12-month area mean near the first year's."""
        cells, units = maps.reshape(*maps.shape[:2], -1), self._variable.units
        low, high = _LIMITS.get(self._name, (-np.inf, np.inf))
        wrong = (np.fmin.reduce(cells, axis=2) < low) | (np.fmax.reduce(cells, axis=2) > high)
        if wrong.any():
            month, member = np.argwhere(wrong.T)[0]
            self._stop(member, months[month], f"has left the range of {low} to {high} {units}.")
        valid = ~np.isnan(cells[0, 0])
        areas = (self._variable.grid.areas.ravel() * valid).astype(np.float32)
        means = (cells if valid.all() else np.where(valid, cells, 0)) @ (areas / areas.sum())
        for month, mean in zip(months, means.T, strict=True):
            self._latest = np.c_[self._latest, mean][:, -12:]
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
        return {"first": self._first, "latest": self._latest}

    def _stop(self, member: int | np.intp, date: np.datetime64, cause: str) -> NoReturn:
        raise TradewindError(
            f"member {self._members[int(member)]} stopped at {date}: {self._name} {cause} "
            "Check the emulator and its forcing, or try another `seed`."
        )
