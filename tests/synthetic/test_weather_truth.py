import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from tradewind.synthetic.world import World


def winter_regression(height, nino34):
    """The slope on Nino3.4 of a monthly record from a January, in December to February."""
    anomaly = height.groupby("time.month") - height.groupby("time.month").mean()
    winter = np.isin(np.arange(len(height)) % 12, (11, 0, 1))
    index = nino34[winter] - nino34[winter].mean()
    return np.tensordot(index, anomaly.values[winter], 1) / np.sum(index**2)


def assert_recovered(slope, pattern, gain=1):
    pattern = pattern.values
    assert np.corrcoef(slope.ravel(), pattern.ravel())[0, 1] > 0.85
    assert np.sum(slope * pattern) / np.sum(pattern**2) == pytest.approx(gain, abs=0.12)


@pytest.fixture(scope="module")
def days(written):
    files = [written.open(f"ncep/hgt.{year}.nc") for year in range(2019, 2025)]
    return (
        xr.concat(files, "time").hgt.sel(level=500).convert_calendar("standard", use_cftime=False)
    )


def test_regression_on_the_files_recovers_the_teleconnection(written):
    height = written.open("ncep/hgt.mon.mean.nc").hgt.sel(level=500)
    sst = written.open("ersstv5/sst.mnmean.nc").sst.sel(time=slice("1948", None))
    nino34 = sst.sel(lat=slice(5, -5), lon=slice(190, 240)).mean(("lat", "lon"))
    nino34 = (nino34.groupby("time.month") - nino34.groupby("time.month").mean()).values
    month = np.arange(len(nino34))
    nino34 = nino34 - np.polyval(np.polyfit(month, nino34, 1), month)
    pattern = written.world.teleconnection(height.lat, height.lon)

    assert_recovered(winter_regression(height, nino34), pattern)
    assert pattern.sel(lat=45, lon=202.5) < -40 and pattern.sel(lat=60, lon=262.5) > 20


def test_another_draw_has_its_own_noise_and_gain():
    world = World(air_spacing=10)
    run = world.observed()
    first, second = (world.weather(run, draw, gain=1.5).monthly() for draw in (1, 2))
    slope = winter_regression(second, run.indices().nino34.values)
    assert_recovered(slope, world.teleconnection(second.lat, second.lon), gain=1.5)
    assert (first - second).sel(lat=60).std() > 25


def test_daily_weather_has_the_teleconnection_in_its_mean():
    world = World(air_spacing=15)
    run = world.observed()
    weather = world.weather(run)
    months = [weather.daily(year).resample(time="MS").mean() for year in range(1905, 2025)]
    height = xr.concat(months, "time")
    slope = winter_regression(height, run.indices().nino34.sel(time=slice("1905", None)).values)
    assert_recovered(slope, world.teleconnection(height.lat, height.lon))


def test_blocks_are_where_the_table_says_and_nowhere_else(written, days):
    table = written.world.weather(written.world.observed()).blocks((2019, 2024))
    monthly = written.open("ncep/hgt.mon.mean.nc").hgt.sel(level=500).groupby("time.month").mean()
    anomaly = days - monthly.sel(month=days.time.dt.month)
    planted = xr.zeros_like(days.time, dtype=bool)
    excess = []
    for event in table.event.values:
        block = table.isel(event=event)
        during = (days.time >= block.first_day) & (days.time <= block.last_day)
        planted |= during
        mean = anomaly.isel(time=during).mean("time")
        peak = mean.isel(mean.argmax(...))
        assert abs(peak.lat - block.lat) < 7.5
        assert abs((peak.lon - block.lon + 180) % 360 - 180) < 15
        excess.append(float(peak - block.peak))

    found = (anomaly.max(("lat", "lon")) > 220).values
    assert table.sizes["event"] > 40
    assert abs(np.mean(excess)) < 40
    assert np.array_equal(ndimage.binary_opening(found, np.ones(3)), planted)


def test_years_of_daily_weather_join_without_a_gap_or_jump(days):
    assert (np.diff(days.time) == np.timedelta64(1, "D")).all()
    step = days.sel(lat=slice(0, -90)).diff("time").std(("lat", "lon"))
    assert step.values[step.time.dt.dayofyear == 1].mean() == pytest.approx(
        step.values.mean(), rel=0.12
    )
