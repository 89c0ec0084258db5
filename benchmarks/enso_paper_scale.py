"""The time and memory of the ENSO study at the paper's scale, on the synthetic world.

    python -m benchmarks.enso_paper_scale [--device cuda] [--processes 12]

It runs the study's own jobs. Their fields come straight from the world, through the reader, and
their results stay in memory, so ingestion and the store are not in the time.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from multiprocessing import get_context
from typing import Any

import xarray as xr

from tradewind import cmip6
from tradewind.climate.reader import read
from tradewind.engine.job import Job
from tradewind.engine.spec import Available
from tradewind.enso.jobs.graph import build_jobs
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.enso.settings import EnsoSettings
from tradewind.store.artifacts import Outputs
from tradewind.store.metadata import SYNTHETIC
from tradewind.synthetic.world import World

SCENARIOS = ("ssp126", "ssp245", "ssp370", "ssp585")
PRODUCTS = {"fine": 2.0, "medium": 2.5, "coarse": 5.0}
"""Three records of the one observed world, each on its own grid and with its own noise."""


@dataclass
class InMemory:
    """Stands in for a job's `Inputs`."""

    world: World
    device: str
    results: dict[str, Outputs]
    checkpoint = progress = None

    def field(self, name: str, grid: Any = None, years: Any = None) -> xr.DataArray:
        if name in PRODUCTS:
            world = self.world.model_copy(update={"ocean_spacing": PRODUCTS[name]})
            return read(world.sst(world.observed(), years or (1870, 2023)), grid=grid)
        _, model, experiment, member, _ = name.split("/")
        run = self.world.run(model, experiment, int(member[1]))
        if experiment in SCENARIOS:
            years = years or (2015, run.years[1])
        return read(self.world.sst(run, years), grid=grid)

    def dataset(self, job: str, output: str) -> Any:
        return self.results[job][output]

    file = dataset


_inherited: list[Any] = []
"""The one `InMemory`, which forked workers find here without a copy being sent to them."""


def _run(job: Job) -> Outputs:
    outputs = job.run(_inherited[0])
    print(job.name, "is done", file=sys.stderr, flush=True)
    return outputs


def _jobs(world: World, settings: EnsoSettings) -> list[Job]:
    runs = {
        cmip6.Run(model, experiment, f"r{member}i1p1f1", "tos"): ()
        for model in world.model_names
        for experiment in ("historical", "piControl", *SCENARIOS)
        for member in range(1, world.members + 1)
    }
    available = Available((), lambda _: cmip6.Inventory(dict(runs)), lambda ingest: ingest.name)
    return build_jobs(settings, available)


def main() -> None:
    """Print the time of each kind of job, and the peak memory."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.enso_paper_scale")
    parser.add_argument("--models", type=int, default=11)
    parser.add_argument("--members", type=int, default=3)
    parser.add_argument("--learners", type=int, default=50)
    parser.add_argument("--max-epochs", type=int, default=1000)
    parser.add_argument("--pooled-stride", type=int, default=1)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--processes", type=int, default=1, help="jobs of one kind run at once")
    given = parser.parse_args()
    world = World(
        models=given.models,
        members=given.members,
        scenarios=SCENARIOS,
        last_year=2300,
        control_years=300,
    )
    settings = EnsoSettings(
        models=world.model_names,
        observations=tuple(PRODUCTS),
        scenarios=SCENARIOS,
        control=True,
        pooled_stride=given.pooled_stride,
        network=EnsembleSettings(learners=given.learners, max_epochs=given.max_epochs),
    )
    memory, seconds = InMemory(world, given.device, {}), {}
    print(SYNTHETIC, vars(given), flush=True)
    _inherited.append(memory)
    for kind, group in groupby(_jobs(world, settings), type):
        start, jobs = time.perf_counter(), list(group)
        with ProcessPoolExecutor(min(given.processes, len(jobs)), get_context("fork")) as pool:
            memory.results |= zip((job.name for job in jobs), pool.map(_run, jobs), strict=True)
        seconds[kind.__name__] = time.perf_counter() - start
        print(f"{kind.__name__}: {seconds[kind.__name__]:.1f} s", flush=True)
    print(memory.dataset("enso/release", "result").attrs["headline"])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{sum(seconds.values()):.0f} s in all, and {peak:.1f} GB in the largest process")
