"""A root with as many steps as the papers' graph, and providers that add a month at a time."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import yaml

from tests.providers import cmip6, observations, surface_temperature
from tests.providers.site import Site
from tradewind.config import load
from tradewind.sources import Pipelines
from tradewind.store import datasets
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.scheduler.graph import build_graph
from tradewind_recipes import update
from tradewind_recipes.digests import declaration_digest

_MODELS, _MEMBERS, _VARIABLES = [f"M{n}" for n in range(12)], 20, ["tas", "rsdt", "rsut", "rlut"]
"""960 datasets. They stand for the papers' CMIP6 datasets and for the jobs that read them."""


class Case:
    """`server` serves `folder`. The networks have the papers' size, and one epoch of training."""

    def __init__(self, folder: Path, server: Any) -> None:
        self.folder, self.server, self.config = folder, server, folder / "tradewind.yaml"

    def write(self, month: str) -> None:
        World(models=2, scenarios=("ssp585",), ocean_spacing=6, air_spacing=15).write(self.folder)
        kept = {"models": _MODELS, "variables": _VARIABLES, "members": _MEMBERS}
        config = {
            "sources": {n: s | {"overdue_days": "never"} for n, s in self.publish(month).items()},
            "cmip6": {
                "files": "cmip6/SYNTH-*/*.nc",
                "catalogue": self._archive(),
                "datasets": [kept],
            },
            "enso": {
                "models": ["SYNTH-A", "SYNTH-B"],
                "observations": "ersstv5",
                "network": {"max_epochs": 1, "momentum": 0.01},
                "pooled_stride": 10,
                "occlusion": {"windows": 1},
            },
            "feedback": {
                "models": "SYNTH-A",
                "products": ["hadcrut5", "noaaglobaltemp"],
                "network": {"max_epochs": 1},
                "pdo": "pdo",
                "product_members": {"source": "hadcrut5-members", "count": 10},
            },
        }
        self.config.write_text(yaml.safe_dump(config))

    def publish(self, month: str) -> dict[str, dict]:
        """Serve the observations up to a month, and give their sources' settings."""
        world = World(last_month=month, ocean_spacing=2, air_spacing=2.5)
        names = ["ersstv5", "hadcrut5", "noaaglobaltemp", "pdo"]
        sources = observations.publish(world, self.folder, self.server, names)
        site = Site(World(last_month=month), self.folder, self.server, "members", (1979, 2100))
        return sources | {"hadcrut5-members": surface_temperature.hadcrut_members(site, 10)}

    def stock(self, root: Root) -> None:
        """Ingest one of the 960, and copy its manifest for the rest: updates read no more."""
        ingests = build_graph(load(self.config), root).ingests
        first, *rest = (ingests[name] for name in ingests if name.startswith("cmip6-output/"))
        model = update.ingest(update.survey(first, root), root, Pipelines())
        for ingest in rest:
            found, channel = update.survey(ingest, root), datasets.channel(root, ingest.name)
            marks = [{"fingerprint": mark} for _, mark in found.files.values()]
            own = {
                "name": ingest.name,
                "declaration": declaration_digest(found.recipe),
                "files": [model.files[0].model_copy(update=mark) for mark in marks],
            }
            channel.commit(model.model_copy(update=own))

    def _archive(self) -> str:
        """A Pangeo catalogue whose rows all lead to one small store."""
        provider = cmip6.Provider(self.folder, self.server)
        time = xr.date_range("1850", periods=1980, freq="MS")
        coords = {"time": time, "lat": [-45.0, 45.0], "lon": [0.0, 180.0]}
        fields = dict.fromkeys(_VARIABLES, (tuple(coords), np.full((1980, 2, 2), 288.0)))
        xr.Dataset(fields, coords).to_zarr(store := self.folder / "store", zarr_format=2)
        for model in _MODELS:
            for member in (f"r{n + 1}i1p1f1" for n in range(_MEMBERS)):
                for variable in _VARIABLES:
                    facets = ["CMIP", "X", model, "historical", member, "Amon", variable, "gn"]
                    path = f"cloud/{'-'.join(facets)}/v20190101"
                    (self.folder / path).parent.mkdir(parents=True)
                    (self.folder / path).symlink_to(store)
                    provider.rows.append([*facets, f"{self.server.url}/{path}/", "", "20190101"])
        provider.write_catalogue()
        return provider.settings["catalogue"]
