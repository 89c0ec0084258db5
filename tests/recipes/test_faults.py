"""Faults of servers and of files stop a source, say why, and leave the last good dataset."""

import gzip
import threading
import traceback
from email.utils import formatdate
from time import time

import numpy as np
import pytest

from tests.providers.observation_files import netcdf
from tests.recipes.bench import first_cell, sst
from tradewind.errors import TradewindError
from tradewind.sources import File, Pipelines
from tradewind_recipes import retries, transfer, update

LONGER = netcdf(sst([1, 2, 3, 4]))
FAULTS = {
    "cut connection": ((200, {"Content-Length": len(LONGER)}, LONGER[:99]), "was truncated"),
    "truncated netcdf4": ((200, {}, LONGER[:-200]), "truncated or damaged"),
    "truncated classic": ((200, {}, netcdf(sst([1, 2, 3, 4]), classic=True)[:-8]), "truncated"),
    "error page": ((200, {}, b"<!DOCTYPE html><p>Down for maintenance"), "an error page"),
    "empty reply": ((200, {}, b""), "is not NetCDF"),
    "gone": ((404, {}, b""), "HTTP 404"),
    "forbidden": ((403, {}, b""), r"HTTP 403\). Check the login"),
    "server error": ((503, {}, b""), "HTTP 503"),
    "lost its end": ((200, {}, netcdf(sst([1, 2]))), "shrank: it no longer holds 2000-03"),
    "lost its start": ((200, {}, netcdf(sst([2, 3, 4], "2000-02"))), "no longer holds 2000-01"),
    "missing step": ((200, {}, netcdf(sst(range(5)).isel(time=[0, 1, 2, 4]))), "lacks 2000-04"),
    "empty step": ((200, {}, netcdf(sst([1, 2, 3, np.nan]))), "2000-04-01 holds no data"),
    "out of range": ((200, {}, netcdf(sst([1, 2, 3, 90]))), "outside the physical range"),
    "anomalies as SST": ((200, {}, netcdf(sst([1, 2, 3, -9]))), "range of COBE-SST2"),
}


def test_each_fault_stops_the_source_and_the_last_good_dataset_stays(bench, subtests):
    url = bench.put("a.nc", sst([1, 2, 3]))
    good = bench.ingest("cobe-sst2", url=url)
    stored = sorted(bench.path.rglob("*"))
    for fault, (reply, message) in FAULTS.items():
        with subtests.test(fault):
            bench.server.routes["/a.nc"] = lambda _, reply=reply: reply
            with pytest.raises(TradewindError, match=message):
                bench.ingest("cobe-sst2", url=url)
            assert sorted(bench.path.rglob("*")) == stored
    assert bench.latest("cobe-sst2") == good
    assert first_cell(bench.load(good)) == [1, 2, 3]


@pytest.mark.parametrize("content", [gzip.compress(LONGER)[:-20], b"<html>Sorry</html>"])
def test_a_damaged_gzip_is_refused(bench, content):
    with pytest.raises(TradewindError, match=r"a\.nc\.gz: cannot be read"):
        bench.ingest(files=bench.put("a.nc.gz", content))


def test_a_silent_server_times_out_after_bounded_retries(bench, monkeypatch, waits):
    url = bench.put("a.nc", sst([1, 2]))
    good, released = bench.ingest(files=url), threading.Event()
    bench.put("a.nc", sst([1, 2, 3]))
    found = bench.survey(files=url)
    bench.server.routes["/a.nc"] = lambda _: released.wait() and (204, {}, b"")
    bench.server.handle_error = lambda *_: None  # its late replies meet closed connections
    monkeypatch.setattr(transfer, "SILENCE", 0.05)
    try:
        with pytest.raises(TradewindError, match=r"a\.nc could not be fetched \(timed out\)"):
            update.ingest(found, bench.root, Pipelines())
    finally:
        released.set()
    assert len(waits) == retries.ATTEMPTS - 1
    assert bench.latest() == good


def refuse_downloads(bench, path, times, headers):
    replies = [(429, headers, b"")] * times
    bench.server.routes[path] = lambda h: replies.pop() if replies and h.command == "GET" else None


def test_a_429_is_retried_after_as_long_as_it_asks(bench, waits):
    refuse_downloads(bench, "/a.nc", 2, {"Retry-After": 17})
    assert first_cell(bench.load(bench.ingest(files=bench.put("a.nc", sst([1, 2]))))) == [1, 2]
    assert waits == [17, 17]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("5", [5, 5, 5]),
        (formatdate(time() - 60, usegmt=True), [0, 0, 0]),
        ("soon", [0.5, 2, 8]),
        ("86400", []),
    ],
    ids=["seconds", "date", "nonsense", "a day"],
)
def test_retries_of_a_persistent_429_are_limited(bench, waits, tmp_path, asked, expected):
    refuse_downloads(bench, "/a.nc", 99, {"Retry-After": asked})
    with pytest.raises(TradewindError, match="HTTP 429"):
        transfer.download(File(url=f"{bench.server.url}/a.nc"), tmp_path / "a.nc")
    assert waits == expected


def test_reads_of_a_served_zarr_store_are_retried(bench):
    sst([1, 2]).to_zarr(bench.folder / "a.zarr", zarr_format=2)
    url, chunk = f"{bench.server.url}/a.zarr", "/a.zarr/sst/0.0.0"
    refuse_downloads(bench, chunk, 2, {"Retry-After": 0})
    assert first_cell(bench.load(bench.ingest(files=url))) == [1, 2]
    refuse_downloads(bench, chunk, 99, {"Retry-After": 0})
    with pytest.raises(TradewindError, match="HTTP 429"):
        bench.ingest(files=url)


@pytest.mark.parametrize("name", ["noaaglobaltemp", "ncep-z500", "ersstv5"])
def test_an_error_page_in_place_of_a_listing_is_refused(bench, name):
    bench.server.routes["/d/"] = lambda _: (200, {}, b'<a href="help.html">Sorry</a>')
    with pytest.raises(TradewindError, match="lists no file named like"):
        bench.survey(name, url=f"{bench.server.url}/d/")


def test_a_failing_server_is_not_taken_for_the_end_of_jra3q(bench):
    _, settings = bench.publish("jra-3q", (2024, 2024))
    (last,) = bench.folder.glob("jra-3q/202402/*")
    bench.server.routes[f"/{last.relative_to(bench.folder)}"] = lambda _: (503, {}, b"")
    with pytest.raises(TradewindError, match="HTTP 503"):
        bench.survey("jra-3q", **settings)


def test_secrets_in_an_address_reach_no_message_log_or_manifest(bench, caplog):
    url = bench.put("a.nc", sst([1, 2])).replace("//", "//me:hidden@") + "?token=hidden"
    assert bench.ingest(files=url).files[0].url == f"{bench.server.url}/a.nc"
    assert not any(b"hidden" in p.read_bytes() for p in bench.path.rglob("*") if p.is_file())
    for reply in ((404, {}, b""), (500, {}, b""), (200, {}, b"<html>")):
        bench.server.routes["/a.nc"] = lambda h, r=reply: r if h.command == "GET" else None
        bench.put("a.nc", sst([1, 2, reply[0]]))
        with pytest.raises(TradewindError, match=r"a\.nc") as caught:
            bench.ingest(files=url)
        assert "hidden" not in "".join(traceback.format_exception(caught.value)) + caplog.text
