"""Winters of the synthetic world, whose true response is known."""

from functools import cache

import xarray as xr

from tradewind.climate.calendars import winter_means
from tradewind.climate.reader import read
from tradewind.climate.regions import nino34
from tradewind.enso.events import classify
from tradewind.synthetic.world import World
from tradewind.teleconnection.winters import Winters

WORLD = World(ocean_spacing=10, air_spacing=15)
RUN = WORLD.observed()
YEARS = (1900, 2009)


@cache
def events():
    return classify(nino34(read(WORLD.sst(RUN, YEARS))))


@cache
def heights(draw, gain=1.0):
    """Other weather over the observed ocean."""
    if gain in (0, 1) and (gain == 1 or draw == 0):
        return winter_means(read(WORLD.weather(RUN, draw, gain).monthly(YEARS)))
    return heights(draw) + (gain - 1) * (heights(0) - heights(0, 0))


def ensemble(draws, gain=1.0, winters=slice(None), forced=True):
    maps = xr.concat([heights(int(draw), gain) for draw in draws], "member", join="override")
    return Winters.of(maps.sel(winter=winters), events(), forced)
