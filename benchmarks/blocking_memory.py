"""`python -m benchmarks.blocking_memory YEARS...`: the command's time and peak memory.

The input is a Zarr store of daily 1-degree heights, 70 MB a year, in the temporary folder.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.blocking_case import weather
from benchmarks.timing import command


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
        seconds, gigabytes = command("blocking", f"{folder}/z500.zarr", "-o", f"{folder}/out.zarr")
    print(f"{years} years: {seconds:.1f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(int(argument))
