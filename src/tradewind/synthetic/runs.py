"""One realisation of a climate, and its true indices."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from tradewind.errors import TradewindError
from tradewind.synthetic import patterns
from tradewind.synthetic.axes import SYNTHETIC, Years, mid_month_dates, regular
from tradewind.synthetic.climates import Climate
from tradewind.synthetic.noise import Noise

WINDOW = 30

_SERIES = {
    "nino34": ("K", "Nino3.4 anomaly without the forced warming"),
    "amplitude": ("K", "expected standard deviation of ENSO in Nino3.4"),
    "central": ("K", "warming of 5S-5N, 160E-140W without ENSO"),
    "eastern": ("K", "warming of 5S-5N, 120W-95W without ENSO"),
    "temperature": ("K", "global-mean warming"),
    "forcing": ("W m-2", "radiative forcing"),
    "response": ("W m-2", "radiative response without noise"),
    "imbalance": ("W m-2", "forcing plus response plus noise"),
    "feedback": ("W m-2 K-1", "slope of the annual response on the annual temperature"),
}


@dataclass(frozen=True)
class Run:
    """A monthly record of one climate, as anomalies from pre-industrial times.

    The arrays hold complete years, and extend beyond the end of the record.

    Parameters
    ----------
    climate
        The parameters of the climate.
    noise
        The run's random streams, from which its fields and weather are also drawn.
    patches
        The regional changes, whose coefficients follow those of the standard modes.
    first_year
        The year whose January starts the record.
    months
        The length of the record.
    coefficients
        The coefficients (month, mode) of the temperature modes, in K.
    series
        The monthly indices, under the names that `indices` gives them.
    """

    climate: Climate
    noise: Noise
    patches: patterns.Patches
    first_year: int
    months: int
    coefficients: np.ndarray
    series: dict[str, np.ndarray]

    @property
    def years(self) -> Years:
        """The first and the last year of the record; the last may be incomplete."""
        return self.first_year, self.first_year + (self.months - 1) // 12

    def span(self, years: Years | None) -> tuple[slice, xr.CFTimeIndex]:
        """Return the slice of the arrays that covers some years, and the dates of its months.

        Parameters
        ----------
        years
            The first and last year, or None for the whole record.

        Raises
        ------
        TradewindError
            If the record does not cover those years.
        """
        first, last = years or self.years
        if not self.years[0] <= first <= last <= self.years[1]:
            raise TradewindError(
                f"This run of {self.climate.name} does not cover {first}-{last}. "
                f"Choose years within {self.years[0]}-{self.years[1]}."
            )
        start = 12 * (first - self.first_year)
        stop = min(12 * (last + 1 - self.first_year), self.months)
        return slice(start, stop), mid_month_dates(self.climate.calendar, first, stop - start)

    def indices(self) -> xr.Dataset:
        """Return the true monthly indices. Each variable's `long_name` defines it."""
        months, time = self.span(None)
        return _dataset({name: values[months] for name, values in self.series.items()}, time=time)

    def windows(self) -> xr.Dataset:
        """Return the true `amplitude`, `central`, `eastern` and `feedback` of each 30-year window.

        The coordinate `year` is the window's last year. `amplitude` is free of sampling noise.
        """

        def windowed(monthly: np.ndarray) -> np.ndarray:
            return sliding_window_view(self._annual(monthly), WINDOW)

        temperature = windowed(self.series["temperature"])
        temperature = temperature - temperature.mean(axis=1, keepdims=True)
        covariance = (temperature * windowed(self.series["response"])).mean(axis=1)
        truth = {
            "amplitude": np.sqrt(windowed(self.series["amplitude"] ** 2).mean(axis=1)),
            "central": windowed(self.series["central"]).mean(axis=1),
            "eastern": windowed(self.series["eastern"]).mean(axis=1),
            "feedback": covariance / temperature.var(axis=1),
        }
        return _dataset(truth, year=self.first_year + np.arange(WINDOW - 1, self.months // 12))

    def annual_anomaly(self, lat: ArrayLike, lon: ArrayLike) -> xr.DataArray:
        """Return annual temperature anomalies (year, lat, lon) in K, without land or cell noise.

        An incomplete last year is left out.

        Parameters
        ----------
        lat, lon
            The one-dimensional coordinates of the grid, in degrees.
        """
        grid = regular(lat, lon)
        maps = np.tensordot(self._annual(self.coefficients), patterns.modes(grid, self.patches), 1)
        years = self.first_year + np.arange(len(maps))
        return grid.label(maps.astype("float32"), "anomaly", "K", year=years)

    def _annual(self, monthly: np.ndarray) -> np.ndarray:
        years = self.months // 12
        return monthly[: 12 * years].reshape(years, 12, *monthly.shape[1:]).mean(axis=1)


def _dataset(series: dict[str, np.ndarray], **axis: ArrayLike) -> xr.Dataset:
    variables = {}
    for name, values in series.items():
        units, meaning = _SERIES[name]
        variables[name] = (tuple(axis), values, {"units": units, "long_name": meaning, **SYNTHETIC})
    return xr.Dataset(variables, coords=axis, attrs=SYNTHETIC)
