"""`python -m benchmarks.feedback_members [MEMBERS]`: the peak memory of the job over HadCRUT5.

One synthetic member of HadCRUT5's size, 1979-2025, is stored and then read under every name.
"""

import resource
import sys
import tempfile
import time

import numpy as np
import xarray as xr

from tradewind.climate.grids import GLOBAL
from tradewind.engine.execution import Results
from tradewind.feedback.jobs.estimates import ProductMembers
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.settings import Method
from tradewind.feedback.training import untrained
from tradewind.sources import Ingest, Pipelines, Source
from tradewind.store import artifacts
from tradewind.store.datasets import DatasetManifest
from tradewind.store.root import Root
from tradewind_recipes import update


def _member(root: Root, path: str) -> DatasetManifest:
    coords = {
        "time": np.arange("1979-01", "2026-01", dtype="datetime64[M]").astype("datetime64[s]"),
        "lat": np.arange(-87.5, 90, 5),
        "lon": np.arange(2.5, 360, 5),
    }
    values = np.random.default_rng(0).normal(size=[axis.size for axis in coords.values()])
    values[:, :4, :20] = np.nan
    field = xr.DataArray(values, coords, name="tas", attrs={"units": "K"})
    field.to_dataset().assign_attrs(synthetic="true").to_netcdf(path)
    found = update.survey(Ingest(name="member", source=Source(files=(path,))), root)
    return update.ingest(found, root, Pipelines())


def _networks(root: Root) -> artifacts.Artifact:
    ensemble = untrained(NetworkSettings(), GLOBAL.shape)
    origin = artifacts.JobRecord(
        job="networks", job_version=1, key="untrained", settings={}, inputs={}, synthetic=True
    )
    return artifacts.save(root, origin, {"weights": ensemble.to_bytes()})


def main(count: int) -> None:
    names = tuple(f"member/{number}" for number in range(count))
    method = Method(reference=(1980, 1999), window=30, sst=None)
    job = ProductMembers(networks="networks", members=names, fill=names[0], method=method)
    with tempfile.TemporaryDirectory() as folder:
        root = Root(f"{folder}/root")
        stored = dict.fromkeys(names, _member(root, f"{folder}/member.nc"))
        results = Results(root, stored, {"networks": _networks(root)})
        start = time.process_time()
        results.execute(job, results.origin(job), "cpu", lambda *_: None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{count} members, 5 seeds: {time.process_time() - start:.0f} core-s, peak {peak:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
