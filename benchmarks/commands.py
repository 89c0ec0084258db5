"""`python -m benchmarks.commands`: each command's time and peak memory, from start to exit.

It first runs the real sample into a temporary root, and writes a large synthetic ocean.
"""

import os
import shlex
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import ocean_case
from benchmarks.timing import command

_LINES = """\
--help
run {config} --root {root}
run {config} --root {root}
plan {config} --root {root}
status {config} --root {root}
doctor {config} --root {root}
prune {config} --root {root}
deploy {config} --root {root} --dry-run
report enso --root {root} -o {out}
convert {sst} --grid pacific -o {out}.zarr
convert {ocean} --grid pacific -o {out}.zarr
enso events {sst}
enso amplitude {sst} -o {out}.zarr
enso amplitude {ocean} -o {out}.zarr
enso project {sst} --root {root} -o {out}.zarr
enso project {ocean} --root {root} -o {out}.zarr
feedback estimate {temperature} --root {root} -o {out}.zarr
teleconnection --sst {sst} --height {height} -o {out}.zarr
"""


def main() -> None:
    data = Path(os.environ.setdefault("TRADEWIND_TEST_DATA", "../shared/data"))
    del os.environ["TRADEWIND_FIGURES"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PREFECT_HOME"] = folder
        os.environ.pop("PREFECT_API_URL", None)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(ocean_case.write, Path(folder), 250).result()
        places = {
            "config": Path(__file__).parents[1] / "tests/real/sample.yaml",
            "root": f"{folder}/root",
            "out": f"{folder}/out",
            "sst": data / "obs_sst/ersstv5_sst_*.nc",
            "temperature": data / "obs_temperature/*monthly*.nc",
            "height": data / "z500/ncep_z500_monthly_*.nc",
            "ocean": f"{folder}/tos_*.nc",
        }
        for line in _LINES.splitlines():
            seconds, gigabytes = command(*(word.format(**places) for word in shlex.split(line)))
            print(f"{seconds:7.2f} s {gigabytes:5.2f} GB  {line}", flush=True)


if __name__ == "__main__":
    main()
