"""A user who polls a study with plain xarray while faults happen."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import xarray as xr

from tests.store.results import pointer


@contextmanager
def polling(root, study="enso", pause=0.02):
    """Yield the releases seen. On leaving: the pointer never moved back, and each read was whole.

    A read is whole if it equals the same release as it is when everything has ended.
    """
    seen, reads, stop = [], [], threading.Event()

    def read(latest):
        url = root.url(f"results/{study}/{latest['zarr']}")
        names = latest.get("companions", {}).values()
        files = [root.read(f"results/{study}/{name}") for name in names]
        assert None not in files
        return xr.open_zarr(url, chunks=None, zarr_format=2).load(), files

    def poll():
        while True:
            last, latest = stop.wait(pause), None
            with suppress(*[] if seen else [FileNotFoundError]):
                latest = pointer(root, study)
            if latest and [latest["release"]] != seen[-1:]:
                seen.append(latest["release"])
                reads.append((latest, *read(latest)))
            if last:
                return

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(poll)
        try:
            yield seen
        finally:
            stop.set()
        reader.result()
    assert seen
    assert seen == sorted(seen)
    for latest, result, files in reads:
        assert result.headline == latest["headline"]
        final, final_files = read(latest)
        assert result.identical(final)
        assert files == final_files
