"""Which fields each check of `climate.heights` accepts."""

from functools import partial

import numpy as np
import pytest
import xarray as xr

from tradewind import TradewindError
from tradewind.climate.heights import require_z500_or_anomaly, scale_to_metres, select_z500

CHECKS = {
    "study": select_z500,
    "composite": require_z500_or_anomaly,
    "blocking": partial(scale_to_metres, anomaly=False, level=500),
    "anomaly": partial(scale_to_metres, anomaly=True, level=500),
    "850": partial(scale_to_metres, anomaly=False, level=850),
}


@pytest.mark.parametrize(
    ("value", "units", "gap", "accepted_by"),
    [
        (5500, "m", False, "study composite blocking"),
        (5500, "m", True, "composite blocking"),
        (5500, None, False, "study blocking"),
        (550, "dam", False, "blocking"),
        (4501, "m", False, "study composite blocking"),
        (4500, "m", False, "blocking"),
        (6199, "m", False, "study composite blocking"),
        (6200, "m", False, "blocking"),
        (-100, "m", False, "composite blocking anomaly 850"),
        (499, "m", False, "composite anomaly"),
        (1500, "m", False, "anomaly 850"),
        (1501, "m", False, "850"),
        (54_000, "m", False, ""),
        (5500, "K", False, ""),
    ],
)
@pytest.mark.parametrize("check", CHECKS)
def test_each_check_accepts_only_what_its_caller_can_use(check, value, units, gap, accepted_by):
    field = xr.DataArray(np.full((1, 2, 2), value, "f4"), dims=("time", "lat", "lon"), name="z")
    field.attrs = {"units": units} if units else {}
    if gap:
        field[0, 0, 0] = np.nan
    if check in accepted_by.split():
        CHECKS[check](field)
    else:
        with pytest.raises(TradewindError):
            CHECKS[check](field)
