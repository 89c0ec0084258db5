"""165 years of a deflated 1-degree ocean to the Pacific grid, whole process, against CDO."""

import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks import ocean_case, peers
from benchmarks.timing import Row, command, side_by_side

_PACIFIC = "gridtype=lonlat\nxsize=165\nysize=50\nxfirst=120.5\nxinc=1\nyfirst=-24.5\nyinc=1\n"


def run() -> list[Row]:
    baseline = f"{peers.cdo_version()}, cdo -P 2 remapbil"
    with tempfile.TemporaryDirectory() as place:
        folder, numbers = Path(place), count()
        (path,) = ocean_case.write(folder, 165, per_file=165)
        (grid := folder / "pacific.txt").write_text(_PACIFIC)

        def ours() -> None:
            output = folder / f"{next(numbers)}.zarr"
            command("convert", str(path), "--grid", "pacific", "-o", str(output))

        def theirs() -> None:
            peers.cdo("-P", "2", f"remapbil,{grid}", path, folder / "cdo.nc")

        row = side_by_side("convert-vs-cdo", ours, baseline, theirs)
        # The two weigh the noise differently, so their means over time are compared.
        found = xr.load_dataset(folder / "0.zarr").tos.mean("time").values
        error = np.nanmax(abs(found - xr.load_dataset(folder / "cdo.nc").tos.mean("time").values))
    if not error < 0.05:
        raise AssertionError(f"the two differ by {error:.2g} K")
    return [row]
