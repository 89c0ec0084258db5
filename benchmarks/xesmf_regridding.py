"""The baseline of `regridding`. It runs in xESMF's own environment, which has no Tradewind.

For each line on its input it builds the weights, regrids the file's field, and prints the seconds.
"""

import sys
import time

import numpy as np
import xarray as xr
import xesmf

source, result = sys.argv[1:]
ocean = xr.load_dataset(source)
ocean["mask"] = ocean.tos[0].notnull().drop_vars("time").astype(int)
pacific = xr.Dataset(coords={"lat": np.arange(50) - 24.5, "lon": np.arange(165) + 120.5})
for _ in sys.stdin:
    start = time.perf_counter()
    regridder = xesmf.Regridder(ocean, pacific, "bilinear", unmapped_to_nan=True)
    values = regridder(ocean.tos).values
    seconds = time.perf_counter() - start
    np.save(result, values.mean(axis=0))
    print(seconds, flush=True)
