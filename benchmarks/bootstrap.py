"""5-95% maps from 2,000 resampled composites on the 64 x 128 grid, against a loop in xarray."""

import numpy as np
import xarray as xr

from benchmarks.timing import Row, side_by_side
from tradewind.climate.grids import GLOBAL
from tradewind.diagnostics.teleconnection.bootstrap import QUANTILES, draws, interval
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.winters import Winters

COUNTS = (21, 18)
"""The paper's El Nino and La Nina winters, of 109."""


def _case(name: str, members: int) -> Row:
    random, settings = np.random.default_rng(0), Statistics()
    maps = random.normal(5500, 40, (members, 109, *GLOBAL.shape)).astype(np.float32)
    winter = {"winter": np.arange(1900, 2009)}
    field = xr.DataArray(maps, GLOBAL.coords | winter, ("member", "winter", "lat", "lon"))
    phase = random.permutation(np.repeat([1, -1, 0], [*COUNTS, 109 - sum(COUNTS)]))
    events = xr.Dataset({"phase": ("winter", phase), "index": ("winter", phase)}, winter)
    warm, cold = (Winters.of(field, events).pooled(s).astype(np.float32) for s in (1, -1))

    def ours() -> xr.Dataset:
        return interval(Winters.of(field, events), COUNTS, settings)

    def loop() -> xr.DataArray:
        picks = zip(*draws((len(warm), len(cold)), COUNTS, settings), strict=True)
        samples = [
            warm.isel(case=w).mean("case") - cold.isel(case=c).mean("case") for w, c in picks
        ]
        return xr.concat(samples, "sample").quantile(QUANTILES, "sample")

    error = float(abs(ours()[["lower", "upper"]].to_dataarray().values - loop().values).max())
    if not error < 1e-3:
        raise AssertionError(f"the two differ by {error:.2g} m")
    baseline = f"isel, mean and quantile in xarray, on the same draws; they agree to {error:.0e} m"
    return side_by_side(name, ours, baseline, loop)


def run() -> list[Row]:
    return [_case("bootstrap", members=10), _case("bootstrap-one-record", members=1)]
