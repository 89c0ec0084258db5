"""165 years of a 1-degree curvilinear grid to the Pacific grid, with weights, against xESMF."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import ocean_case, peers
from benchmarks.timing import Row, seconds
from tradewind.climate.regridding import regrid


def run() -> list[Row]:
    python, field = peers.program("python"), ocean_case.sst(1850, 165)
    # Activating the environment would set this.
    environment = os.environ | {"ESMFMKFILE": str(python.parents[1] / "lib" / "esmf.mk")}

    def ours() -> np.ndarray:
        ocean_case.forget_weights()
        return regrid(field, "pacific").values

    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "tos.nc"), Path(folder, "mean.npy")
        field.to_netcdf(source)
        command = [python, "-I", Path(__file__).with_name("xesmf_regridding.py"), source, result]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as peer:
            assert peer.stdin and peer.stdout
            times = []
            for _ in range(4):  # they take turns, and the first is not counted
                print(file=peer.stdin, flush=True)
                times.append((float(peer.stdout.readline()), seconds(ours)))
        # The two weigh the noise differently, so their means over time are compared.
        error = np.nanmax(abs(ours().mean(axis=0) - np.load(result)))
    if not error < 0.05:
        raise AssertionError(f"the two differ by {error:.2g} K")
    theirs, own = map(statistics.median, zip(*times[1:], strict=True))
    return [Row("regridding", own, f"xESMF, bilinear; the means agree to {error:.2f} K", theirs)]
