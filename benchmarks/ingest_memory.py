"""`python -m benchmarks.ingest_memory YEARS`: a recipe's peak memory, in a process of its own."""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import ocean_case
from benchmarks.ingest import ingest
from benchmarks.timing import seconds
from tradewind.sources import Source


def _measure(pattern: str) -> tuple[float, float]:
    taken = seconds(lambda: ingest(Source(files=(pattern,), grid="pacific")))
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main(years: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for step, argument in ((_write, (folder, years)), (_measure, (f"{folder}/*.nc",))):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                result = process.submit(step, *argument).result()
    print(f"{years} years: {result[0]:.1f} s, peak {result[1]:.2f} GB")


def _write(folder: str, years: int) -> None:
    ocean_case.write(Path(folder), years)


if __name__ == "__main__":
    main(int(sys.argv[1]))
