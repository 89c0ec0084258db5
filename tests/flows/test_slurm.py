"""The Slurm back end against stand-ins for Slurm's commands. `make test-slurm` uses real ones."""

import json
import os
import pickle
import re
import shlex
import subprocess
import sys

import pytest

from tradewind.config import load
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind.store.root import Root
from tradewind_flows.executors import scrontab, slurm
from tradewind_flows.executors.slurm import SlurmExecutor
from tradewind_flows.scheduler.steps import Step
from tradewind_flows.scheduler.tasks import TaskSpec

AWKWARD = "a b; $(touch pwned) `touch pwned` #"
# Job N is in the state of line N of `states`. Each leaves the result that the test has prepared.
COMMANDS = {
    "sbatch": 'n=$(($(ls job-* 2> /dev/null | wc -l) + 1)); cp "$1" job-$n\n'
    'cp result "$(dirname "$1")/${n}_0_result.pkl"; echo Submitted batch job $n',
    "squeue": "head -n $(ls job-* 2> /dev/null | wc -l) states",
    "scancel": 'echo "$@" > cancelled',
    "srun": "",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_FIRST_POLL_SECONDS", 0.001)
    for name, text in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)

    def run(*states, result=("done", ""), gpu=True, device="auto", **settings):
        """Submit a task of 16 GB and 12 hours, and return the options of each of its jobs."""
        lines = (f"{n}|{state}|other\n" for n, state in enumerate(states, 1))
        (tmp_path / "states").write_text("".join(lines))
        (tmp_path / "result").write_bytes(pickle.dumps(("success", result)))
        (path := tmp_path / "a.yaml").write_text(json.dumps({"device": device, "slurm": settings}))
        with SlurmExecutor(str(path), load(path), Root("root"), lambda _, work: work()) as executor:
            task, step = TaskSpec(name=f"x/{AWKWARD}", key="1"), Step(name="x", kind="job")
            executor.submit(task, Resources(gpu, 16, 12), step).result()
        scripts = [job.read_text() for job in sorted(tmp_path.glob("job-*"))]
        flags = (re.findall(r"^#SBATCH --(.*)", script, re.M) for script in scripts)
        return [dict(shlex.split(flag)[0].partition("=")[::2] for flag in job) for job in flags]

    return run


DONE = "COMPLETED|None"


@pytest.mark.parametrize(
    ("given", "gres"),
    [
        ({}, None),
        ({"device": "cuda"}, "gpu:1"),
        ({"gpu_options": {}}, "gpu:1"),
        ({"gpu_options": {"gres": "gpu:a100:1"}}, "gpu:a100:1"),
        ({"gpu_options": {"gpus": 1}}, None),
        ({"gpu_options": {}, "device": "cpu"}, None),
        ({"gpu_options": {}, "gpu": False}, None),
    ],
)
def test_a_job_asks_for_what_its_step_needs(run, given, gres):
    (job,) = run(DONE, options={"comment": AWKWARD, "exclusive": False}, **given)
    assert (job.get("gres"), job["mem"], job["time"]) == (gres, "16384M", "720")
    assert (job["comment"], "requeue" in job, "exclusive" in job) == (AWKWARD, True, False)
    assert re.fullmatch(r"x_a_b[\w.]+", job["job-name"])


def test_neither_preemptions_nor_a_short_partition_use_up_the_retries(run):
    states = ["PREEMPTED|None", "NODE_FAIL|NodeDown", *["TIMEOUT|TimeLimit"] * 2, DONE]
    assert [job["time"] for job in run(*states, retries=0, max_hours=4)] == ["240"] * 5


def test_a_job_that_ran_out_of_memory_gets_more(run):
    jobs = run(*["OUT_OF_MEMORY|OutOfMemory"] * 2, DONE, max_memory_gb=40)
    assert [job["mem"] for job in jobs] == ["16384M", "32768M", "40960M"]


@pytest.mark.parametrize(
    ("states", "result", "message"),
    [
        (["FAILED|NonZeroExitCode"] * 3, None, r"job 3: it ended as FAILED. Its log is .*3_0_log"),
        (["TIMEOUT|TimeLimit"] * 3, None, "job 3: out of time"),
        ([DONE] * 3, ("crashed", "KeyError"), "job 3: KeyError"),
        ([DONE], ("refused", "give a longer record"), "^give a longer record$"),
        (["CANCELLED|None"], None, "job 1 was cancelled"),
        (["PENDING|QOSMaxWallDurationPerJobLimit"], None, "never start.*`slurm.max_hours`"),
    ],
)
def test_a_job_that_cannot_succeed_says_why(run, tmp_path, states, result, message):
    with pytest.raises(TradewindError, match=message):
        run(*states, DONE, result=result)
    assert len(list(tmp_path.glob("job-*"))) == len(states)
    assert (tmp_path / "cancelled").exists() == states[0].startswith("PENDING")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"options": {"comment": "a\ntouch pwned"}}, "one line"),
        ({"options": {"a\nb": 1}}, "in full"),
        ({"options": {"time": 5}}, "Tradewind sets `time`"),
        ({"setup": ["export CDSAPI_KEY=hunter2"]}, "looks like a credential"),
        ({"options": {"comment": "http://me:hunter2@host"}}, "looks like a credential"),
        ({"folder": "100%j"}, "without %"),
        ({"max_jobs": 10**6}, "over the limit"),
    ],
)
def test_what_a_batch_script_cannot_hold_is_refused(tmp_path, section, message):
    (path := tmp_path / "a.yaml").write_text(json.dumps({"slurm": section}))
    with pytest.raises(TradewindError, match=message) as refused:
        load(path)
    assert "hunter2" not in str(refused.value)


def test_the_scrontab_entry_gives_the_update_its_words_as_they_are(tmp_path, monkeypatch):
    (folder := tmp_path / AWKWARD).mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LOGIN", "hunter2")
    monkeypatch.setattr(sys, "argv", ["script"])
    (folder / "script").write_text('#!/bin/sh\nprintf "%s\\n" "$SEEN" "$@" > words\n')
    (folder / "script").chmod(0o755)
    (folder / "a.yaml").write_text("slurm: {setup: ['export SEEN=${LOGIN}  # a comment']}")
    entry = scrontab.entry("a.yaml", "it's a root")
    assert "hunter2" not in entry
    *schedule, command = entry.splitlines()[-1].split(" ", 5)
    assert schedule == ["0", "6", "12", "*", "*"]
    subprocess.run(["sh", "-c", command], check=True, cwd=tmp_path)
    expected = "hunter2", "run", folder / "a.yaml", "--scheduled", "--root", folder / "it's a root"
    assert (folder / "words").read_text().splitlines() == list(map(str, expected))
    assert not list(tmp_path.rglob("pwned"))
    (folder / "a.yaml").write_text("slurm: {options: {comment: a --uid=0}}")
    with pytest.raises(TradewindError, match="cannot take the space"):
        scrontab.entry("a.yaml", "root")
