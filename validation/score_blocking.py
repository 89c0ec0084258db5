"""How often the blocking scores of a perfect model are in their range, in the SYNTHETIC world."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise

import xarray as xr

from tradewind.climate.grids import Grid
from tradewind.climate.reader import read
from tradewind.diagnostics.scorecard.blocking import BlockingScorer
from tradewind.diagnostics.teleconnection.inputs import Inputs
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.synthetic.world import World
from validation.harness import Row
from validation.teleconnection_coverage import within

TRIALS = 100
_WORLD = World(seed=1, ocean_spacing=10, air_spacing=15)


def _days(draw: int) -> xr.DataArray:
    weather = _WORLD.weather(_WORLD.observed(), draw)
    return read(xr.concat([weather.daily(year) for year in range(2000, 2025)], "time"))


def run() -> Iterator[Row]:
    """Score one member of 24 winters against another, over the same ocean."""
    rows = []
    for observed, model in pairwise(map(_days, range(TRIALS + 1))):
        scorer = BlockingScorer(Grid.of(observed), Statistics().scored_region(), "DJF", None)
        with ExitStack() as stack:
            inputs = Inputs(stack, None, None, None)
            scorer.track_reference(*inputs.field(observed, {}))
            rows.append(scorer.score(inputs.field(model, {}), forced=True))
    table = "SYNTHETIC: a perfect forced model, 1 member"
    yield from within(xr.concat(rows, "trial"), "forced-1", table)
