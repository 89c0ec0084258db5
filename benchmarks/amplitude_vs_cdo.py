"""ENSO's amplitude from 165 years of a deflated 1-degree ocean, against CDO's Nino3.4 mean."""

import tempfile
from itertools import count
from pathlib import Path

import xarray as xr

import tradewind
from benchmarks import ocean_case, peers
from benchmarks.timing import Row, command, side_by_side


def run() -> list[Row]:
    baseline = f"{peers.cdo_version()}, cdo fldmean -sellonlatbox, which gives only the index"
    with tempfile.TemporaryDirectory() as place:
        folder, numbers = Path(place), count()
        (path,) = ocean_case.write(folder, 165, per_file=165)

        def ours() -> None:
            command("enso", "amplitude", str(path), "-o", str(folder / f"{next(numbers)}.nc"))

        def theirs() -> None:
            peers.cdo("fldmean", "-sellonlatbox,190,240,-5,5", path, folder / "cdo.nc")

        row = side_by_side("amplitude-vs-cdo", ours, baseline, theirs)
        found = xr.load_dataset(folder / "0.nc").amplitude.values
        # On a curvilinear grid CDO keeps a rectangle of cells around the box, so a few more.
        error = abs(found / tradewind.enso_amplitude(folder / "cdo.nc").amplitude.values - 1).max()
    if not error < 0.2:
        raise AssertionError(f"the two amplitudes differ by {error:.0%}")
    return [row]
