"""Daily fields for the blocking tests."""

import numpy as np
import xarray as xr
from scipy import ndimage

from tradewind.climate.grids import Grid
from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.api import blocking
from tradewind.diagnostics.blocking.days import Days
from tradewind.diagnostics.blocking.settings import BlockingSettings

LAT, LON = np.arange(-90, 91, 5.0), np.arange(0, 360, 5.0)


def daily(values, start="2000-01-01", lat=LAT, lon=LON, calendar="standard", freq="D"):
    time = xr.date_range(start, periods=len(values), freq=freq, calendar=calendar)
    coords = {"time": time, "lat": lat, "lon": lon}
    return xr.DataArray(np.asarray(values, "f4"), coords, name="z500", attrs={"units": "m"})


def calm(days, **options):
    return daily(np.zeros((days, LAT.size, LON.size)), **options)


def random(seed, days=40, width=2.0, **options):
    """Smooth, persistent anomalies with a spread of 100 m."""
    noise = np.random.default_rng(seed).standard_normal((days, LAT.size, LON.size))
    smooth = ndimage.gaussian_filter(noise, (2, width, width), mode="wrap")
    return daily((100 * smooth / smooth.std()).round(), **options)


def as_days(field):
    return Days(field.time, Grid.of(field), [slice(0, field.time.size)], field.values.__getitem__)


def anomalies_of(field, **settings):
    anomalies = Anomalies.of(as_days(field), BlockingSettings(**settings))
    return field.copy(data=np.concatenate([maps for _, maps in anomalies.blocks()]))


def track(field, threshold=100, **options):
    return blocking(field, anomaly=True, threshold=threshold, **options)


def assert_same_events(ours, theirs):
    """The same cells, grouped into the same events, whatever their numbers."""
    assert np.array_equal(ours > 0, theirs > 0)
    pairs = np.unique(ours.astype(int) * (theirs.max() + 1) + theirs)
    assert pairs.size == np.unique(ours).size == np.unique(theirs).size
