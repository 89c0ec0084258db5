"""A small synthetic feedback study, with its datasets written straight into a store."""

import numpy as np
import xarray as xr

from tests.fields import months
from tradewind.climate.calendars import month_starts
from tradewind.climate.grids import GLOBAL
from tradewind.cmip6 import Inventory, Run
from tradewind.engine.execution import Results
from tradewind.engine.job import ReleaseJob
from tradewind.engine.spec import Available
from tradewind.feedback.jobs.graph import build_jobs
from tradewind.store import datasets, zarrs
from tradewind.store.opening import open_release

SHARE = GLOBAL.areas / GLOBAL.areas.sum()


def record(values, first, frequency="yr", name="tas", units="degC"):
    """Return a canonical field: a series, or maps on the global grid."""
    values = np.asarray(values, "float32")
    yearly = month_starts(12 * (first + np.arange(len(values))))
    time = yearly if frequency == "yr" else months(f"{first}-01", len(values))
    coords = {"time": time} | (GLOBAL.coords if values.ndim == 3 else {})
    attrs = {"units": units, "frequency": frequency, "synthetic": "true"}
    return xr.DataArray(values, coords, tuple(coords), name, attrs)


def flux(values, first):
    return record(values, first, name="flux", units="W m-2")


def slopes(response, temperature, length=30):
    """Return each window's slope by a direct fit, independently of the library."""
    spans = (slice(end - length, end) for end in range(length, len(response) + 1))
    return np.array([np.polyfit(temperature[span], response[span], 1)[0] for span in spans])


class Study:
    def __init__(self, root):
        self.root, self.runs = root, {}

    def put(self, name, field):
        channel = datasets.channel(self.root, name)
        number = channel.claim()
        path = f"releases/{number}.zarr"
        channel.root.put_all(f"{channel.folder}/{path}", zarrs.encode(field.to_dataset()))
        manifest = datasets.DatasetManifest(
            synthetic=True, release=number, zarr=path, name=name, variable=field.name,
            frequency=field.frequency, first=str(field.time.values[0]),
            last=str(field.time.values[-1]), last_month_complete=True,
            layout=datasets.layout(field), recipe="files", reading="", declaration="", licence="",
            commercial_use=True, citation="", corrections=[], revised=[], files=[],
            months=datasets.hash_months(datasets.hash_steps(field)),
        )  # fmt: skip
        channel.commit(manifest)

    def put_run(self, model, experiment, member, version="p1f1", **fields):
        for variable, field in fields.items():
            self.runs[run := Run(model, experiment, f"r{member}i1{version}", variable)] = ()
            self.put(f"cmip6/{run.path}", field)

    def update(self, settings, stopped=None):
        """Run the unfinished jobs, and return their names."""
        results, done = Results(self.root), set()

        def add(ingest):
            return ingest.name.removesuffix(f"-{ingest.source.grid}")

        def find(request):
            def covers(run):
                last = int(datasets.channel(self.root, f"cmip6/{run.path}").latest().last[:4])
                return request.experiments[run.experiment][1] <= last

            return Inventory({r: () for r in self.runs if request.includes(r) and covers(r)})

        for job in build_jobs(settings, Available((), find, add)):
            if job.name in (stopped or {}):
                continue
            job = job.without(stopped or {})
            for name in {read.dataset for read in job.reads()} - results.datasets.keys():
                results.datasets[name] = datasets.channel(self.root, name).latest()
            origin = results.origin(job)
            if not (result := results.finished(job, origin)):
                result = results.execute(job, origin, "cpu", lambda *_: None)
                done.add(job.name.removeprefix("feedback/"))
            if not isinstance(job, ReleaseJob):
                results.artifacts[job.name] = result
        return done

    def release(self):
        return open_release(str(self.root), "feedback").load()
