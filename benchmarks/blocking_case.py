"""Random daily weather for the blocking benchmarks, and ConTrack set up to run on it."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy import ndimage, signal


def weather(days: int, spacing: float, seed: int = 0, block: int = 365) -> Iterator[xr.DataArray]:
    """Anomalies in metres, `block` days at a time, with the scales of 500 hPa weather.

    Patterns are some 2,500 km wide and decay in about a week. Their spread is 110 m at 60 degrees
    in both hemispheres, so 150 m is near the 90th percentile there.
    """
    lat, lon = np.arange(-90, 90.1, spacing), np.arange(0, 360, spacing)
    north = np.exp(-0.5 * ((lat[:, None] - np.arange(-90, 91, 7.5)) / 7) ** 2)
    east = np.exp(-0.5 * (((lon[:, None] - np.arange(0, 360, 12) + 180) % 360 - 180) / 13) ** 2)
    north, east = (part / np.linalg.norm(part, axis=1, keepdims=True) for part in (north, east))
    north *= (15 + 95 * np.exp(-0.5 * ((np.abs(lat) - 60) / 18) ** 2))[:, None]
    draw, memory = np.random.default_rng(seed), 0.85
    state = draw.standard_normal((1, north.shape[1], east.shape[1]))
    for first in range(0, days, block):
        shocks = draw.standard_normal((min(block, days - first), *state.shape[1:]))
        red, state = signal.lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks, 0, state)
        red = ndimage.uniform_filter1d(red, 2, axis=0)
        maps = north.astype("f4") @ red.astype("f4") @ east.T.astype("f4")
        time = np.datetime64("1900-01-01", "s") + (first + np.arange(len(maps))) * 86_400
        coords = {"time": time, "lat": lat, "lon": lon}
        yield xr.DataArray(maps, coords, name="z500", attrs={"units": "m"})


def contrack(
    anomaly: xr.DataArray, threshold: float, overlap: float = 0.5, persistence: int = 5
) -> Any:
    """ConTrack after its tracking. Its set-up fails on current pandas, so is done by hand."""
    logging.basicConfig()  # or importing it turns on every library's messages
    logging.getLogger("contrack").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from contrack import contrack as ConTrack

        peer = ConTrack()
        peer.read_xarray(anomaly.to_dataset(name="anomaly"))
        peer._time_name, peer._latitude_name, peer._longitude_name = "time", "lat", "lon"
        peer._dlat, peer._dlon = (peer._get_resolution(dim) for dim in ("lat", "lon"))
        peer.run_contrack("anomaly", threshold, ">=", overlap, persistence, twosided=True)
    return peer
