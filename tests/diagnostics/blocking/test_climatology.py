"""Warming must not count as blocks."""

import numpy as np
import pytest
import xarray as xr

from benchmarks.blocking_case import weather
from tests.diagnostics.blocking.maps import anomalies_of, daily
from tradewind.diagnostics.blocking.api import blocking


def points(values, start="1960-01-01", calendar="noleap"):
    """The same series at four points."""
    maps = np.broadcast_to(np.reshape(values, (-1, 1, 1)), (len(values), 2, 2))
    return daily(maps, start, [60, 65], [0, 5], calendar)


@pytest.mark.parametrize("power", [1, 3])
def test_120_m_of_warming_leaves_the_last_15_years_as_blocked_as_the_first(power):
    once = xr.concat(list(weather(15 * 365, 10)), "time").sel(lat=slice(30, 90))
    warming = 120 * np.linspace(0, 1, 60 * 365)[:, None, None] ** power
    field = daily(5500 + np.tile(once, (4, 1, 1)) + warming, "1965-01-01", once.lat, once.lon)

    def ratio(**options):
        blocked = blocking(field, **options).event_id.sel(lat=slice(50, 80)).values > 0
        return blocked[-len(once) :].mean() / blocked[: len(once)].mean()

    assert ratio() == pytest.approx(1, abs=0.1)
    assert ratio(climatology=(1980, 2009)) > 3


YEARS = np.arange(60 * 365) / 365
KEPT = np.random.default_rng(0).random(YEARS.size) > 0.1
CHANGES = {
    "steady": 2 * YEARS,
    "in winter only": YEARS * (1 + np.cos(2 * np.pi * (YEARS - 0.04))),
    "accelerating": 120 * (YEARS / 60) ** 2,
    "overshoot": 120 * np.sin(YEARS / 30),
}
RECORDS = {
    "complete": lambda z: z,
    "part years": lambda z: z[200:-100],
    "six years": lambda z: z[: 6 * 365],
    "winters": lambda z: z[z.time.dt.season == "DJF"],
    "two periods": lambda z: z[(YEARS < 15) | (YEARS >= 45)],
    "a cell that starts late": lambda z: z.where((z.lat > 60) | (z.time.dt.year >= 1985)),
    "scattered gaps": lambda z: z.where((z.lat > 60) | xr.DataArray(KEPT, dims="time")),
}


@pytest.fixture(scope="module")
def seasons():
    return points(5500 - 100 * np.cos(2 * np.pi * YEARS))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("record", RECORDS)
def test_a_slow_change_leaves_no_anomaly_even_at_the_ends(change, record, seasons):
    field = RECORDS[record](seasons + CHANGES[change][:, None, None].astype("f4"))
    assert abs(anomalies_of(field)).max() < {"steady": 4, "in winter only": 16}.get(change, 12)


def test_the_slow_change_is_a_weighted_line_through_the_nearest_30_years():
    yearly = np.random.default_rng(1).normal(0, 30, 50).cumsum().round()
    field = points(5500 + yearly.repeat(365))
    field = field[field.time.dt.month == 7]
    found = anomalies_of(field, smoothing_days=1)[15::31, 0, 0]
    years = np.arange(50)
    for year in years:
        distance = abs(years - year) / np.sort(abs(years - year))[30]
        weight = np.maximum(1 - distance**3, 0) ** 3
        line = np.polyval(np.polyfit(years, yearly, 1, w=np.sqrt(weight)), year)
        assert found[year] == pytest.approx(yearly[year] - line, abs=0.01)


def test_given_years_fix_the_climatology():
    field = points(5500 + 80 * (np.arange(40 * 365) >= 35 * 365), "1975-01-01")
    for years, last in (((1980, 2009), 80), ((2005, 2014), 40), ((2010, 2014), 0)):
        assert anomalies_of(field, climatology=years)[-1].values == pytest.approx(last, abs=0.01)
    assert blocking(field, threshold=9, climatology=(1980, 2009)).climatology == "1980-2009"
    assert blocking(field, threshold=9).climatology == "1975-2014, following the slow change"
