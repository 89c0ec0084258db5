"""An update that finds nothing to do, on an S3 server that takes 50 ms a request."""

import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import fsspec

from benchmarks.timing import Row, side_by_side
from tests.buckets import bucket
from tests.faults.proxy import proxied
from tradewind.config import load
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.scheduler import scheduler
from tradewind_recipes.cmip6 import selection

_CONFIG = """\
sources: {gistemp: {files: gistemp/*.gz}}
cmip6: {files: cmip6/*/*.nc}
feedback:
  models: [SYNTH-A, SYNTH-B, SYNTH-C]
  products: gistemp
  network: {seeds: 1, max_epochs: 1}
"""


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch, bucket("s3", folder := Path(scratch)) as url:
        World(members=3, scenarios=("ssp245",), ocean_spacing=10, air_spacing=15).write(folder)
        (path := folder / "tradewind.yaml").write_text(_CONFIG)

        def update(root: str, expected: str = "current") -> int:
            done = scheduler.Scheduler(load(path), Root(root), lambda _, work: work()).run()
            if {step.state for step in done.steps.values()} != {expected}:
                raise AssertionError(f"not every step is {expected}: {done.failures}")
            return len(done.steps)

        def in_turn() -> None:
            with (
                patch.object(scheduler, "_CHECKS_AT_ONCE", 1),
                patch.object(selection, "_MODELS_AT_ONCE", 1),
            ):
                update(url)

        count = update(f"{folder}/root", "done")
        fsspec.filesystem("s3").put(f"{folder}/root", url, recursive=True)
        with proxied(url) as proxy:
            proxy.fault = lambda *_: time.sleep(0.05)
            update(url)
            baseline = f"its {count} steps one at a time; ours makes {len(proxy.requests)} requests"
            return [side_by_side("quiet-update", lambda: update(url), baseline, in_turn, repeats=1)]
