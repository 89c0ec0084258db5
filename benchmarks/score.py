"""Ten members of 45 years at 1 degree, from files to scorecard, against the same in xarray."""

import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

import tradewind
from benchmarks import score_xarray
from benchmarks.timing import Row, side_by_side
from tradewind.synthetic.world import World

MEMBERS, YEARS = 10, (1979, 2023)


def write(folder: Path, members: int = MEMBERS) -> None:
    """Write SYNTHETIC monthly heights in AIMIP's names, a reference, and SST at 2 degrees."""
    world = World(air_spacing=1, ocean_spacing=2)
    ocean = world.observed()
    world.sst(ocean, YEARS).to_netcdf(folder / "sst.nc")
    for draw in range(members + 1):
        name = f"zg_Amon_M_aimip_r{draw}i1p1f1_gr.nc" if draw else "reference.nc"
        world.weather(ocean, draw).monthly(YEARS).rename("zg").to_netcdf(folder / name)


def compare(folder: Path) -> Row:
    """Time both on the files of a folder, after checking that they agree."""
    members, reference, sst = (
        sorted(folder.glob("zg_*.nc")),
        folder / "reference.nc",
        folder / "sst.nc",
    )

    def ours() -> xr.Dataset:
        return tradewind.score({"model": members}, reference, sst).isel(model=0)

    def theirs() -> xr.Dataset:
        return score_xarray.scorecard(members, reference, sst)

    found, expected = ours(), theirs()
    for name in expected:
        # The two resample with other draws.
        tolerance = 0.1 if "perfect" in str(name) else 0.01
        if not np.allclose(found[name], expected[name], tolerance, 0.02):
            raise AssertionError(f"the two differ in {name}")
    baseline = "the same statistics in xarray, which also reads only the season; they agree"
    return side_by_side("score", ours, baseline, theirs, repeats=1)


def run() -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="tradewind-score-") as folder:
        write(Path(folder))
        return [compare(Path(folder))]
