import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tests.feedback.studies import record
from tradewind import TradewindError
from tradewind.climate.calendars import annual_means
from tradewind.climate.grids import GLOBAL
from tradewind.feedback import anomalies, what_if
from tradewind.feedback.records import Record

REFERENCE = (1980, 1999)
LAT, LON = GLOBAL.points
TIME = np.arange(420) // 12 - 17.0
SEASON = np.cos(np.arange(420) * np.pi / 6)
_noise = np.random.default_rng(0).normal(size=420)
INDEX = _noise - np.polyval(np.polyfit(TIME, _noise, 1), TIME)
FORCED = np.multiply.outer(0.03 * TIME + 5 * SEASON, 1 + LAT / 90)
FIELD = FORCED + np.multiply.outer(
    INDEX, np.exp(-((LAT / 20) ** 2)) * np.cos(np.radians(LON - 215))
)


def own(values):
    return anomalies.from_own_mean(annual_means(record(values, 1975, "mon")), REFERENCE)


@pytest.mark.parametrize("given_as", ["own", "mon", "yr"])
def test_regressing_out_an_index_with_a_trend_keeps_the_trend_of_the_field(given_as):
    index = 3 * INDEX + 0.2 * TIME + 2 * SEASON
    values = index.reshape(-1, 12).mean(axis=1) if given_as == "yr" else index
    index = None if given_as == "own" else record(values, 1975, given_as, "index", "1")
    adjusted = what_if.regress_out(Record(record(FIELD, 1975, "mon"), REFERENCE), index)
    assert abs(own(FIELD).maps - own(FORCED).maps).max() > 0.3
    np.testing.assert_allclose(adjusted.maps, own(FORCED).maps, atol=1e-4)


def test_a_separate_global_temperature_loses_the_index_too():
    air = record(0.03 * TIME + 0.5 * INDEX, 1975, "mon")
    adjusted = what_if.regress_out(Record(record(FIELD, 1975, "mon"), REFERENCE, 60, air), None)
    np.testing.assert_allclose(adjusted.temperature, 0.03 * (adjusted.year - 1989.5), atol=1e-4)


def test_a_short_or_flat_index_is_refused():
    field = Record(record(FIELD, 1975, "mon"), REFERENCE)
    with pytest.raises(TradewindError, match="longer index"):
        what_if.regress_out(field, record(INDEX, 1985, "mon"))
    with pytest.raises(TradewindError, match="only a trend"):
        what_if.regress_out(field, record(TIME, 1975, "mon"))


def test_gaps_take_the_donors_anomaly_and_still_count_as_gaps():
    complete = annual_means(record(FIELD, 1975, "mon"))
    gappy = complete.where((complete.year < 2005) | (complete.lat < 0)) + 14
    filled = Record(record(gappy, 1975), REFERENCE).anomalies(donor=own(FIELD).maps)
    np.testing.assert_allclose(filled.temperature, own(FIELD).temperature, atol=1e-5)
    np.testing.assert_allclose(filled.observed[[0, -1]], [1, 0.5])


@given(st.sets(st.integers(1990, 2024), max_size=10), st.integers(0, 99))
def test_years_left_out_do_not_count(years, seed):
    axis = np.arange(1990, 2022)
    response, warming = np.random.default_rng(seed).normal(size=(2, axis.size))
    found = what_if.without_years(
        *(xr.DataArray(v, {"year": axis}) for v in (response, warming)), years
    )
    kept = ~np.isin(axis, list(years)) & (axis >= 1992)
    assert found[-1] == pytest.approx(np.polyfit(warming[kept], response[kept], 1)[0])
