import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tradewind
from tests.fields import series
from tests.published import AMPLITUDES, EL_NINO, LA_NINA
from tradewind import TradewindError
from tradewind.diagnostics.enso_events import classify
from tradewind.enso.amplitude import amplitude

MONTH = np.arange(60 * 12)


@given(trend=st.floats(-0.01, 0.01), season=st.floats(0, 3), size=st.floats(0.1, 2))
def test_amplitude_is_that_of_the_oscillation_alone(trend, season, size):
    cycle = season * np.sin(MONTH * np.pi / 6)
    result = amplitude(series(27 + trend * MONTH + cycle + size * np.cos(MONTH * np.pi / 18)))
    assert result.year.values[[0, -1]].tolist() == [1929, 1959]
    np.testing.assert_allclose(result, size / np.sqrt(2), rtol=0.005)


def test_incomplete_years_make_no_window():
    assert amplitude(series(np.sin(MONTH[:372]), "1900-07")).year.values.tolist() == [1930]
    with pytest.raises(TradewindError, match="29 complete years"):
        amplitude(series(np.sin(MONTH[:365]), "1900-07"))


@given(seed=st.integers(0, 99))
def test_later_winters_change_no_earlier_event(seed):
    index = series(np.random.default_rng(seed).normal(size=MONTH.size))
    short, long = (classify(part, (1900, 1939)) for part in (index[: 41 * 12], index))
    assert short.phase.equals(long.phase.sel(winter=slice(1900, 1939)))


def test_winters_outside_the_record_are_refused():
    with pytest.raises(TradewindError, match="winters 1959 to 1970"):
        classify(series(np.sin(MONTH)), (1900, 1970))


def test_ersst_gives_the_published_events_and_amplitudes(data):
    sst = tradewind.convert(data / "obs_sst/ersstv5_sst_190001-202212.nc")
    events = tradewind.enso_events(sst, (1900, 2008))
    assert events.winter[events.phase == 1].values.tolist() == EL_NINO
    assert events.winter[events.phase == -1].values.tolist() == LA_NINA
    found = tradewind.enso_amplitude(sst).amplitude.sel(year=list(AMPLITUDES))
    np.testing.assert_allclose(found, list(AMPLITUDES.values()), atol=0.002)


@pytest.mark.parametrize("winters", [range(1950, 2000), [1950, 1980, 2000], 1950, (2000, 1950)])
def test_winters_are_a_first_and_a_last_year(winters):
    with pytest.raises(TradewindError, match=r"winters.*Give two years"):
        tradewind.enso_events("never-opened.nc", winters)
