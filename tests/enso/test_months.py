import numpy as np
import pytest
import xarray as xr

from tradewind.climate import monthly_reader, record


@pytest.mark.parametrize("days_in_a_block", [1, 17, 45, 1000])
def test_days_become_the_same_complete_months_wherever_the_blocks_end(days_in_a_block, monkeypatch):
    monkeypatch.setattr(record, "_BLOCK_CELLS", 4 * days_in_a_block)
    monkeypatch.setattr(monthly_reader, "_HELD_VALUES", 4)
    time = xr.date_range("2000-01-31", "2000-06-01")
    values = np.random.default_rng(0).normal(20, 1, (time.size, 2, 2))
    coords = {"time": time, "lat": [0, 1], "lon": [0, 1]}
    days = xr.DataArray(values, coords, name="tas", attrs={"units": "degC"})
    found, _ = monthly_reader.read_months(days, None, ())
    expected = days.resample(time="MS").mean()[1:-1]
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    np.testing.assert_array_equal(found.time, expected.time)
