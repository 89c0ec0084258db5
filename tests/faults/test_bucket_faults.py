"""Races, lost replies and 503s on a real S3 server."""

import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import tradewind
from tests.buckets import bucket
from tests.faults.proxy import proxied
from tests.faults.reader import polling
from tests.store.results import assert_follows, pointer, publish, read_plainly
from tradewind.store import releases
from tradewind.store.root import Root


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    with bucket("minio", tmp_path_factory.mktemp("faults")) as url:
        yield url


@pytest.fixture
def proxy(place):
    with proxied(place) as proxy:
        yield proxy


@pytest.fixture
def root(place, proxy):
    root = Root(f"{place}/{uuid.uuid4().hex}")
    publish(root, 0.0)
    return root


def first_time(fault, hit):
    """The fault, once for each PUT that `hit` selects."""
    tries = Counter()

    def decide(method, path):
        if method == "PUT" and hit(path):
            tries[path] += 1
            return fault if tries[path] == 1 else None
        return None

    return decide, tries


def test_lost_replies_to_the_claim_the_manifest_the_pointer_and_the_zip(root, proxy):
    ends = (".claim", "releases/000002.json", "latest.json", "latest.zarr.zip")
    proxy.fault, tries = first_time("lost reply", lambda path: path.endswith(ends))
    with polling(root):
        release = publish(root, 1.0)
    assert len(tries) == 4
    assert release.release == pointer(root)["release"] == "000002"
    assert len(releases.channel(root, "enso").headlines()) == 2


def test_a_503_at_every_write(root, proxy):
    proxy.fault, tries = first_time("503", lambda _: True)
    with polling(root):
        publish(root, 1.0)
    assert list(tries.values()) == [2] * 20
    assert read_plainly(root).x[0] == 1


@pytest.mark.parametrize("down", ["x/0", "latest.json", "latest.zarr.zip"])
def test_503s_that_outlast_the_retries_fail_the_publish_and_the_next_completes(
    root, proxy, monkeypatch, down
):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    root._fs.clear_instance_cache()
    with polling(root):
        proxy.fault = lambda method, path: method == "PUT" and path.endswith(down) and "503"
        with pytest.raises(OSError, match="Try again"):
            publish(Root(str(root)), 1.0)
        assert read_plainly(root).x[0] == (down == "latest.zarr.zip")
        proxy.fault = lambda *_: None
        publish(root, 1.0)
    assert [h.value for h in releases.channel(root, "enso").headlines()] == [0, 1]


@pytest.mark.parametrize("kind", ["folder", "minio"])
def test_six_publishers_race(place, tmp_path, kind):
    url = str(tmp_path) if kind == "folder" else f"{place}/{uuid.uuid4().hex}"
    root = Root(url)
    with polling(root, pause=0.002), ThreadPoolExecutor(6) as pool:
        made = list(pool.map(lambda value: publish(Root(url), float(value)), range(6)))
    assert pointer(root)["release"] == max(release.release for release in made) == "000006"
    assert sorted(h.value for h in releases.channel(root, "enso").headlines()) == list(range(6))
    assert root.read("results/enso/collection.json").count(b"./stac/") == 6
    assert_follows(root, read_plainly(root).headline_value)
    assert all(f"It is {value}.0" in root.read("results/index.html").decode() for value in range(6))


def test_a_server_that_refuses_quoted_etags_as_ceph_does(root, proxy):
    proxy.refuses_quotes = True
    publish(root, 1.0)
    assert_follows(root, 1.0)


def test_a_quiet_repair_writes_nothing_and_downloads_no_result(root, proxy):
    for study in ("pacemaker", "feedback"):
        publish(root, 0.0, study=study)
    proxy.requests.clear()
    releases.repair_all(root)
    assert {method for method, _ in proxy.requests} == {"GET", "HEAD"}
    assert all(".json" in path or "?" in path for verb, path in proxy.requests if verb == "GET")
    assert len(proxy.requests) == 53


def test_opening_takes_one_request_for_each_object_that_it_needs(root, proxy):
    proxy.requests.clear()
    tradewind.open(str(root), "enso").load()
    asked = sorted(path.rpartition("enso/")[2] for _, path in proxy.requests)
    store = "releases/000001.zarr"
    assert asked == ["latest.json", f"{store}/.zmetadata", f"{store}/x/0", f"{store}/year/0"]
