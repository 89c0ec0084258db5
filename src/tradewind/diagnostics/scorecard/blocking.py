"""The scores of blocking frequency, for models and references with daily heights."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.blocking.api import seasonal_blocking
from tradewind.diagnostics.blocking.hemispheres import BAND
from tradewind.diagnostics.teleconnection.inputs import Run
from tradewind.diagnostics.teleconnection.mean_state import MemberMeans, mean_state
from tradewind.diagnostics.teleconnection.scores import area_mean, with_ranges
from tradewind.errors import TradewindError

VARIABLES = {
    "blocking_frequency": ("share of the season's days that are blocked, 50-80 degrees", "percent"),
    "blocking_map": ("share of the season's days that are blocked", "percent"),
    "observed_blocking_frequency": ("observed share of blocked days, 50-80 degrees", "percent"),
    "observed_blocking_map": ("observed share of the season's days that are blocked", "percent"),
}


def is_daily(run: Run) -> bool:
    """Return whether a run has daily or shorter steps.

    Parameters
    ----------
    run
        Any field. No values are read.
    """
    with run.record() as record:
        return record.timeline.frequency not in ("mon", "yr")


@dataclass
class BlockingScorer:
    """Scores blocking from 50 to 80 degrees, in the part of that band that lies in a region.

    A model is tracked with the reference's threshold if there is one. Its own would hide anomalies
    that are too weak or too strong.
    """

    grid: Grid
    region: Box
    season: str
    winters: Years | None
    observed: xr.DataArray | None = None
    """The reference's frequency in each year, once `track_reference` has been called."""
    thresholds: dict[str, float] = field(default_factory=dict)

    @property
    def areas(self) -> np.ndarray:
        """The area of each cell that is scored."""
        lat = abs(self.grid.points[0])
        band = (lat >= BAND[0]) & (lat <= BAND[1])
        return self.grid.areas * self.region.contains(self.grid) * band

    def track_reference(self, run: Run) -> xr.Dataset:
        """Track the reference, and return its `observed_blocking_frequency` and map.

        Parameters
        ----------
        run
            Daily heights.
        """
        tracked = self._track(run)
        mean = tracked.frequency.mean("year", skipna=False)
        frequency = area_mean(mean, self._held(mean.values))
        self.observed, self.thresholds = tracked.frequency, tracked.threshold.to_series().to_dict()
        return xr.Dataset({"observed_blocking_frequency": frequency, "observed_blocking_map": mean})

    def score(self, runs: Sequence[Run], forced: bool) -> xr.Dataset:
        """Return a model's frequency and map and, if the reference was tracked, their errors.

        Parameters
        ----------
        runs
            The daily heights of each member. They are tracked one at a time.
        forced
            Whether the model follows the observed SST.
        """
        observed = self.observed
        years = np.empty(0, int) if observed is None else observed.year.values
        means = MemberMeans(years, self.areas)
        for run in runs:
            maps = regrid(self._track(run).frequency, self.grid)
            means.add(maps.year.values, maps.values)
        mean = means.overall()[0].reshape(self.grid.shape)
        result = xr.Dataset({"blocking_map": (self.grid.dims, mean)}, self.grid.coords)
        result["blocking_frequency"] = area_mean(mean, self._held(mean))
        if observed is None:
            return result
        areas = self._held(mean + observed.values.sum(0))
        state = mean_state(means, observed.values, years, areas, forced)
        scored = {"blocking_bias": state.mean_bias, "blocking_rms_bias": state.rms_bias}
        return result.assign(with_ranges(scored))

    def _track(self, run: Run) -> xr.Dataset:
        with run.record() as record:
            level = run.level or 500
            tracked = seasonal_blocking(
                record, season=self.season, level=level, thresholds=self.thresholds or None
            )
        within = tracked.sel(year=slice(*self.winters or (None,)))
        return within if within.year.size else tracked

    def _held(self, values: np.ndarray) -> np.ndarray:
        if not (areas := self.areas * ~np.isnan(values)).any():
            raise TradewindError("it has no heights from 50 to 80 degrees in the scores' region.")
        return areas
