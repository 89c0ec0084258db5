"""An ensemble's winter means with their ENSO phases, and the samples that tests draw from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.diagnostics.teleconnection.regression import Fit, design
from tradewind.errors import TradewindError

_FEWEST_EVENTS = 2


class Sampled(Protocol):
    """A record or an ensemble, as far as the tests of its composite need it."""

    @property
    def forced(self) -> bool:
        """Whether it follows the observed events."""

    def independent(self, sign: int) -> xr.DataArray:
        """Return independent samples of a phase's anomaly, along `case`.

        Parameters
        ----------
        sign
            1 for El Nino or -1 for La Nina.
        """


@dataclass(frozen=True)
class Winters:
    """Winter-mean maps with the ENSO phase of each winter. Build it with `of`.

    A single record is an ensemble of one member. Missing values stay missing. "Winter" stands for
    any season, and El Nino and La Nina for the positive and negative phase of any index.
    """

    maps: xr.DataArray
    """Winter means, by (member, winter, row, column)."""
    events: xr.Dataset
    """`phase` and `index`, each (member, winter)."""
    forced: bool
    """Whether all members follow the observed events, so that their winters are not independent."""
    detrend: bool
    """Whether composites and regressions leave out a trend, fitted jointly with the index."""

    @classmethod
    def of(
        cls, maps: xr.DataArray, events: xr.Dataset, forced: bool = True, detrend: bool = True
    ) -> Self:
        """Combine maps and events over the winters that both have.

        Parameters
        ----------
        maps
            Winter means along `winter`, and along `member` for an ensemble.
        events
            `phase` and `index` from `enso_events.classify`, for all members or along `member`.
        forced
            Whether all members follow the observed events.
        detrend
            Whether to remove each member's linear trend.

        Raises
        ------
        TradewindError
            If they share no winter, or a member has fewer than two events of either phase.
        """
        shared = np.intersect1d(maps.winter, events.winter)
        if not shared.size:
            raise TradewindError(
                f"its winters ({_span(maps)}) are not among those of the SST's events "
                f"({_span(events)}). Give records of the same years."
            )
        maps = maps if "member" in maps.dims else maps.expand_dims("member")
        maps = maps.transpose("member", "winter", ...)
        if shared.size < maps.winter.size:
            maps = maps.sel(winter=shared)
        events = events[["phase", "index"]].sel(winter=shared)
        if "member" not in events.dims:
            events = events.expand_dims(member=maps.sizes["member"])
        for phase in events.phase.values:
            _require_events(phase)
        return cls(maps, events, forced, detrend)

    @cached_property
    def grid(self) -> Grid:
        """The horizontal grid of the maps."""
        return Grid.of(self.maps)

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of El Nino and of La Nina winters of the first member."""
        phase = self.events.phase.values[0]
        return int((phase == 1).sum()), int((phase == -1).sum())

    def alongside(self, other: "Winters") -> "Winters":
        """Return the winters that can be compared with another record's.

        Parameters
        ----------
        other
            The other record. If both are forced, only their common winters are kept; otherwise all
            are.
        """
        if not (self.forced and other.forced) or self.maps.winter.equals(other.maps.winter):
            return self
        shared = np.intersect1d(self.maps.winter, other.maps.winter)
        # With no common winter, passing the other's events makes the error name both periods.
        events = self.events.sel(winter=shared) if shared.size else other.events
        return Winters.of(self.maps, events, detrend=self.detrend)

    def members(self) -> list[Self]:
        """Split the ensemble into records of one member each."""
        return [
            replace(self, maps=self.maps[m : m + 1], events=self.events.isel(member=[m]))
            for m in range(self.maps.sizes["member"])
        ]

    def pooled(self, sign: int) -> xr.DataArray:
        """Return all members' winters of a phase along `case`.

        Each is an anomaly from its member's mean winter and, with `detrend`, from its trend.

        Parameters
        ----------
        sign
            1 for El Nino or -1 for La Nina.
        """
        return self._pools[sign]

    def independent(self, sign: int) -> xr.DataArray:
        """Like `pooled`, but with the members of a forced winter averaged into one sample.

        Parameters
        ----------
        sign
            1 for El Nino or -1 for La Nina.
        """
        cases = self.pooled(sign)
        if not self.forced:
            return cases
        by_member = cases.values.reshape(len(self.maps), -1, *self.grid.shape)
        return self.cases(by_member.mean(0))

    def composite(self) -> xr.DataArray:
        """Return the mean of all members' El Nino winters minus that of their La Nina winters."""
        warm, cold = (self.pooled(sign).values.mean(0) for sign in (1, -1))
        return self.on_grid(warm - cold)

    def anomalies(self, member: int = 0) -> np.ndarray:
        """Return one member's winters minus their mean, in the shape (winter, cell).

        Parameters
        ----------
        member
            The member's position.
        """
        values = self.maps.values[member].reshape(self.maps.shape[1], -1)
        return values - values.mean(0, dtype=float).astype(np.result_type(values, np.float32))

    def regressors(self, member: int = 0, trend: bool = True) -> np.ndarray:
        """Return a constant, the year and the index, as from `regression.design`.

        Parameters
        ----------
        member
            The member's position.
        trend
            Whether to include the year.
        """
        return design(self.maps.winter.values, self.events["index"].values[member], trend)

    def fit(self) -> Fit:
        """Regress all winters on the index. Forced members are averaged, and others pooled."""
        members = range(len(self.maps))
        if self.forced:
            mean = sum(map(self.anomalies, members[1:]), self.anomalies()) / len(members)
            return Fit.of(mean, self.regressors(trend=self.detrend))
        fits = [Fit.of(self.anomalies(m), self.regressors(m, self.detrend)) for m in members]
        return sum(fits[1:], fits[0])

    def noise_factor(self) -> float:
        """Return the variance of the first member's composite, for winters of unit variance.

        It is 1/n+ + 1/n- for n+ and n- events, and a little more if a trend is estimated too.
        """
        phase = self.events.phase.values[0]
        weights = (phase == 1) / self.counts[0] - (phase == -1) / self.counts[1]
        if self.detrend:
            regressors = self.regressors()
            weights -= weights @ regressors[:, 1] * np.linalg.pinv(regressors)[1]
        return float(weights @ weights)

    def on_grid(self, values: np.ndarray) -> xr.DataArray:
        """Return an array as a map with this record's coordinates.

        Parameters
        ----------
        values
            One value for each cell, flat or in the shape of the grid.
        """
        return xr.DataArray(values.reshape(self.grid.shape), self._coords, self.grid.dims)

    def cases(self, values: np.ndarray) -> xr.DataArray:
        """Return an array as maps along `case`, with this record's coordinates.

        Parameters
        ----------
        values
            One row for each case, flat or in the shape of the grid.
        """
        values = values.reshape(-1, *self.grid.shape)
        return xr.DataArray(values, self._coords, ("case", *self.grid.dims))

    @cached_property
    def _coords(self) -> xr.Coordinates:
        return xr.Coordinates(self.grid.coords)

    @cached_property
    def _pools(self) -> dict[int, xr.DataArray]:
        pools: dict[int, list[np.ndarray]] = {1: [], -1: []}
        for member, phase in enumerate(self.events.phase.values):
            values, regressors = self.anomalies(member), self.regressors(member)
            # Fitted alone, the trend would absorb part of the response wherever the index has
            # a trend of its own over these winters.
            trend = np.linalg.pinv(regressors)[1].astype(values.dtype) @ values * self.detrend
            for sign, pool in pools.items():
                pool.append(values[phase == sign] - np.outer(regressors[phase == sign, 1], trend))
        return {sign: self.cases(np.concatenate(pool)) for sign, pool in pools.items()}


def event_years(phase: xr.DataArray) -> dict[str, list[int]]:
    """Return the years of the events, as the attributes `el_nino` and `la_nina` of a composite.

    Parameters
    ----------
    phase
        One member's phases along `winter`.
    """
    signs = {"el_nino": 1, "la_nina": -1}
    return {name: phase.winter.values[phase.values == s].tolist() for name, s in signs.items()}


def _require_events(phase: np.ndarray) -> None:
    warm, cold = (int((phase == sign).sum()) for sign in (1, -1))
    if min(warm, cold) < _FEWEST_EVENTS:
        raise TradewindError(
            f"{warm} positive and {cold} negative years are too few events for a composite, "
            f"which needs {_FEWEST_EVENTS} of each. Give a longer record."
        )


def _span(data: xr.DataArray | xr.Dataset) -> str:
    years = data.winter.values
    return f"{years[0]}-{years[-1]}" if years.size else "none is complete"
