"""Each hemisphere has its own threshold, season and sectors."""

import numpy as np
import pytest
import xarray as xr

from tests.diagnostics.blocking.maps import anomalies_of, calm, random, track
from tradewind.climate.reader import open_record
from tradewind.diagnostics.blocking.api import blocking, seasonal_blocking

HALVES = {"north": (slice(0, 90), "DJF"), "south": (slice(-90, -1), "JJA")}


@pytest.fixture(scope="module")
def heights():
    """The south's weather is half as strong as the north's, and the tropics have none."""
    weather = random(3, 3 * 365, start="2001-01-01")[:, :, ::2]
    strength = np.select([weather.lat > 20, weather.lat < -20], [1, 0.5]).astype("f4")
    return weather.copy(data=5500 + weather.values * strength[:, None])


@pytest.fixture(scope="module")
def winters(heights):
    return blocking(heights, season="winter")


@pytest.mark.parametrize("name", HALVES)
def test_a_hemisphere_has_the_blocks_that_it_has_alone(name, heights, winters):
    rows, months = HALVES[name]
    alone, both = blocking(heights.sel(lat=rows), season=months), winters.sel(lat=rows)
    anomalies = anomalies_of(heights.sel(lat=rows))
    band = anomalies[anomalies.time.dt.season == months].where(abs(abs(anomalies.lat) - 65) <= 15)
    expected = np.nanmean(np.quantile(band, 0.9, axis=0))
    assert both.hemisphere_threshold.sel(hemisphere=name) == pytest.approx(expected, abs=0.01)
    assert alone.threshold == pytest.approx(expected, abs=0.01)
    xr.testing.assert_equal(both.frequency, alone.frequency)
    own = both.isel(event=(both.centre_lat > 0).values == (name == "north"))
    assert np.array_equal(own.start, alone.start) and own.event.size > 5
    assert np.array_equal(own.days_counted, alone.days_counted)
    assert winters.season == "DJF in the north, JJA in the south"


def test_initials_mean_the_same_months_in_both(heights, winters):
    found = blocking(heights, season="DJF")
    assert set(found.time.dt.season.values) == {"DJF"} and found.season == "DJF"
    xr.testing.assert_equal(found.hemisphere_threshold, winters.hemisphere_threshold)
    assert found.threshold == found.hemisphere_threshold.sel(hemisphere="north")


def test_a_file_of_northern_winters_gives_the_south_its_own_threshold(heights):
    found = blocking(heights[heights.time.dt.season == "DJF"], season="winter")
    north, south = found.hemisphere_threshold.values
    assert south == pytest.approx(north / 2, rel=0.2) and "south lacks its winter" in found.notes
    assert found.frequency.sel(lat=slice(-90, -1)).isnull().all()
    assert found.hemisphere_frequency.isnull().values.tolist() == [False, True]


def test_a_hemisphere_that_is_cut_short_takes_the_others_threshold(heights, winters):
    found = blocking(heights.sel(lat=slice(-45, 90)))
    assert (found.hemisphere_threshold == winters.threshold).all() and "other" in found.notes
    assert blocking(heights.sel(lat=slice(-20, 90))).hemisphere.values.tolist() == ["north"]


@pytest.mark.parametrize(
    ("lat", "lon", "sector"),
    [
        (60, 180, "Pacific"),
        (60, 0, "Euro-Atlantic"),
        (-60, 180, "South Pacific"),
        (-60, 0, "South Atlantic"),
        (-60, 90, "South Indian"),
    ],
)
def test_a_block_counts_in_its_sector_alone(lat, lon, sector):
    field = calm(10)
    field.loc[:, lat, lon] = 200
    found = track(field)
    assert found.sector.values.tolist() == [sector]
    assert found.sector_name[found.sector_frequency > 0].values.tolist() == [sector]


def test_each_seasons_frequency_is_that_of_its_days(heights, winters):
    with open_record(heights) as record:
        found = seasonal_blocking(record)
        stricter = seasonal_blocking(record, thresholds={"south": winters.threshold.item()})
    blocked = 100 * (winters.event_id > 0)
    for name, first, last in (("north", "2001-12", "2002-02"), ("south", "2001-06", "2001-08")):
        expected = blocked.sel(time=slice(first, last), lat=HALVES[name][0]).mean("time")
        np.testing.assert_allclose(found.frequency.sel(year=2001, lat=expected.lat), expected, 1e-6)
        band = expected[abs(abs(expected.lat) - 65) <= 15]
        mean = band.weighted(np.cos(np.radians(band.lat))).mean().item()
        assert found.hemisphere_frequency.loc[2001, name] == pytest.approx(mean, rel=1e-4)
    assert found.sector_frequency.loc[2003].isnull().values.tolist() == [1, 1, 0, 0, 0]
    north, south = stricter.hemisphere_frequency.mean("year") / found.hemisphere_frequency.mean(
        "year"
    )
    assert north == 1 and south < 0.3
