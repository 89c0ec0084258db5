import json
import shutil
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
from tradewind import TradewindError
from tradewind.store import artifacts, releases, zarrs
from tradewind.store.artifacts import Derived
from tradewind.store.root import Root


@pytest.fixture(scope="module", params=["folder", "s3", "gcs"])
def place(request, tmp_path_factory):
    with bucket(request.param, tmp_path_factory.mktemp("store")) as url:
        yield url


@pytest.fixture
def root(place):
    return Root(f"{place}/{uuid.uuid4().hex}")


def origin(key="k", synthetic=False):
    return Derived(job="a/b", job_version=1, key=key, settings={}, inputs={}, synthetic=synthetic)


def publish(root, value, synthetic=False):
    attrs = {"title": "Test", "headline": f"It is {value}"}
    result = xr.Dataset({"x": ("year", [value, np.nan])}, {"year": [2000, 2001]}, attrs)
    return releases.publish(root, "enso", result, origin(str(value), synthetic), {})


def read_plainly(root):
    with fsspec.open(root.url("results/enso/latest.json")) as file:
        return xr.open_zarr(root.url("results/enso/" + json.load(file)["zarr"]))


def test_objects_are_created_once_and_come_back_byte_for_byte(root):
    root.check()
    assert root.create("a/b", b"\r\n\n\x00\xff\r")
    assert not root.create("a/b", b"other")
    assert root.read("a/b") == b"\r\n\n\x00\xff\r"
    assert (root.list("a"), root.list("absent"), root.read("absent")) == (["b"], [], None)


def test_the_first_artifact_of_a_key_stands(root):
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


def test_racing_writers_get_different_numbers(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        claims = list(
            pool.map(lambda _: releases.channel(Root(tmp_path), "enso").claim(), range(40))
        )
    assert sorted(map(int, claims)) == list(range(1, 41))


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
