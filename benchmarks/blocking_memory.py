"""`python -m benchmarks.blocking_memory YEARS...`: the command's time and peak memory.

The input is a Zarr store of daily 1-degree heights, 70 MB a year, in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.blocking import COMMAND
from benchmarks.blocking_case import weather


def _write(url: str, years: int) -> None:
    for year, anomaly in enumerate(weather(int(years * 365.25), 1)):
        heights = (anomaly + 5500).assign_attrs(units="m").to_dataset()
        if year:
            heights.to_zarr(url, append_dim="time", zarr_format=2)
        else:
            heights.to_zarr(url, zarr_format=2, encoding={"z500": {"chunks": (73, 181, 360)}})


def main(years: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak starts from its parent's, so the parent never holds the data.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(_write, f"{folder}/z500.zarr", years).result()
        start = time.perf_counter()
        child = subprocess.Popen([*COMMAND, f"{folder}/z500.zarr", "-o", f"{folder}/blocks.zarr"])
        _, status, used = os.wait4(child.pid, 0)
        taken = time.perf_counter() - start
    if status:
        raise SystemExit("the command failed")
    processor = used.ru_utime + used.ru_stime
    print(f"{years} years: {taken:.1f} s, {processor:.1f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(int(argument))
