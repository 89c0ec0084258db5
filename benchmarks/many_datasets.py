"""`tradewind run` on 33 real model runs to the Pacific grid, against a loop of xarray and xESMF.

Both are whole processes. Ours includes the start of Prefect's embedded server, on a database that
the untimed first turn has made.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
import yaml

from benchmarks import peers
from benchmarks.timing import Row, command, seconds
from tradewind.store import datasets
from tradewind.store.root import Root
from validation import cmip6_sst

_MODELS, _EXPERIMENTS = 11, ("historical", "ssp245", "ssp585")
_REPEATS = 3


def write(folder: Path) -> list[Path]:
    """Write the three runs of the first models that have them all, and `tradewind.yaml`."""
    runs = [r for r in cmip6_sst.runs() if r.member == "r1i1p1f1" and r.experiment in _EXPERIMENTS]
    names = [run.model for run in runs]
    models = sorted({name for name in names if names.count(name) == len(_EXPERIMENTS)})[:_MODELS]
    cmip6_sst.write_runs(folder, (run for run in runs if run.model in models))
    files = sorted(folder.glob("*.nc"))
    sources = {file.stem: {"files": file.name, "grid": "pacific"} for file in files}
    (folder / "tradewind.yaml").write_text(yaml.safe_dump({"sources": sources}))
    return files


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as place:
        files = write(folder := Path(place))
        root, loop = folder / "root", folder / "loop"
        script = [peers.program("python"), Path(__file__).with_name("xesmf_loop.py")]

        def ours() -> None:
            command("run", str(folder / "tradewind.yaml"), "--root", str(root))

        def theirs() -> None:
            subprocess.run([*script, loop, *files], check=True)

        times = []
        for _ in range(1 + _REPEATS):
            for output in (root, loop):  # each is over a gigabyte
                shutil.rmtree(output, ignore_errors=True)
            times.append((seconds(ours), seconds(theirs)))
        for file in files:
            found = datasets.load(Root(root), datasets.channel(Root(root), file.stem).latest())
            expected = xr.load_dataset(loop / f"{file.stem}.zarr", decode_times=False).tos
            # Triangles and rectangles interpolate a 5-degree cell a little differently.
            if not (error := np.nanmean(abs(found.values - expected.values))) < 0.05:
                raise AssertionError(f"the two differ by {error:.2g} K on {file.name}")
    own, other = np.median(times[1:], axis=0).tolist()
    return [Row("many-datasets", own, "a loop of xarray, xESMF and to_zarr", other)]
