"""The baseline of `cloud-ingest`. It runs in xESMF's own environment, which has no Tradewind.

For each path on its input it regrids the store to a new one there, and prints the seconds.
"""

import sys
import time

import numpy as np
import xarray as xr
import xesmf

pacific = xr.Dataset(coords={"lat": np.arange(50) - 24.5, "lon": np.arange(165) + 120.5})
for line in sys.stdin:
    start = time.perf_counter()
    ocean = xr.open_zarr(sys.argv[1], consolidated=True)
    # Land is NaN and stays NaN, so no chunk has to be fetched beforehand for a mask.
    regridder = xesmf.Regridder(ocean, pacific, "bilinear", unmapped_to_nan=True)
    regridder(ocean.tos).to_dataset(name="tos").drop_encoding().to_zarr(line.strip(), zarr_format=2)
    print(time.perf_counter() - start, flush=True)
