"""A recipe against merely reading its source with xarray. A ratio of 0.5 is twice as long."""

import os
import tempfile
from pathlib import Path

import xarray as xr

from benchmarks import ocean_case
from benchmarks.timing import Row, seconds, side_by_side
from tradewind.sources import Ingest, Pipelines, Source
from tradewind.store.root import Root
from tradewind_recipes import update


def ingest(source: Source) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Root(folder)
        update.ingest(update.survey(Ingest(name="case", source=source), root), root, Pipelines())


def _case(name: str, paths: list[Path], start_up: float, **settings: str) -> Row:
    source = Source.model_validate({"files": list(map(str, paths)), **settings})

    def read() -> None:
        for path in paths:
            xr.load_dataset(path)

    baseline = f"xarray.load_dataset; Beam's start-up of {start_up:.2f} s is taken off ours"
    row = side_by_side(name, lambda: ingest(source), baseline, read)
    return Row(name, row.seconds - start_up, baseline, row.baseline_seconds)


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        tiny = Path(folder, "tiny.nc")
        ocean_case.sst(1850, 1)[:2, 100:103, 200:203].to_netcdf(tiny)
        start_up = min(seconds(lambda: ingest(Source(files=(str(tiny),)))) for _ in range(4))
        rows = [_case("ingest", ocean_case.write(Path(folder), 165), start_up, grid="pacific")]
    data = Path(os.environ.get("TRADEWIND_TEST_DATA", "../shared/data"))
    for recipe, pattern in (("ersstv5", "obs_sst/*.nc"), ("gistemp", "obs_temperature/*monthly*")):
        if paths := list(data.glob(pattern)):
            rows.append(_case(f"ingest-{recipe}", paths, start_up, recipe=recipe))
    return rows
