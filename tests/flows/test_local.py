"""Steps in several processes: what runs at once, and what happens when a process fails."""

import logging
import os
import random
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from tests.flows import plugins
from tests.flows.graphs import write_sst
from tests.flows.test_status import has_ended
from tests.orchestration import eventually
from tests.servers import serve
from tradewind import threads
from tradewind.config import load
from tradewind.config.executors import Local
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.store.root import Root
from tradewind_flows.executors import local, machine
from tradewind_flows.executors.local import LocalExecutor
from tradewind_flows.scheduler.scheduler import Scheduler
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec, Work


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    """Workers start as soon as a task lacks a process."""
    monkeypatch.setattr(local, "_BACKLOG_SECONDS", -1)


def plainly(_, work):
    return work()


def submit(executor, call, gpu=False, memory_gb=1, **work):
    task = TaskSpec(name="task", key="", work=Work(call, **work))
    return executor.submit(task, Resources(gpu, memory_gb), Step(name="task", kind="job"))


def outcomes(executor, futures):
    executor.serve(lambda: all(future.done() for future in futures))
    return [future.exception() or future.result().result for future in futures]


class TestLimits:
    """On a made-up machine, whose workers are threads."""

    state = threading.local()

    @pytest.fixture(autouse=True)
    def made_up(self, monkeypatch):
        state, self.free = self.state, 20e9

        class InThread:
            pid, exit_code = 0, None

            def __init__(self, environment, imports):
                self.gpu, self.borrowed = environment.get("CUDA_VISIBLE_DEVICES"), 0

            def load(self, call):
                self.call = call
                return True

            def run(self, device, threads, report):
                state.worker, state.threads = self, threads
                result = self.call(None, device, report)
                if self.exit_code:
                    raise TradewindError("killed")
                return result

            def close(self, seconds=0):
                self.exit_code = -signal.SIGKILL

            def lend(self, cores):
                self.borrowed = cores

            def is_ready(self):
                return True

            terminate = close

        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        monkeypatch.setattr(local, "Worker", InThread)
        monkeypatch.setattr(local, "_pickled", lambda call, _: call)
        monkeypatch.setattr(local, "resident_bytes", lambda _: 0)
        monkeypatch.setattr(machine, "cores", lambda: 20)
        monkeypatch.setattr(machine, "gpus", lambda: ["4", "7"])
        monkeypatch.setattr(machine, "free_memory", lambda: self.free)
        monkeypatch.setattr(threads, "_set_loaded_libraries", lambda _: None)

    def executor(self, **settings):
        return LocalExecutor(Local(**settings), Root("."), "auto", plainly)

    @pytest.mark.parametrize(("seed", "processes"), [(0, None), (1, None), (2, 3)])
    def test_tasks_overlap_but_never_exceed_the_machine(self, seed, processes):
        running, seen, lock, chance = [], [], threading.Lock(), random.Random(seed)

        def call(needs, _, device, __):
            worker = getattr(self.state, "worker", None)
            count = self.state.threads if worker else int(os.environ["OMP_NUM_THREADS"])
            use = needs | {"threads": count, "device": worker and worker.gpu}
            with lock:
                running.append(use)
                seen.append(list(running))
            time.sleep(0.02)
            with lock:
                running.remove(use)
            return device

        tasks = [
            {
                "gpu": (gpu := chance.random() < 0.2),
                "uses_device": gpu,
                "memory_gb": chance.choice([1, 1, 1, 16, 40]),
                "is_long": chance.random() < 0.1,
                "downloads": chance.random() < 0.7,
                "urgency": chance.random(),
            }
            for _ in range(60)
        ]
        with self.executor(processes=processes) as executor:
            futures = [submit(executor, partial(call, needs), **needs) for needs in tasks]
            assert outcomes(executor, futures) == ["auto" if t["gpu"] else "cpu" for t in tasks]
        assert 2 < max(map(len, seen)) <= (processes or 20)
        for at_once in seen:
            assert sum(use["threads"] for use in at_once) <= 20
            assert sum(use["memory_gb"] for use in at_once) / 4 <= 20
            assert sum(use["downloads"] for use in at_once) <= 8
            devices = [use["device"] for use in at_once if use["gpu"]]
            assert len(devices) == len(set(devices) & {"4", "7"})
            assert all(u["threads"] == (16 if u["is_long"] else 1) for u in at_once if not u["gpu"])

    def test_a_task_that_is_larger_than_the_machine_runs_alone(self):
        with self.executor() as executor:
            futures = [submit(executor, lambda *_: len(executor._running), memory_gb=500)]
            futures += [submit(executor, lambda *_: 1) for _ in range(3)]
            assert outcomes(executor, futures) == [1] * 4

    def test_when_memory_runs_short_the_newest_task_gives_way_and_starts_again(self):
        attempts, gave_way = [], threading.Event()

        def greedy(*_):
            attempts.append(gave_way.is_set())
            if len(attempts) == 1:
                self.free = -1
                while not self.state.worker.exit_code:
                    time.sleep(0.01)
                gave_way.set()
            return "second"

        with self.executor() as executor:
            futures = [submit(executor, lambda *_: gave_way.wait(60)), submit(executor, greedy)]
            assert outcomes(executor, futures) == [True, "second"]
        assert attempts == [False, True]

    def test_a_task_borrows_the_idle_cores_unless_its_threads_are_set(self):
        for settings, expected in (({}, 19), ({"threads": 2}, 0)):
            with self.executor(**settings) as executor:
                future = submit(executor, lambda *_: time.sleep(0.2) or threads.borrowed())
                assert outcomes(executor, [future]) == [expected]
        assert threads.borrowed() == 0


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/user/job",
            {
                "user/cpu.max": "50000 100000",
                "user/job/cpu.max": "max 100000",
                "user/job/memory.max": "max",
                "user/memory.max": "1000000000",
                "user/memory.current": "700000000",
                "user/memory.stat": "anon 5\nactive_file 50000000\ninactive_file 150000000",
            },
        ),
        (  # in a container, whose own cgroup is at the top
            "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:name=systemd:/",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000000000",
                "memory/memory.usage_in_bytes": "700000000",
                "memory/memory.stat": "total_active_file 0\ntotal_inactive_file 200000000",
            },
        ),
    ],
)
def test_the_limits_of_cgroups_hold(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (machine.cores(), machine.free_memory()) == (1, 4e8)
    (tmp_path / "membership").write_text("")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 5, 8}, raising=False)
    assert machine.cores() == 3


def test_a_limit_on_threads_holds_for_blas_and_torch_and_is_lifted_afterwards():
    import torch

    def counts():
        return torch.get_num_threads(), *(each["num_threads"] for each in threadpool_info())

    before, variable = max(counts()[1:]), os.environ.get("OMP_NUM_THREADS")
    with threads.limited_to(3):
        assert set(counts()) == {3}
    assert (max(counts()), os.environ.get("OMP_NUM_THREADS")) == (before, variable)


def pid(*_):
    log.info("reading http://me:hunter2@host/a")
    return os.getpid()


def fail(*_):
    np.linalg.inv(np.zeros((2, 2)))


def die(number, *_):
    os.kill(os.getpid(), number)


class NotInAWorker:
    def __call__(self, *_):
        return os.getpid()

    def __reduce__(self):
        return __import__, ("defined_in_a_notebook",)


def test_a_workers_failure_fails_its_task_alone(tmp_path, caplog):
    caplog.set_level(logging.INFO, "tradewind")
    log.addHandler(caplog.handler)
    calls = [pid, fail, NotInAWorker(), partial(die, signal.SIGKILL), lambda *_: os.getpid()]
    with LocalExecutor(Local(processes=2), Root(tmp_path), "cpu", plainly) as executor:
        # Only a worker is free, for as long as the first task lasts.
        futures = []
        blocker = submit(executor, lambda *_: [futures[n].exception() for n in (0, 1)], urgency=1)
        futures += [submit(executor, call) for call in calls]
        killed = executor._waiting[-2]
        killed.needs_worker = True
        *found, _ = outcomes(executor, [*futures, blocker])
    log.removeHandler(caplog.handler)
    assert found[0] != found[2] == found[4] == os.getpid()
    assert "LinAlgError" in str(found[1])
    assert "(at linalg/" in str(found[1])
    assert "signal 9 (Killed). It may have run out of memory" in str(found[3])
    assert "it will start again" in caplog.text
    assert "reading http://host/a" in caplog.text
    assert not psutil.pid_exists(found[0])


def stored(root):
    """Every value that the steps stored. Manifests hold dates."""
    files = [*root.glob("artifacts/**/*-*"), *root.glob("results/*/releases/*.zarr/*/[0-9]*")]
    return {path.relative_to(root): path.read_bytes() for path in files if path.is_file()}


def test_several_processes_give_the_bytes_that_one_does(plugged, monkeypatch):
    text = plugins.CONFIG.replace("mnmean.nc}", "mnmean.nc, recipe: 'our_recipe:Scale'}")
    plugged.write_text(text.replace("members: 1", "members: 2\n  members_per_job: 1"))
    elsewhere, start = [], LocalExecutor._start

    def in_a_worker_if_several(self, task):
        if self.processes > 1 and not any(worker.is_ready() for worker in self._idle_workers()):
            return False
        elsewhere.extend([task.step.name] * (self.processes > 1))
        return start(self, task)

    monkeypatch.setattr(LocalExecutor, "_start", in_a_worker_if_several)
    for processes in (1, 2):
        root = Root(plugged.parent / str(processes))
        with LocalExecutor(Local(processes=processes, threads=1), root, "cpu", plainly) as executor:
            done = Scheduler(load(plugged), root, plainly, "on request", local=executor).run()
        assert {step.state for step in done.steps.values()} == {"done"}
    assert set(elsewhere) == done.steps.keys()
    one, several = (stored(plugged.parent / name) for name in "12")
    assert len(one) > 20
    assert one == several


SCRIPT_WITHOUT_A_GUARD = """
from tradewind_flows.launch import run_update

print("the script began", flush=True)
run_update("tradewind.yaml", "root", processes=2)
"""
RECIPE_WITH_A_CHILD = """
import os, subprocess
from tradewind_recipes.recipe import Recipe

class Busy(Recipe):
    def fetch(self, file, target):
        if os.getsid(0) == os.getpid():  # in a worker
            subprocess.Popen(["sleep", "1000"])
        super().fetch(file, target)
"""


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_run_that_is_stopped_while_it_downloads_leaves_no_process(tmp_path, death):
    downloads, released = [], threading.Event()

    def hang(request):
        if request.command == "GET":
            downloads.append(request.path)
            released.wait()

    (tmp_path / "script.py").write_text(SCRIPT_WITHOUT_A_GUARD)
    (tmp_path / "our_recipe.py").write_text(RECIPE_WITH_A_CHILD)
    (scratch := tmp_path / "scratch").mkdir()
    write_sst(tmp_path / "sst.nc")
    with serve(tmp_path) as server:
        server.routes["/sst.nc"] = hang
        source = f"{{recipe: 'our_recipe:Busy', files: '{server.url}/sst.nc?token=hunter2'}}"
        (tmp_path / "tradewind.yaml").write_text(f"sources: {{a: {source}, b: {source}}}")
        with subprocess.Popen(
            [sys.executable, "script.py"],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                eventually(lambda: len(downloads) == 2 or process.poll() is not None)
                family = psutil.Process(process.pid).children(recursive=True)
                commands = " ".join(word for child in family for word in child.cmdline())
                process.send_signal(death)
                assert process.wait(60) == -death  # although neither download has ended
            finally:
                process.kill()
                released.set()
            eventually(lambda: all(map(has_ended, family)))
            assert process.stdout.read().count(b"the script began") == 1
    assert all(name in commands for name in ("worker", "embedded_server", "sleep"))
    assert "hunter2" not in commands
    assert not list(scratch.glob("tradewind-worker-*"))
