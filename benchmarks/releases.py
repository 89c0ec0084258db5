"""Publishing and opening a release of 110 arrays on S3, with 50 ms added to each request."""

import itertools
import time
from pathlib import Path

import numpy as np
import xarray as xr

import tradewind
from benchmarks.timing import Row, side_by_side
from tests.buckets import bucket
from tests.faults.proxy import proxied
from tests.store.results import origin, read_plainly
from tradewind.store import releases
from tradewind.store.root import Root


def _result() -> xr.Dataset:
    random = np.random.default_rng(0).random
    series = {f"series_{i}": (f"axis_{i % 15}", random(200)) for i in range(90)}
    maps = {f"map_{i}": (("window", "y", "x"), random((4, 64, 128))) for i in range(5)}
    axes = {f"axis_{i}": np.arange(200) for i in range(15)}
    return xr.Dataset(series | maps, axes, {"title": "Random numbers", "headline": "None"})


def run() -> list[Row]:
    result, numbers = _result(), map(str, itertools.count())
    with bucket("s3", Path()) as url, proxied(url) as proxy:
        proxy.fault = lambda *_: time.sleep(0.05)
        root = Root(url)
        return [
            side_by_side(
                "releases-publish",
                lambda: releases.publish(root, "enso", result, origin(next(numbers)), {}),
                "to_zarr alone: no read-back, manifest, pointer or catalogue",
                lambda: result.to_zarr(root.url(next(numbers)), zarr_format=2),
                repeats=1,
            ),
            side_by_side(
                "releases",
                lambda: tradewind.open(url, "enso").load(),
                "latest.json, then open_zarr and load",
                lambda: read_plainly(root).load(),
                repeats=1,
            ),
        ]
