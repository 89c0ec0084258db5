"""Whether warming counts as blocks, on 60 years of synthetic weather that does not change.

The first and last 15 years have the same weather, so their frequencies should be equal. With
TRADEWIND_TEST_DATA, one case adds the real trend of NCEP's monthly heights at each cell and month.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

import tradewind
from benchmarks.blocking_case import weather
from validation.harness import Row

_DAYS = 15 * 365
_NCEP = "z500/ncep_z500_monthly_198101-202403.nc"


def _warmings(field: xr.DataArray) -> Iterator[tuple[str, str, xr.DataArray]]:
    share = xr.DataArray(np.linspace(0, 1, field.time.size), {"time": field.time})
    yield "none", "No warming", 0 * share
    yield "steady", "120 m at a steady rate", 120 * share
    yield "accelerating", "120 m, as the cube of time", 120 * share**3
    if folder := os.environ.get("TRADEWIND_TEST_DATA"):
        ncep = tradewind.convert(Path(folder, _NCEP)).sel(lat=field.lat, lon=field.lon)
        years = ncep.assign_coords(year=ncep.time.dt.year).groupby("time.month")
        trend = years.map(lambda month: month.swap_dims(time="year").polyfit("year", 1))
        slope = trend.polyfit_coefficients.sel(degree=1, month=field.time.dt.month, drop=True)
        yield "ncep", "NCEP's 1981-2024 trend, for 60 years", 60 * share * slope.drop_vars("month")


def run() -> Iterator[Row]:
    field = xr.concat(list(weather(4 * _DAYS, 5)), "time").sel(lat=slice(30, 90))
    field[-_DAYS:] = field[:_DAYS].values
    field["time"] = xr.date_range("1965-01-01", periods=field.time.size)
    for name, meaning, warming in _warmings(field):
        heights = field.copy(data=(5500 + field + warming).astype(np.float32))
        for kind, years in (("default", None), ("fixed", (1980, 2009))):
            blocked = tradewind.blocking(heights, climatology=years).event_id.sel(lat=slice(50, 80))
            series = 100 * (blocked > 0).weighted(np.cos(np.radians(blocked.lat))).mean(
                ["lat", "lon"]
            )
            for part, days in (("first", slice(_DAYS)), ("last", slice(-_DAYS, None))):
                yield Row(
                    f"blocking-{name}-{kind}-{part}",
                    series[days].mean().item(),
                    f"{meaning}; {kind} climatology; {part} 15 years",
                    "Synthetic weather: % of days blocked at 50-80N",
                )
