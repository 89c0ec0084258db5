"""Whole updates of a root that Tradewind 0.1.0 wrote: upgraded, raced, damaged and pruned.

The archive holds that root, with two pacemaker releases and three copies of its SST, and the
configuration and the synthetic files that they were made from.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.commands import named, update
from tests.faults.reader import polling
from tests.store.results import pointer, read_plainly
from tests.store.test_pruning import age
from tradewind.config import load
from tradewind.store import artifacts, datasets, releases
from tradewind.store.root import Root
from tradewind_flows.cli import main
from tradewind_flows.scheduler.scheduler import Scheduler

TESTS = Path(__file__).parents[1]


class Project:
    def __init__(self, folder):
        self.folder, self.config = folder, folder / "tradewind.yaml"
        self.root = Root(folder / "root")
        self.study = releases.channel(self.root, "pacemaker")

    def edit(self, old, new):
        self.config.write_text(self.config.read_text().replace(old, new))

    def revise(self, month):
        sst = xr.load_dataset(self.folder / "sst.nc")
        sst.sst.loc[{"time": month}] += 0.125
        sst.to_netcdf(self.folder / "sst.nc")

    def update(self):
        scheduler = update(self.config, str(self.root))
        assert not scheduler.failures
        return named(scheduler, "done")

    def prune(self, *options):
        arguments = ["prune", str(self.config), "--keep-days", "0", "--json", *options]
        printed = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout
        return [entry["path"] for entry in json.loads(printed)["unneeded"]]

    def check(self):
        """Read every active release and all in its provenance, against their hashes."""
        for release in self.study.history():
            assert self.study.open(release.zarr).load().composite.notnull().all()
            for name, fields in release.provenance["datasets"].items():
                dataset = datasets.channel(self.root, name).manifest(fields["release"])
                datasets.load(self.root, dataset)
            for fields in release.provenance["jobs"].values():
                artifact = artifacts.Artifact(**fields)
                assert all(artifacts.load_bytes(self.root, artifact, f) for f in artifact.files)
                assert all(map(self.root.objects, artifact.folders))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The project after one update, a copy of it, and a copy from before."""
    folder = tmp_path_factory.mktemp("format-1")
    for name in ("live", "original"):
        shutil.unpack_archive(TESTS / "store/format-1.tar.xz", folder / name, filter="data")
    project = Project(folder / "live")
    project.edit("pacemaker:\n", "pacemaker:\n  diagnostics: {samples: 100}\n")
    project.update()
    shutil.copytree(folder / "live", folder / "upgraded")
    return folder


@pytest.fixture
def project(upgraded):
    """Always in one place, since the files' paths are among its settings."""
    shutil.rmtree(upgraded / "live")
    return Project(shutil.copytree(upgraded / "upgraded", upgraded / "live"))


def test_a_root_of_format_1_opens_whole_and_can_be_updated_and_pruned(upgraded, project):
    original = Project(upgraded / "original")
    original.check()
    opened = tradewind.open(str(original.root), "pacemaker")
    assert opened.identical(read_plainly(original.root, "pacemaker"))
    assert "1982-2000 is -39 m" in opened.headline

    history = project.study.latest().history
    assert [entry.release for entry in history] == ["000001", "000002", "000003"]
    assert project.root.list("results/pacemaker/stac") == [f"{h.release}.json" for h in history]
    stored = project.root.objects("")
    unneeded = project.prune()
    assert project.root.objects("") == stored
    assert project.prune("--delete") == unneeded
    assert len(unneeded) == 2  # the one copy of SST that no release read, and its store
    assert unneeded[0] == "datasets/ersstv5/releases/000002.json"
    assert project.prune() == []
    project.check()
    assert tradewind.open(str(project.root), "pacemaker", history[1].created).identical(opened)
    assert project.update() <= {"ersstv5", "ncep"}  # their files were copied


def test_prune_during_a_run_takes_nothing_that_the_run_needs(project, monkeypatch):
    """The run returns to settings whose work is in no active release, and would otherwise go."""
    project.study.withdraw("000003", "a trial")
    project.study.reopen()
    project.edit("members: 2", "members: 1")
    project.update()
    age(project.folder / "root", 10)
    assert any(path.startswith("artifacts/pacemaker/") for path in project.prune())
    project.edit("members: 1", "members: 2")
    project.revise("2001-02")
    commit, deleted = releases._commit, []

    def pruned(work):
        deleted.extend(project.prune("--delete"))
        return work()

    monkeypatch.setattr(releases, "_commit", lambda *given: pruned(lambda: commit(*given)))
    with polling(project.root, "pacemaker") as seen:
        scheduler = Scheduler(
            load(project.config), project.root, lambda _, work: pruned(work)
        ).run()
    assert named(scheduler, "done") == {"ersstv5", "pacemaker/release"}
    assert deleted
    assert seen[-1] == "000005"
    project.check()


def test_a_run_that_cannot_publish_still_completes_a_withdrawal(project):
    project.study.repair = lambda: None  # a crash after the withdrawal's first write
    project.study.withdraw("000003", "wrong")
    assert "on hold" in update(project.config, str(project.root)).failures[0].reason
    fixed = xr.open_zarr(f"zip::{project.root}/results/pacemaker/latest.zarr.zip", chunks=None)
    assert fixed.id == "pacemaker-000002"
    assert fixed.identical(read_plainly(project.root, "pacemaker"))
    assert b"Withdrawn: wrong" in project.root.read("results/index.html")


def test_a_quiet_run_adds_the_fixed_addresses(project):
    project.update()
    paths = [f"results/pacemaker/latest.{suffix}" for suffix in ("zarr.zip", "csv", "html")]
    before = project.root.read_all(paths := [*paths, "results/index.html"])
    for path in [*paths, "results/pacemaker/checksums.json"]:
        project.root.remove(path)
    assert project.update() == set()
    assert project.root.read_all(paths) == before


def test_two_updates_race(project):
    project.revise("1997-12")
    code = (
        "import sys; from tests.commands import update; assert not update(*sys.argv[1:]).failures"
    )
    command = [sys.executable, "-c", code, project.config, str(project.root)]
    with polling(project.root, "pacemaker") as seen:
        racers = [subprocess.Popen(command, cwd=TESTS.parent) for _ in range(2)]
        assert [racer.wait() for racer in racers] == [0, 0]
    assert seen[-1] > "000003"
    project.check()
    assert project.update() == set()


def test_the_next_runs_mend_a_deleted_chunk_of_a_release_and_of_a_dataset(project):
    before = read_plainly(project.root, "pacemaker").load()
    project.root.delete("results/pacemaker/releases/000003.zarr/composite/0.0")
    height = datasets.channel(project.root, "ncep").latest()
    project.root.delete(f"datasets/ncep/{height.zarr}/{height.variable}/0.0.0")
    project.edit("height_modes: 4", "height_modes: 5")
    failures = update(project.config, str(project.root)).failures
    assert "the stored copy of ncep is damaged" in failures[0].reason
    assert pointer(project.root, "pacemaker")["release"] == "000003"

    project.edit("height_modes: 5", "height_modes: 4")
    assert project.update() == {"ncep", "pacemaker/release"}
    assert read_plainly(project.root, "pacemaker").equals(before)
