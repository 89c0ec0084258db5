"""Winters of the synthetic world, whose true response is known."""

from functools import cache

import numpy as np
import xarray as xr

from tradewind.climate.calendars import winter_means
from tradewind.climate.reader import read
from tradewind.climate.regions import nino34
from tradewind.diagnostics.enso_events import classify
from tradewind.diagnostics.teleconnection.scores import pool, scores
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.synthetic.world import World

WORLD = World(ocean_spacing=10, air_spacing=15)
RUN = WORLD.observed()
YEARS = (1900, 2009)


@cache
def events():
    return classify(nino34(read(WORLD.sst(RUN, YEARS))))


@cache
def heights(draw, gain=1.0):
    """Other weather over the observed ocean. The response is linear, so it is made once."""
    if gain == 1 or (draw, gain) == (0, 0):
        return winter_means(read(WORLD.weather(RUN, draw, gain).monthly(YEARS)))
    return heights(draw) + (gain - 1) * (heights(0) - heights(0, 0))


def ensemble(draws, gain=1.0, winters=slice(None)):
    maps = xr.concat([heights(int(draw), gain) for draw in draws], "member", join="override")
    return Winters.of(maps.sel(winter=winters), events())


def trials(count, members, gain=1.0, weathers=60, **options):
    """Pairs of an ensemble and observations, each with weather of its own."""
    random = np.random.default_rng(0)
    for _ in range(count):
        first, *others = random.choice(weathers, members + 1, replace=False)
        yield ensemble(others, gain, **options), ensemble([first], **options)


def score(model, observed, region=None, samples=500):
    settings = Statistics(samples=samples)
    region = region or settings.scored_region()
    members = model.members() if isinstance(model, Winters) else model
    return scores(pool(members, observed, region), region, settings)


def north(winters):
    return winters.grid.areas * (winters.grid.points[0] >= 20)
