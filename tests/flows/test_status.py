"""`status` after an update that was killed, could not write, or never ran."""

import errno
import json
import os
import signal
import subprocess
import threading
from datetime import timedelta

import psutil
import pytest
from click.testing import CliRunner

from tests.commands import SCRIPT, update
from tests.flows.graphs import CONFIG, Fit, Publish, Simulate, use, write_sst
from tests.orchestration import eventually
from tests.servers import serve
from tradewind.store.root import Root
from tradewind_flows.cli import main
from tradewind_flows.scheduler import journal


@pytest.fixture
def config(tmp_path):
    write_sst(tmp_path / "sst.nc")
    (path := tmp_path / "tradewind.yaml").write_text(f"root: root\n{CONFIG}")
    return path


def status(config):
    done = CliRunner().invoke(main, ["status", str(config), "--json"])
    summary = json.loads(done.stdout)
    assert done.exit_code == bool(summary["overdue"])
    return summary


def fault(config):
    return status(config)["overdue"].get("the update")


def test_a_root_that_does_not_exist_is_a_failure(config):
    assert "does not exist" in fault(config)
    assert not (config.parent / "root").exists()
    update(config, config.parent / "root")
    assert not status(config)["overdue"]


def test_a_root_that_never_had_this_configurations_study_is_a_failure(config):
    update(config, config.parent / "root")
    config.write_text("root: root\nsources: {a: {files: a.nc}}\npacemaker: {sst: a, height: a}")
    assert status(config)["overdue"].keys() == {"a", "pacemaker"}


@pytest.mark.parametrize(
    ("death", "moment"),
    [(signal.SIGKILL, "starting"), (signal.SIGKILL, "working"), (signal.SIGTERM, "working")],
)
def test_a_killed_run_leaves_no_server_and_status_says_that_it_did_not_finish(
    config, death, moment
):
    downloading, released = threading.Event(), threading.Event()

    def hang(request):
        if request.command == "GET":
            downloading.set()
            released.wait()

    update(config, config.parent / "root")
    with serve(config.parent) as server:
        server.routes["/sst.nc"] = hang
        config.write_text(config.read_text().replace("sst.nc", f"'{server.url}/sst.nc'"))
        with subprocess.Popen([SCRIPT, "run", config], stderr=subprocess.DEVNULL) as process:
            try:
                children = eventually(psutil.Process(process.pid).children)
                if moment == "working":
                    eventually(downloading.is_set)
                    children = psutil.Process(process.pid).children(recursive=True)
                eventually(lambda: status(config)["running_since"])
                assert not fault(config)
            finally:
                process.send_signal(death)
                released.set()
        assert fault(config)
        eventually(lambda: all(map(has_ended, children)))
        update(config, config.parent / "root")
    assert not status(config)["overdue"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("free_writes", [0, 1, 3])
def test_a_run_that_failed_on_a_full_disk_is_a_failure(config, monkeypatch, free_writes):
    use(monkeypatch, Fit(), Simulate(when="always"), Publish())
    update(config, config.parent / "root")
    write_sst(config.with_name("sst.nc"), 21)
    writes = iter(range(free_writes))

    def sync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", sync)
        update(config, config.parent / "root")
    assert "free space" in fault(config)
    update(config, config.parent / "root")
    assert not status(config)["overdue"]


def test_an_update_on_another_machine_is_alive_for_as_long_as_its_heartbeat(config, monkeypatch):
    update(config, (root := config.parent / "root"))
    monkeypatch.setattr(journal, "_HEARTBEAT", timedelta(milliseconds=10))
    with journal.heartbeat(Root(root)):
        first = journal.running(Root(root))
        eventually(lambda: journal.running(Root(root)).heartbeat > first.heartbeat)
    elsewhere = first.model_copy(update={"machine": "other", "process": 2**22})
    journal.begin(Root(root), elsewhere)
    assert not fault(config)
    silent = elsewhere.model_copy(update={"heartbeat": first.heartbeat - journal.SILENCE})
    journal.begin(Root(root), silent)
    assert "did not finish" in fault(config)
