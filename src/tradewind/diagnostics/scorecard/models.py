"""Reading a model's members one at a time, each with the events that it follows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.climate.quantities import SST_NAMES
from tradewind.climate.record import corrections
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.enso_events import FEWEST_WINTERS
from tradewind.diagnostics.teleconnection.fields import SKIN_NAMES, in_units_of
from tradewind.diagnostics.teleconnection.inputs import Run, holding, paired
from tradewind.diagnostics.teleconnection.reading import SeasonSteps, read_events, read_seasons
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.errors import TradewindError, about

_FOLLOWS = 0.9
"""A run whose index correlates this well with the observed one has prescribed or nudged SST."""


def own_sst(runs: list[Run]) -> list[Run]:
    """Return the SST or skin temperature of each member whose files hold it.

    Parameters
    ----------
    runs
        The members of a model's field.
    """
    found = [holding(run.origin or run.member, (*SST_NAMES, *SKIN_NAMES)) for run in runs]
    return [run for run in found if run]


@dataclass
class Model:
    """One model under evaluation."""

    runs: list[Run]
    """The members of the field."""
    oceans: list[Run]
    """Their SST. Without it, they are taken to follow the observed SST."""
    observed: Winters
    settings: Statistics
    winters: Years | None
    synthetic: bool = False
    corrections: set[str] = field(default_factory=set)
    """What the reader has corrected in the members that were read."""
    years: set[int] = field(default_factory=set)
    """The years that those members are scored on."""

    def members(self) -> Iterator[Winters]:
        """Read each member's seasonal means, on the grid and in the units of the reference."""
        if len(self.oceans) > len(self.runs):
            raise TradewindError("its SST has more members than its field. Give the same members.")
        first = self._events(self.oceans[0]) if self.oceans else None
        if first is None or self._follows_observed(first):
            years = self._shared_years()
            yield from (self._read(run, self.observed.events, years) for run in self.runs)
            return
        if len(self.oceans) < len(self.runs):
            raise TradewindError(
                f"it runs freely, but has SST for only {len(self.oceans)} of its {len(self.runs)} "
                "members. Give the SST of each, under the same member labels."
            )
        for run, ocean in paired(self.runs, self.oceans):
            yield self._read(run, first if ocean is self.oceans[0] else self._events(ocean), None)

    def _events(self, run: Run) -> xr.Dataset:
        return read_events(run, self.settings, self.winters, where_held=True).events

    def _follows_observed(self, events: xr.Dataset) -> bool:
        ours, theirs = xr.align(events["index"], self.observed.events["index"][0])
        return ours.size >= FEWEST_WINTERS and np.corrcoef(ours, theirs)[0, 1] > _FOLLOWS

    def _shared_years(self) -> np.ndarray:
        """Return the reference's years that every member has, without reading any values."""
        held = []
        for run in self.runs:
            with run.record() as record:
                held.append(SeasonSteps.of(record, self.settings.months).years)
        theirs = self.observed.maps.winter.values
        if not (shared := reduce(np.intersect1d, held, theirs)).size:
            raise TradewindError(
                f"its members (from {held[0][0]} to {held[0][-1]}) share no year with the "
                f"reference and the SST ({theirs[0]} to {theirs[-1]}). If it runs freely, give its "
                "own SST with --model-sst NAME=FILES, or `model_sst`."
            )
        return shared

    def _read(self, run: Run, events: xr.Dataset, years: np.ndarray | None) -> Winters:
        """`years` are those of a forced member. A free one has None."""
        maps, label = read_seasons(run, self.settings.months, years)
        self.synthetic |= "synthetic" in maps.attrs
        self.corrections |= corrections([maps.attrs])
        with about(label):
            maps = in_units_of(regrid(maps, self.observed.grid), self.observed.maps[0])
            member = Winters.of(maps, events, years is not None, self.settings.detrend)
        self.years.update(member.maps.winter.values.tolist())
        return member
