"""A small pacemaker study whose emulator and recipe are plug-ins in the project's own folder."""

import importlib
import sys

from tradewind.synthetic.world import World

CONFIG = """\
root: root
sources:
  ersstv5: {files: ersstv5/sst.mnmean.nc}
  ncep: {files: ncep/hgt.mon.mean.nc}
pacemaker:
  sst: ersstv5
  height: ncep
  emulator: {kind: "our_model:Slab"}
  experiments: goga
  members: 1
  record: [1980, 2009]
  baseline: [1980, 2009]
  diagnostics: {samples: 100}
"""
MODEL = """\
import numpy as np

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.pacemaker.emulator import Cells, EmulatorSettings, Samples, Step, Variable

GRID = Grid(np.arange(-85.0, 90, 10), np.arange(0.0, 360, 10))


class Slab(EmulatorSettings):
    weights: str | None = None
    server: str | None = None
    api_key: str | None = None

    def build(self, setup):
        return Model(self)


class Model:
    cells = Cells(*GRID.points, is_ocean(GRID))
    variables = {
        "sst": Variable("SST", "degC", GRID, np.asarray),
        "z500": Variable("Z500", "m", GRID, np.asarray),
    }

    def __init__(self, settings):
        self.provenance = {"emulator": "a slab", "weights": str(settings.weights)}

    def start(self, members, time, nudging):
        return {"sst": np.full((len(members), *GRID.shape), 20.0)}

    def step(self, state, time, nudging):
        from our_physics import GAIN

        month = time.astype("datetime64[M]")
        sst = state["sst"]
        if nudging:
            sst = nudging(sst, month + np.timedelta64(15, "D"), step_days=30)
        nino = sst[:, 8:10, 19:24].mean((1, 2), keepdims=True) - 25
        fields = {"sst": sst, "z500": 5200 + GAIN * nino * np.cos(np.radians(GRID.points[1]))}
        output = {name: Samples(np.array([month]), f[:, None]) for name, f in fields.items()}
        return Step({"sst": sst}, month + 1, fetch=lambda: output)

    def save(self, state):
        return state

    def restore(self, arrays):
        return arrays
"""
RECIPE = """\
from tradewind.settings import Settings
from tradewind_recipes.recipe import Recipe


class Scale(Recipe):
    citation = "Our group (2026)"

    class Options(Settings):
        server: str = ""
        token: str = ""

    def mend(self, dataset, name):
        return dataset.assign(sst=(dataset.sst * 1.125).assign_attrs(dataset.sst.attrs))
"""
MODULES = {"our_model": MODEL, "our_physics": "GAIN = 20\n", "our_recipe": RECIPE}


def write_project(folder):
    """Write the observations, the plug-ins and the configuration, whose path is returned."""
    World(ocean_spacing=10, air_spacing=15).write_observations(folder)
    for name, text in MODULES.items():
        (folder / f"{name}.py").write_text(text)
    (config := folder / "tradewind.yaml").write_text(CONFIG)
    return config


def edit(path, old, new):
    """Change a file. The plug-ins are then imported again, as they would be by a new process."""
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    forget()


def forget():
    for name in MODULES:
        sys.modules.pop(name, None)
    importlib.invalidate_caches()
