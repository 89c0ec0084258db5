"""Atomic writes, artifacts and publishing, on a folder and on each kind of bucket."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import fsspec
import numpy as np
import pytest
import xarray as xr

import tradewind
from tests.buckets import bucket
from tests.fields import make_field
from tests.store.results import assert_follows, origin, pointer, publish, read_plainly
from tradewind import TradewindError
from tradewind.store import artifacts, releases, zarrs
from tradewind.store.root import Root


@pytest.fixture(scope="module", params=["folder", "s3", "gcs", "minio"])
def place(request, tmp_path_factory):
    with bucket(request.param, tmp_path_factory.mktemp("store")) as url:
        yield url


@pytest.fixture
def root(place):
    return Root(f"{place}/{uuid.uuid4().hex}")


def test_objects_are_created_once_and_come_back_byte_for_byte(root):
    root.check()
    assert root.create("a/b", b"\r\n\n\x00\xff\r")
    assert not root.create("a/b", b"other")
    assert root.read("a/b") == b"\r\n\n\x00\xff\r"
    assert (root.list("a"), root.list("absent"), root.read("absent")) == (["b"], [], None)


def test_removing_an_object_twice_is_harmless(root):
    root.put("a/b", b"x")
    for _ in range(2):
        root.remove("a/b")
    assert root.read("a/b") is None


def test_the_first_artifact_of_a_key_is_kept(root):
    first = artifacts.save(root, origin(), {"d": xr.Dataset({"x": 1.5}), "w": b"one"})
    assert (
        artifacts.save(root, origin(), {"w": b"two"}) == first == artifacts.find(root, "a/b", "k")
    )
    assert artifacts.load_bytes(root, first, "w") == b"one"
    assert artifacts.load_dataset(root, first, "d").x == 1.5
    assert artifacts.find(root, "a/b", "other") is None


def test_equal_outputs_have_equal_content_whatever_their_key(root):
    saved = [artifacts.save(root, origin(key), {"d": xr.Dataset({"x": 1.5})}) for key in "ab"]
    assert saved[0].content() == saved[1].content()


def test_a_damaged_artifact_is_not_read(root):
    artifact = artifacts.save(root, origin(), {"w": b"one"})
    root.replace(f"artifacts/a/b/{artifact.files['w']}-w", b"0ne")
    with pytest.raises(TradewindError, match="a/b is damaged"):
        artifacts.load_bytes(root, artifact, "w")


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_releases_are_read_plainly_and_old_ones_stay(root):
    first = publish(root, 1.0)
    publish(root, 2.0, synthetic=True)
    latest = read_plainly(root)
    assert latest.x[0] == 2
    assert "SYNTHETIC" in latest.title
    assert "SYNTHETIC" in latest.headline
    assert tradewind.open(str(root), "enso").x[0] == 2
    assert tradewind.open(str(root), "enso", as_of=first.created).x[0] == 1
    assert tradewind.open(str(root), "enso", as_of=str(datetime.now(UTC).date())).x[0] == 2
    with pytest.raises(TradewindError, match="no enso release as of 2020-01-01"):
        tradewind.open(str(root), "enso", as_of="2020-01-01")


def test_a_failed_write_publishes_nothing_and_its_number_is_not_reused(root, monkeypatch):
    publish(root, 1.0)
    encode = zarrs.encode
    with monkeypatch.context() as patch:
        patch.setattr(zarrs, "encode", lambda dataset: encode(dataset * np.nan))
        with pytest.raises(TradewindError, match="did not read back"):
            publish(root, 2.0)
    assert read_plainly(root).x[0] == 1
    assert publish(root, 3.0).release == "000003"


def test_a_lost_pointer_is_repaired(root):
    publish(root, 1.0)
    root.delete("results/enso/latest.json")
    releases.channel(root, "enso").repair()
    assert read_plainly(root).x[0] == 1


@pytest.mark.parametrize("first", [True, False])
def test_a_slow_writer_cannot_move_the_pointer_back(root, monkeypatch, first):
    """It stalls just before it writes, while another publishes a later release."""
    if not first:
        publish(root, 0.0)
    swap, seen = root._swap, []

    def stalled(path, *arguments):
        if not seen:
            seen.append(publish(Root(str(root)), 2.0).release)
        written = swap(path, *arguments)
        seen.append(pointer(root)["release"])
        return written

    monkeypatch.setattr(root, "_swap", stalled)
    slow = publish(root, 1.0)
    assert len(seen) > 1
    assert set(seen) == {f"{int(slow.release) + 1:06d}"}


def test_withdrawing_moves_the_pointer_back_and_keeps_the_data(root):
    publish(root, 1.0)
    wrong = publish(root, 2.0)
    releases.channel(root, "enso").withdraw(wrong.release, "a wrong mask")
    assert read_plainly(root).x[0] == 1
    assert pointer(root)["withdrawn"] == ["000002"]
    assert_follows(root, 1.0)
    with pytest.warns(UserWarning, match="000002 of enso was withdrawn on .*: a wrong mask"):
        cited = tradewind.open(str(root), "enso", as_of=wrong.created)
    assert (cited.x[0], cited.withdrawn) == (2, "a wrong mask")


def test_a_bucket_serves_media_types_and_no_stale_copies(root):
    if "://" not in str(root):
        return
    publish(root, 1.0)
    fs, results = fsspec.url_to_fs(root.url("results"), use_listings_cache=False)
    # As Tradewind 0.1.0 left a root: no fixed addresses, and no headers.
    for name in ("latest.zarr.zip", "latest.csv", "latest.html", "checksums.json"):
        root.remove(f"results/enso/{name}")
    for name in ("latest.json", "releases/000001.html"):
        fs.pipe_file(f"{results}/enso/{name}", root.read(f"results/enso/{name}"))
    releases.repair_all(root)
    for path, media in {
        "index.html": "text/html; charset=utf-8",
        "catalog.json": "application/json",
        "enso/latest.json": "application/json",
        "enso/latest.csv": "text/csv; charset=utf-8",
        "enso/latest.html": "text/html; charset=utf-8",
        "enso/latest.zarr.zip": "application/zip",
        "enso/releases/000001.json": "application/json",
        "enso/releases/000001.html": "text/html; charset=utf-8",
    }.items():
        bucket_name, _, key = f"{results}/{path}".partition("/")
        if "s3" in fs.protocol:
            found = fs.call_s3("head_object", Bucket=bucket_name, Key=key)
        else:
            found = fs.info(f"{bucket_name}/{key}")
        headers = {name.lower(): value for name, value in found.items()}
        assert headers["contenttype"] == media
        assert headers.get("cachecontrol") == (None if "releases/" in path else "no-cache")


def test_objects_are_listed_with_their_size_and_time(root):
    root.replace_all({"a/b/c": b"12", "a/d": b"", "ab": b"1"})
    found = root.objects("a")
    assert {path: stored.size for path, stored in found.items()} == {"a/b/c": 2, "a/d": 0}
    assert found["a/d"].written == pytest.approx(time.time(), abs=600)
    assert root.objects("absent") == {}


def test_racing_writers_get_different_numbers(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        claims = list(
            pool.map(lambda _: releases.channel(Root(tmp_path), "enso").claim(), range(40))
        )
    assert sorted(map(int, claims)) == list(range(1, 41))


def test_google_buckets_get_the_tested_client_outside_the_tests_too():
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GCSFS_EXPERIMENTAL")}
    code = "import tradewind, gcsfs; assert gcsfs.GCSFileSystem is gcsfs.core.GCSFileSystem"
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_a_copied_root_works(tmp_path):
    publish(Root(tmp_path / "a"), 1.0)
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert tradewind.open(tmp_path / "b", "enso").x[0] == 1


def test_a_newer_format_is_refused(tmp_path):
    root = Root(tmp_path)
    root.replace("results/enso/releases/000001.json", b'{"format": 99}')
    with pytest.raises(TradewindError, match="newer Tradewind"):
        tradewind.open(tmp_path, "enso")


def test_a_missing_bucket_is_named(place):
    if "://" in place:
        with pytest.raises(TradewindError, match=r"absent/root cannot be used"):
            Root(place.partition("//")[0] + "//absent/root").check()


def test_maps_of_a_non_commercial_product_are_not_published(tmp_path):
    result = make_field(20, [0], [0]).to_dataset().assign_attrs(title="Copy", headline="")
    provenance = {"datasets": {"hadisst": {"commercial_use": False}}}
    with pytest.raises(TradewindError, match="hadisst may not be passed on"):
        releases.publish(Root(tmp_path), "enso", result, origin(), provenance)
    assert not list(tmp_path.iterdir())
