"""Readers of `latest.zarr.zip` get one whole release or an error, whatever happens to the file."""

import io
import json
import os
import pickle
import subprocess
import sys
import threading
import zipfile
from contextlib import ExitStack
from pathlib import Path

import fsspec
import numpy as np
import pytest
import xarray as xr
from fsspec.implementations.zip import ZipFileSystem

import tradewind
from tests.buckets import BUCKET, bucket, reaching
from tests.faults.reader import polling_zip
from tests.servers import serve
from tests.store.results import assert_follows, origin, publish, read_plainly, result
from tradewind.store import releases
from tradewind.store.root import Root

ZIP = "results/enso/latest.zarr.zip"
USER = """
import sys
import xarray as xr

for url in sys.argv[1:]:
    print(float(xr.open_zarr("zip::" + url).y.sum()))
assert not [name for name in sys.modules if name.startswith("tradewind")]
"""


def publish_field(root, value, cells=1000, **variables):
    """Releases have the same layout, byte for byte, unless `cells` or the variables differ."""
    noise = np.random.default_rng(int(value)).random(cells)
    made = result(value, y=("cell", noise), same=("year", [1, 2]), **variables)
    return releases.publish(root, "enso", made, origin(str(value)), {})


def in_ranges(handler):
    """Answer as a web server that takes `Range` does, with no regard to a file's version."""
    data = Path(handler.translate_path(handler.path)).read_bytes()
    if not (wanted := handler.headers["Range"]):
        return 200, {}, data
    first, last = map(int, wanted.removeprefix("bytes=").split("-"))
    return (206, {}, data[first : last + 1]) if first < len(data) else (416, {}, b"")


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    """For each kind of place, its root and the address of the zip file."""
    folder = tmp_path_factory.mktemp("fixed")
    with ExitStack() as stack:
        roots = {kind: Root(stack.enter_context(bucket(kind, folder))) for kind in ("minio", "gcs")}
        roots |= {kind: Root(folder / kind) for kind in ("folder", "http")}
        server = stack.enter_context(serve(folder / "http"))
        server.routes[f"/{ZIP}"] = in_ranges
        yield {
            kind: (root, f"{server.url}/{ZIP}" if kind == "http" else root.url(ZIP))
            for kind, root in roots.items()
        }


@pytest.fixture(params=["folder", "http", "minio", "gcs"])
def place(request, places):
    root, url = places[request.param]
    root.delete("results")
    return root, url


def test_one_line_reads_it_from_anywhere_without_tradewind(places):
    for root, _ in places.values():
        root.delete("results")
        publish_field(root, 1.0)
    urls = [url for _, url in places.values()]
    printed = subprocess.check_output(
        [sys.executable, "-W", "error::UserWarning", "-c", USER, *urls]
    )
    expected = np.random.default_rng(1).random(1000).sum()
    assert list(map(float, printed.split())) == pytest.approx([expected] * 4)


def test_a_reader_polls_through_50_publishes(places):
    """Two readers of a web server, which cannot tell them that the file was replaced, and one of
    its folder. Withdrawals and changes of size come in between."""
    root, url = places["http"]
    root.delete("results")
    outcomes = poll_through_publishes(root, [url, url, root.url(ZIP)])
    assert all("enso-000050" in seen for seen in outcomes)
    assert len(outcomes[-1]) > 5


def poll_through_publishes(root, urls, count=50):
    study = releases.channel(root, "enso")
    with ExitStack() as stack:
        outcomes = [
            stack.enter_context(polling_zip(root, url=url, linger=0.05 * (i % 2)))
            for i, url in enumerate(urls)
        ]
        for value in range(count):
            number = publish_field(root, float(value), 1000 + value // 3).release
            if value % 10 == 0:
                study.withdraw(number, "wrong")
                study.reopen()
    return outcomes


@pytest.mark.parametrize("event", ["publish", "withdraw"])
def test_a_lazy_reader_and_its_copies_get_their_own_release_or_an_error(place, event):
    """dask's workers unpickle the store, which opens whatever file is there by then."""
    root, url = place
    number = publish_field(root, 1.0, gone=("cell", np.ones(1000))).release
    expected = read_plainly(root).load()
    small_reads = {"default_block_size": 64} if url.startswith("s3") else {"block_size": 64}
    options = {url.partition(":")[0]: small_reads} if "://" in url else None
    lazy = xr.open_dataset(f"zip::{url}", engine="zarr", cache=False, storage_options=options)
    assert pickle.loads(pickle.dumps(lazy)).identical(expected)
    if event == "publish":
        publish_field(root, 2.0)
    else:
        releases.channel(root, "enso").withdraw(number, "wrong")
    for name in ("y", "gone"):
        assert whole_or_error(lambda name=name: lazy[name], expected[name]) or "://" in url
        assert not whole_or_error(lambda name=name: pickle.loads(pickle.dumps(lazy))[name])


def whole_or_error(read, *releases):
    """Return False for an error, and True for one of these releases."""
    try:
        found = read().compute()
    except Exception:
        return False
    assert any(found.identical(release) for release in releases)
    return True


class Replaced(io.BytesIO):
    """A remote file, whose size is known from before, and which is replaced at its nth read."""

    def __init__(self, old, new, nth):
        super().__init__(old)
        self.old, self.new, self.reads_left = old, new, nth

    def read(self, size=-1):
        start, end = self.tell(), len(self.old) if size < 0 else self.tell() + size
        self.reads_left -= 1
        data = (self.old if self.reads_left >= 0 else self.new)[start : min(end, len(self.old))]
        self.seek(start + len(data))
        return data


def open_file(file):
    return xr.open_zarr(ZipFileSystem(file).get_mapper(), chunks=None)


@pytest.mark.parametrize("cells", [999, 1000, 1001])
def test_the_file_is_replaced_before_each_read(tmp_path, cells):
    root, files, whole = Root(tmp_path), [], []
    for value, size in [(1.0, 1000), (2.0, cells)]:
        publish_field(root, value, size)
        files.append(root.read(ZIP))
        whole.append(read_plainly(root).load())
    open_file(counted := Replaced(*files, 0x100000)).load()
    ends = [
        whole_or_error(lambda nth=nth: open_file(Replaced(*files, nth)), *whole)
        for nth in range(0x100000 - counted.reads_left + 1)
    ]
    assert ends[-1]
    assert not all(ends)


@pytest.mark.filterwarnings("ignore:Failed to open Zarr store with consolidated")
def test_a_part_of_the_directory_does_not_open_and_a_changed_chunk_does_not_load(tmp_path):
    publish_field(root := Root(tmp_path), 1.0)
    data, expected = root.read(ZIP), read_plainly(root).load()
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    for count in range(len(members)):
        with zipfile.ZipFile(part := io.BytesIO(data), "a") as archive:
            del archive.filelist[count:]
            archive.comment = b""
        assert not whole_or_error(lambda part=part: open_file(part))
    for member in (member for member in members if member.filename[-1].isdigit()):
        changed = bytearray(data)
        changed[member.header_offset + 30 + len(member.filename) + member.file_size // 2] ^= 1
        assert not whole_or_error(lambda changed=changed: open_file(io.BytesIO(changed)), expected)


@pytest.mark.parametrize("event", ["publish", "withdraw"])
def test_a_slow_writer_does_not_leave_an_older_or_withdrawn_release(place, monkeypatch, event):
    """It stalls before it writes the files of release 2, which is then replaced or withdrawn."""
    root, _ = place
    publish(root, 1.0)
    other, swap, once, served = Root(str(root)), root._swap, threading.Lock(), []

    def stalled(path, *arguments):
        with once:
            if "/latest." in path and not path.endswith(".json") and not served:
                if event == "publish":
                    publish(other, 3.0)
                else:
                    releases.channel(other, "enso").withdraw("000002", "wrong")
                served.append(other.read(ZIP))
        written = swap(path, *arguments)
        served.extend([other.read(ZIP)] * bool(served))
        return written

    monkeypatch.setattr(root, "_swap", stalled)
    publish(root, 2.0)
    assert_follows(other, 3.0 if event == "publish" else 1.0)
    assert len(set(served)) == 1  # the zip file never went back, even for a moment


def test_anyone_reads_a_public_bucket_without_credentials(places, monkeypatch):
    """The policy is that of infra/aws: only `results/` can be read and listed."""
    root = Root(f"s3://{BUCKET}")
    first, _ = publish(root, 1.0), publish(root, 2.0)
    allow, arn = {"Effect": "Allow", "Principal": "*"}, f"arn:aws:s3:::{BUCKET}"
    within = {"StringLike": {"s3:prefix": "results/*"}}
    statements = [
        allow | {"Action": "s3:GetObject", "Resource": f"{arn}/results/*"},
        allow | {"Action": "s3:ListBucket", "Resource": arn, "Condition": within},
    ]
    policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
    fsspec.filesystem("s3").call_s3("put_bucket_policy", Bucket=BUCKET, Policy=policy)

    url, anonymous = str(root), {"anon": True}
    with reaching(url, {"AWS_SECRET_ACCESS_KEY": "of another cloud"}):
        assert tradewind.open(url, "enso", first.created, storage_options=anonymous).x[0] == 1
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
        monkeypatch.setenv(name, os.devnull)
    with reaching(url, {}):
        assert tradewind.open(url, "enso").x[0] == 2
        assert tradewind.open(url, "enso", as_of=first.created).x[0] == 1
        with pytest.raises(tradewind.TradewindError, match="has no feedback release"):
            tradewind.open(url, "feedback")
        assert xr.open_zarr(f"zip::{url}/{ZIP}", storage_options={"s3": anonymous}).x[0] == 2
        public = f"{os.environ['AWS_ENDPOINT_URL']}/{BUCKET}"
        assert xr.open_zarr(f"zip::{public}/{ZIP}").x[0] == 2
