"""Tracking and life cycles on 10 years of daily 1-degree anomalies, against ConTrack."""

import statistics
import tempfile
import warnings
from collections.abc import Iterator

import xarray as xr

from benchmarks import blocking_case
from benchmarks.timing import Row, command, seconds
from tradewind.diagnostics.blocking.api import blocking

THRESHOLD = 150


def _contrack(anomaly: xr.DataArray) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        blocking_case.contrack(anomaly, THRESHOLD).run_lifecycle("flag", "anomaly")


def run() -> Iterator[Row]:
    decade = xr.concat(list(blocking_case.weather(3652, 1)), "time")
    coarse = xr.concat(list(blocking_case.weather(3652, 2.5, seed=1)), "time")
    baselines = {}
    for name, field in (("blocking", decade), ("blocking-2.5-degrees", coarse)):

        def work(field: xr.DataArray = field) -> None:
            blocking(field, anomaly=True, threshold=THRESHOLD).load()  # draws every map

        ours = statistics.median(seconds(work) for _ in range(3))
        baselines[name] = seconds(lambda field=field: _contrack(field))
        yield Row(name, ours, "ConTrack 0.3.1, tracking and life cycles", baselines[name])

    with tempfile.TemporaryDirectory() as folder:
        decade.to_netcdf(f"{folder}/anomaly.nc")
        words = ["blocking", f"{folder}/anomaly.nc", "--anomaly", "--threshold", str(THRESHOLD)]
        ours = statistics.median(command(*words, "-o", f"{folder}/{n}.zarr")[0] for n in range(3))
    baseline = "ConTrack as above, without its start, reading or writing"
    yield Row("blocking-command", ours, baseline, baselines["blocking"])
