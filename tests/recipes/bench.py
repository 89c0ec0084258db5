"""A provider on loopback and a root to ingest into."""

import numpy as np
import xarray as xr

from tests.providers.observation_files import EAST, NORTH, netcdf, put
from tests.providers.observations import LAYOUTS
from tests.providers.site import Site
from tradewind.sources import Ingest, Pipelines, Source
from tradewind.store import datasets
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_recipes import update
from tradewind_recipes.sources import recipe_for


class Bench:
    def __init__(self, folder, server, root):
        self.folder, self.server, self.path, self.root = folder, server, root, Root(root)

    def site(self, name, years=(2023, 2024), last_month="2024-02"):
        world = World(ocean_spacing=10, air_spacing=15, last_month=last_month)
        return Site(world, self.folder, self.server, name, years)

    def publish(self, name, *period, **quirks):
        """Publish a source, and return its site and the settings that point to it."""
        site = self.site(name, *period)
        return site, {"years": site.years} | LAYOUTS[name](site, **quirks)

    def put(self, name, content):
        """Serve bytes or a dataset, and return its URL."""
        put(self.folder / name, netcdf(content) if isinstance(content, xr.Dataset) else content)
        return f"{self.server.url}/{name}"

    def parts(self, name, **settings):
        return recipe_for(Ingest(name=name, source=Source(**settings))).parts()

    def survey(self, name="own", **settings):
        return update.survey(Ingest(name=name, source=Source(**settings)), self.root)

    def ingest(self, name="own", pipelines=None, **settings):
        return update.ingest(self.survey(name, **settings), self.root, pipelines or Pipelines())

    def run(self, part):
        return update.ingest(update.survey(part, self.root), self.root, Pipelines())

    def load(self, dataset):
        return datasets.load(self.root, dataset)

    def latest(self, name="own"):
        return datasets.channel(self.root, name).latest()

    def downloads(self):
        """The names of the files that were fetched since the last call."""
        paths = [path for method, path in self.server.requests if method == "GET"]
        self.server.requests.clear()
        return sorted(name for path in paths if (name := path.rpartition("/")[2]))


def sst(values, first="2000-01", lat=(-1.0, 1.0)):
    """A small monthly file with time bounds. Each value is a month's map, or fills it."""
    maps = np.array([np.broadcast_to(value, (len(lat), 2)) for value in values], "float32")
    edges = (np.datetime64(first) + np.arange(len(maps) + 1)).astype("M8[D]").astype(float)
    bounds = np.c_[edges[:-1], edges[1:]]
    coords = {
        "time": ("time", bounds.mean(axis=1), {"units": "days since 1970-01-01"}),
        "time_bnds": (("time", "bound"), bounds),
        "lat": ("lat", list(lat), NORTH),
        "lon": ("lon", [0.0, 2.0], EAST),
    }
    return xr.Dataset({"sst": (("time", "lat", "lon"), maps, {"units": "degC"})}, coords)


def first_cell(field):
    return field.values[:, 0, 0].tolist()


def months(field):
    return [str(stamp)[:7] for stamp in field.time.values]
