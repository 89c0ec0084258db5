"""165 years of `tos` in a Pangeo-shaped store, over HTTP at 50 ms a request, to the Pacific grid.

Both sides open the store, work out their weights and write Zarr, in a process that has done its
imports. The ingest also checks and hashes every month, and commits a release.
"""

import multiprocessing
import subprocess
import tempfile
import time
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from benchmarks import ocean_case, peers
from benchmarks.timing import Row, side_by_side
from tradewind.sources import Ingest, Pipelines, Source
from tradewind.store import datasets
from tradewind.store.root import Root
from tradewind_recipes import update

_LATENCY, _CHUNK_MONTHS, _YEARS = 0.05, 215, 165


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # which would add 40 ms to small replies

    def send_head(self) -> Any:
        with Path(self.directory, "requests.log").open("a") as log:
            print(self.command, self.path, file=log)
        time.sleep(_LATENCY)
        return super().send_head()

    def copyfile(self, source: Any, outputfile: Any) -> None:
        self.connection.sendfile(source)  # so that the server takes little of either side's CPU

    def log_message(self, *_: Any) -> None:
        pass


def _write_store(path: Path) -> None:
    ocean = ocean_case.sst(1850, _YEARS).to_dataset().assign_attrs(synthetic="true")
    edges = np.append(ocean.time.values, np.datetime64(f"{1850 + _YEARS}-01-01"))
    bounds = np.c_[edges[:-1], edges[1:]]
    ocean = ocean.assign_coords(time=edges[:-1] + np.diff(edges) / 2)
    ocean = ocean.assign_coords(time_bnds=(("time", "bnds"), bounds))
    ocean.time.attrs["bounds"] = "time_bnds"
    encoding: dict[str, Any] = {name: {"chunks": ocean[name].shape} for name in ocean.coords}
    encoding["tos"] = {"chunks": (_CHUNK_MONTHS, *ocean.tos.shape[1:]), "_FillValue": 1e20}
    encoding["time"] |= {"units": "hours since 1850-01-01"}
    ocean.to_zarr(path, zarr_format=2, consolidated=True, encoding=encoding)


def run() -> list[Row]:
    baseline = "xarray, dask's threads and xESMF bilinear, writing Zarr"
    with tempfile.TemporaryDirectory() as place:
        folder, numbers = Path(place), count()
        log = folder / "requests.log"
        _write_store(folder / "tos.zarr")
        web = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=place))
        server = multiprocessing.get_context("fork").Process(target=web.serve_forever, daemon=True)
        server.start()
        url = f"http://127.0.0.1:{web.server_port}/tos.zarr"
        ingest = Ingest(name="tos", source=Source(recipe="cmip6", files=(url,), grid="pacific"))
        command = [peers.program("python"), Path(__file__).with_name("xesmf_cloud.py"), url]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

        def ours() -> None:
            ocean_case.forget_weights()
            log.write_text("")
            root = Root(f"{place}/{next(numbers)}")
            update.ingest(update.survey(ingest, root), root, Pipelines())
            if repeated := [r for r, n in Counter(log.read_text().splitlines()).items() if n > 1]:
                raise AssertionError(f"requested more than once: {repeated}")

        def theirs() -> None:
            assert peer.stdin and peer.stdout
            print(f"{place}/{next(numbers)}.zarr", file=peer.stdin, flush=True)
            float(peer.stdout.readline())

        try:
            with subprocess.Popen(command, **pipes) as peer:
                row = side_by_side("cloud-ingest", ours, baseline, theirs)
        finally:
            server.terminate()
            web.server_close()
        # The two weigh the noise differently, so their means over time are compared.
        root = Root(f"{place}/0")
        stored = datasets.channel(root, "tos").latest()
        assert stored
        found = datasets.load(root, stored).mean("time").values
        error = np.nanmax(abs(found - xr.load_dataset(folder / "1.zarr").tos.mean("time").values))
    if not error < 0.05:
        raise AssertionError(f"the two differ by {error:.2g} K")
    return [row]
