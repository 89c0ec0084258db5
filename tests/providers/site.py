"""One provider's place on a loopback server, and the synthetic truth that it publishes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from tests.providers.observation_files import plain, put
from tradewind.synthetic.world import World


@dataclass
class Site:
    world: World
    folder: Path
    server: Any
    name: str
    years: tuple[int, int] | None = None

    @property
    def url(self):
        return f"{self.server.url}/{self.name}/"

    def put(self, path, content):
        """Publish a file, and return the settings that name it."""
        put(self.folder / self.name / path, content)
        return {"url": self.url + path}

    def period(self, first, last=9999):
        """The years of a product that are to be published."""
        wanted = self.years or (first, last)
        return max(first, wanted[0]), min(last, wanted[1], int(self.world.last_month[:4]))

    def sst(self, first):
        return plain(self.world.sst(self.world.observed(), self.period(first)))

    def air(self, first, last=9999):
        """Air temperature in kelvin."""
        return plain(self.world.air_temperature(self.world.observed(), self.period(first, last)))

    def anomaly(self, base, last=9999):
        """From 1950, minus the climatology of the years `base`."""
        normal = self.world.air_temperature(self.world.observed(), base)
        normal = plain(normal).groupby("time.month").mean()
        air = self.air(1950, last)
        return air - normal.sel(month=air.time.dt.month).drop_vars("month")

    def monthly_height(self, first):
        return plain(self.world.weather(self.world.observed()).monthly(self.period(first)))

    def daily_height(self, first, last):
        weather = self.world.weather(self.world.observed())
        return plain(xr.concat([weather.daily(year) for year in range(first, last + 1)], "time"))

    def series(self, name, first, last=9999):
        """One of the observed run's monthly indices."""
        run = self.world.observed()
        months, time = run.span(self.period(first, last))
        stamps = xr.date_range(f"{time[0].year}-01", periods=len(time), freq="MS", unit="s")
        return xr.DataArray(run.series[name][months], {"time": stamps})
