"""A study of three tiny jobs on one small file, for tests of the scheduler itself."""

import numpy as np
import xarray as xr

from tradewind.engine.graph import Graph
from tradewind.engine.job import Job, Read, ReleaseJob, Resources

CONFIG = "sources: {sst: {files: sst.nc}}\n"


def write_sst(path, value=20.0, months=24):
    """`value` in the first year, and 25 after it."""
    time = xr.date_range("2000-01-01", periods=months, freq="MS")
    values = np.where(time.year == 2000, value, 25.0)[:, None, None] * np.ones((2, 2))
    coords = {"time": time, "lat": [-5.0, 5.0], "lon": [180.0, 190.0]}
    xr.DataArray(values, coords, name="sst", attrs={"units": "degC"}).to_netcdf(path)


class Fit(Job):
    name_format = "fit"
    scale: float = 1

    def reads(self):
        return [Read("sst", (2000, 2000))]

    def run(self, inputs):
        return {"value": str(self.scale * float(inputs.field("sst").mean())).encode()}


class Simulate(Job):
    name_format = "simulate"
    when: str
    offset: float = 0

    def dependencies(self):
        return ["fit"]

    def start(self):
        return self.when

    def resources(self):
        return Resources(gpu=True)

    def seconds(self):
        return 36_000

    def stored_bytes(self):
        return 5 * 10**9

    def run(self, inputs):
        return {"value": str(float(inputs.file("fit", "value")) + self.offset).encode()}


class Publish(ReleaseJob):
    study = "pacemaker"

    def dependencies(self):
        return ["simulate"]

    def run(self, inputs):
        value = float(inputs.file("simulate", "value"))
        variables = {"value": ((), value, {"units": "1", "long_name": "value"})}
        return {"result": xr.Dataset(variables, attrs={"title": "Test", "headline": f"{value:g}"})}


def use(monkeypatch, *jobs):
    monkeypatch.setattr("tradewind.engine.graph.build", lambda *_, **__: Graph(jobs=list(jobs)))
    # The configuration has no section for this study.
    monkeypatch.setattr("tradewind_flows.scheduler.job_node.recorded", lambda *_: {})
