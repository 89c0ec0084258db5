"""A user who polls a study with plain xarray while faults happen."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import xarray as xr

from tests.store.results import pointer


@contextmanager
def polling_zip(root, study="enso", pause=0.02, url=None, linger=0.0):
    """Yield a count of the outcomes at the fixed address: a release's id, or an error's name.

    The reader waits `linger` seconds between opening and loading. On leaving: each read that
    raised no error equals the release that it claims to be.
    """
    url, reads, outcomes = url or root.url(f"results/{study}/latest.zarr.zip"), {}, Counter()

    def poll():
        try:
            result = xr.open_zarr(f"zip::{url}", chunks=None)
            time.sleep(linger)
            result.load()
        except Exception as error:
            outcomes[type(error).__name__] += 1
        else:
            outcomes[result.id] += 1
            assert result.identical(reads.setdefault(result.id, result))

    with _repeating(poll, pause):
        yield outcomes
    for name, result in reads.items():
        assert root.read(f"results/{study}/releases/{name[-6:]}.json")
        stored = root.url(f"results/{study}/releases/{name[-6:]}.zarr")
        assert result.identical(xr.open_zarr(stored, chunks=None, zarr_format=2))


@contextmanager
def _repeating(poll, pause):
    """Call `poll` in a thread, and once more at the end. It rests at least as long as it works."""
    stop = threading.Event()

    def repeat():
        last, took = False, 0
        while not last:
            last, start = stop.wait(max(pause, took)), time.thread_time()
            poll()
            took = time.thread_time() - start

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        reader.result()


@contextmanager
def polling(root, study="enso", pause=0.02):
    """Yield the releases seen. On leaving: the pointer never moved back, and each read was whole.

    A read is whole if it equals the same release as it is when everything has ended. A second
    reader polls the fixed address, and ends on the same release.
    """
    seen, reads = [], []

    def read(latest):
        url = root.url(f"results/{study}/{latest['zarr']}")
        names = latest.get("companions", {}).values()
        files = [root.read(f"results/{study}/{name}") for name in names]
        assert None not in files
        return xr.open_zarr(url, chunks=None, zarr_format=2).load(), files

    def poll():
        latest = None
        with suppress(*[] if seen else [FileNotFoundError]):
            latest = pointer(root, study)
        if latest and [latest["release"]] != seen[-1:]:
            seen.append(latest["release"])
            reads.append((latest, *read(latest)))

    with _repeating(poll, pause), polling_zip(root, study, 5 * pause) as outcomes:
        yield seen
    assert seen
    assert f"{study}-{seen[-1]}" in outcomes
    assert seen == sorted(seen)
    for latest, result, files in reads:
        assert result.headline == latest["headline"]
        final, final_files = read(latest)
        assert result.identical(final)
        assert files == final_files
