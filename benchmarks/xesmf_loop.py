"""The baseline of `many-datasets`. It runs in xESMF's own environment, which has no Tradewind.

It takes an output folder and the files, and regrids each to a Zarr store there.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
import xesmf

folder, *files = map(Path, sys.argv[1:])
pacific = xr.Dataset(coords={"lat": np.arange(50) - 24.5, "lon": np.arange(165) + 120.5})
for file in files:
    with xr.open_dataset(file) as run:
        regridder = xesmf.Regridder(run, pacific, "bilinear", unmapped_to_nan=True)
        regridded = regridder(run.tos).to_dataset(name="tos").drop_encoding()
        regridded.to_zarr(folder / f"{file.stem}.zarr", zarr_format=2)
