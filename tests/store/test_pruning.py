"""Each rule of `prune`, on a root made by hand."""

import os
import time

import pytest

from tests.store.results import assert_follows, publish
from tradewind.store import artifacts, pruning, releases
from tradewind.store.artifacts import Artifact, Checkpoint, JobRecord
from tradewind.store.manifests import digest
from tradewind.store.root import Root

JOB = "study/run"
USER_FILES = [
    *("artifacts/notes.txt", "orders/2025.json", "extracts/cores/a.nc", "results/paper.draft"),
    "scratch/mine/a.nc",
    "datasets/mine/releases/v1.zarr/.zgroup",
]


def key(name):
    return digest(name)[:32]


def finish(root, name, job=JOB, extends=()):
    """An artifact with a file of its own, one that all share, and a run."""
    origin = JobRecord(
        job=job, job_version=1, key=key(name), settings={}, inputs={}, synthetic=True
    )
    folders = [f"runs/{job}/{key(each)}" for each in (*extends, name)]
    root.replace(f"{folders[-1]}/z500.zarr/z500/0.0", b"maps")
    saved = artifacts.save(root, origin, {"own": name.encode(), "shared": b"same"})
    artifact = Artifact(**saved.model_dump() | {"folders": folders})
    root.replace(f"artifacts/{job}/{key(name)}.json", artifact.to_bytes())
    return artifact


def release(root, value, artifact):
    jobs = {artifact.job: artifact.model_dump(mode="json")}
    return publish(root, value, provenance={"jobs": jobs}).release


def parts(name):
    return {
        f"artifacts/{JOB}/{key(name)}.json",
        f"artifacts/{JOB}/{digest(name.encode())}-own",
        f"runs/{JOB}/{key(name)}",
    }


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * 86_400,) * 2)


def due(root, in_use=None, unfinished=(), keep_days=0):
    found = pruning.find(root, in_use or {JOB: key("current")}, unfinished, keep_days)
    return {item.path for item in found if item.due <= time.time() + 86_400}


@pytest.fixture
def root(tmp_path):
    root = Root(tmp_path)
    release(root, 1.0, finish(root, "cited"))
    releases.channel(root, "enso").withdraw(release(root, 2.0, finish(root, "wrong")), "wrong")
    releases.channel(root, "enso").reopen()
    finish(root, "trial")
    finish(root, "shorter")
    release(root, 3.0, finish(root, "current", extends=["shorter"]))
    finish(root, "not yet released")
    finish(root, "never released", job="other/run")
    root.replace("cache/cmip6/chosen/a.json", b"{}")
    root.replace_all(dict.fromkeys(USER_FILES, b"mine"))
    age(tmp_path, 50)
    return root


SUPERSEDED = parts("wrong") | parts("trial") | parts("shorter") - {f"runs/{JOB}/{key('shorter')}"}


def test_only_superseded_work_that_no_active_release_uses_is_deleted(root, tmp_path, monkeypatch):
    before = root.objects("")
    found = pruning.find(root, {JOB: key("current"), "other/run": key("x")}, (), 7)
    assert {item.path for item in found} == SUPERSEDED
    assert pruning.delete(root, found) == []  # they were replaced just now
    assert root.objects("") == before

    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    pruning.delete(root, found)
    gone = before.keys() - root.objects("").keys()
    assert {path.removesuffix("/z500.zarr/z500/0.0") for path in gone} == SUPERSEDED
    assert sum(before[path].size for path in gone) == sum(item.size for item in found)


def test_the_fixed_addresses_stay(root):
    pruning.delete(root, pruning.find(root, {JOB: key("current")}, (), 0))
    assert not [path for path in due(root) if path.startswith("results/")]
    assert_follows(root, 3.0)


def test_what_an_update_would_use_or_has_to_finish_stays(root):
    assert due(root, {JOB: key("trial")}) == SUPERSEDED - parts("trial")
    assert due(root, {"another/job": key("x")}) == set()
    Checkpoint(root, JOB, key("under way")).save(b"restart")
    assert due(root) == set()


def test_leftovers_are_deleted_after_a_day_without_writes(root, tmp_path):
    number = releases.channel(root, "enso").claim()
    leftovers = {
        f"results/enso/releases/{number}.zarr": "/x/0",
        f"results/enso/releases/{number}.html": "",
        f"datasets/cmip6/A/tos/releases/{key('a')}.zarr": "/tos/0",
        f"extracts/era5/{key('a')}.nc": "",
        f"scratch/{key('a')}": f"/{key('b')}",
        f"results/enso/.{key('a')}.draft": "",
        f"checkpoints/{JOB}/{key('abandoned')}": "",
    }
    root.replace_all({unit + rest: b"x" for unit, rest in leftovers.items()})
    found = pruning.find(root, {}, (), keep_days=0)
    assert len(found) == 6
    assert pruning.delete(root, found) == []
    age(tmp_path, 2)
    assert due(root) == SUPERSEDED | leftovers.keys()
    assert f"extracts/era5/{key('a')}.nc" not in due(root, unfinished=["era5"])
