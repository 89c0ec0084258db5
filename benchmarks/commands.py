"""`python -m benchmarks.commands`: the time and peak memory of each command and function.

It first runs the real sample into a temporary root, and writes a large synthetic ocean and
ensemble. A command is timed from start to exit. The functions are called in turn in one process.
"""

import os
import shlex
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import tradewind
from benchmarks import ocean_case
from benchmarks.timing import command, seconds

_LINES = """\
--help
run {config} --root {root}
run {config} --root {root}
plan {config} --root {root}
status {config} --root {root}
doctor {config} --root {root}
doctor {config} --root {root} --sample
check-emulator {config} --root {root}
prune {config} --root {root}
deploy {config} --root {root} --dry-run
report enso --root {root} -o {out}
init --from-release enso-1 --root {root} -o {out}.yaml
convert {sst} --grid pacific -o {out}.zarr
convert {ocean} --grid pacific -o {out}.zarr
enso events {sst}
enso index {sst} --index nino3 -o {out}.csv
enso index {ocean} --index nino3 -o {out}.csv
enso amplitude {sst} -o {out}.zarr
enso amplitude {ocean} -o {out}.zarr
enso project {sst} --root {root} -o {out}.zarr
enso project {ocean} --root {root} -o {out}.zarr
feedback estimate {temperature} --root {root} -o {out}.zarr
teleconnection --sst {sst} --height {height} -o {out}.zarr
teleconnection --sst {sst} --field {ocean} -o {out}.zarr
score model={height} --reference {height} --sst {sst} -o {out}.zarr
score model={height} --reference {height} --sst {sst} --report {out}.html
score model={members} --reference {large}/reference.nc --sst {large}/sst.nc -o {out}.zarr
"""
_CALLS = """\
open(root, "enso", release=1).load()
export_report(root, "enso", out)
convert(sst, grid="pacific").load()
convert(ocean, grid="pacific").load()
enso_index(sst, index="nino3")
enso_index(ocean, index="nino3")
enso_amplitude(sst)
enso_amplitude(ocean)
enso_project(sst, root)
enso_project(ocean, root)
feedback_estimate(temperature, root)
teleconnection_composite(sst, height)
teleconnection_composite(sst, field=ocean)
score({"model": height}, height, sst)
score({"model": members}, f"{large}/reference.nc", f"{large}/sst.nc")
"""


def _write_large_inputs(folder: Path) -> None:
    # Imported here, because a command's peak memory starts from that of the main process.
    from benchmarks import score

    ocean_case.write(folder, 250)
    score.write(folder, members=6)


def _time_calls(places: dict[str, str]) -> None:
    names = places | {name: getattr(tradewind, name) for name in tradewind.__all__}
    for call in _CALLS.splitlines():
        print(f"{seconds(lambda call=call: eval(call, names)):7.2f} s {'':8}  {call}", flush=True)


def main() -> None:
    data = os.environ.setdefault("TRADEWIND_TEST_DATA", str(Path("../shared/data").resolve()))
    del os.environ["TRADEWIND_FIGURES"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PREFECT_HOME"] = folder
        os.environ.pop("PREFECT_API_URL", None)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(_write_large_inputs, Path(folder)).result()
        places = {
            "config": str(Path(__file__).parents[1] / "tests/real/sample.yaml"),
            "root": f"{folder}/root",
            "out": f"{folder}/out",
            "sst": f"{data}/obs_sst/ersstv5_sst_*.nc",
            "temperature": f"{data}/obs_temperature/*monthly*.nc",
            "height": f"{data}/z500/ncep_z500_monthly_*.nc",
            "ocean": f"{folder}/tos_*.nc",
            "members": f"{folder}/zg_*.nc",
            "large": folder,
        }
        for line in _LINES.splitlines():
            elapsed, gigabytes = command(*(word.format(**places) for word in shlex.split(line)))
            print(f"{elapsed:7.2f} s {gigabytes:5.2f} GB  {line}", flush=True)
        _time_calls(places)


if __name__ == "__main__":
    main()
