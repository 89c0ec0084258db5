"""The forcings that an emulator asks for besides SST, such as sea ice and CO2."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years, month_numbers
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.pacemaker.clock import Time
from tradewind.pacemaker.emulator import Cells
from tradewind.pacemaker.forcing import on_cells, regular
from tradewind.pacemaker.target import Target


class OtherForcing:
    """A map or a single number at any time, in the units of its dataset.

    It is linear between the middles of the months, so that a fraction stays between 0 and 1.

    Parameters
    ----------
    name
        The dataset's name, for messages.
    read
        Loads the monthly or annual means of some years.
    years
        The first and last year that may be read. Beyond them, the first or last value is held.
    repeating
        Whether to give the mean seasonal cycle of those years, whatever the year.
    """

    def __init__(
        self, name: str, read: Callable[[Years], xr.DataArray], years: Years, repeating: bool
    ) -> None:
        self._name, self._read, self._years, self._repeating = name, read, years, repeating
        self._decade = lru_cache(maxsize=2)(self._read_decade)
        self._target = lru_cache(maxsize=2)(
            lambda cells: Target(lambda month: self._on(cells, month), "linear")
        )

    def __call__(self, time: Time, cells: Cells | None = None) -> np.ndarray:
        """Return the value at an instant: a number for a series, or a map on `cells`."""
        return self._target(cells)(time)

    def _on(self, cells: Cells | None, month: int) -> np.ndarray:
        values = self._cycle[month % 12] if self._repeating else self._month(month)
        if values.size == 1:
            return values.reshape(())
        if cells is None:
            raise TradewindError(
                f"{self._name} holds maps. Pass the emulator's cells after the time."
            )
        try:
            return on_cells(values, self._grid, cells, needed=cells.sea)
        except TradewindError:
            raise TradewindError(
                f"{self._name} does not cover the ocean. Give a global field; sea ice must be 0, "
                "not missing, on open water."
            ) from None

    def _month(self, month: int) -> np.ndarray:
        first, last = self._years
        year, position = divmod(min(max(month, first * 12), last * 12 + 11), 12)
        if len(values := self._year(year)) == 12:
            return values[position]
        # Annual means are joined at the middles of their years.
        offset = (position + 0.5) / 12 - 0.5
        neighbour = self._year(min(max(year + int(np.sign(offset)), first), last))
        return values[0] + abs(offset) * (neighbour[0] - values[0])

    def _year(self, year: int) -> np.ndarray:
        field = self._decade(year - (year - self._years[0]) % 10)
        return field.values[month_numbers(field) // 12 == year].astype(float)

    def _read_decade(self, first: int) -> xr.DataArray:
        field = self._read((first, min(first + 9, self._years[1])))
        return field if field[0].size == 1 else regular(field)

    @cached_property
    def _grid(self) -> Grid:
        field = self._decade(self._years[0])
        if field.ndim != 3:
            raise TradewindError(f"{self._name} has levels. Choose one with its `select`.")
        return Grid.of(field)

    @cached_property
    def _cycle(self) -> np.ndarray:
        years = range(self._years[0], self._years[1] + 1)
        mean = sum(map(self._year, years[1:]), self._year(years[0])) / len(years)
        return np.broadcast_to(mean, (12, *mean.shape[1:]))
