"""`tradewind run` on a real Slurm. `make test-slurm` runs this; the default tests do not."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import xarray as xr

import tradewind as library
from tests.commands import SCRIPT, tradewind, update
from tests.flows import plugins
from tests.orchestration import eventually
from tests.servers import serve
from tests.slurm import daemons
from tests.slurm.daemons import command

SECRET = "hunter2"
AWKWARD = "a b; $(touch pwned) `touch pwned` #, c:d"

# It notes each step that it takes, and crawls while a file called `slow` is there.
MODEL = (
    plugins.MODEL
    + """

import os
import time as clock
from pathlib import Path

from tradewind.pacemaker.emulator import Cost

HERE, plain_step = Path(__file__).parent, Model.step


def step(self, state, time, nudging):
    if job := os.environ.get("SLURM_JOB_ID"):
        if (HERE / "crash").exists():
            (HERE / "crash").unlink()
            os.abort()
        clock.sleep(2 * (HERE / "slow").exists())
        place = job, os.environ.get("CUDA_VISIBLE_DEVICES"), os.environ.get("APPTAINER_NAME")
        with (HERE / "steps").open("a") as notes:
            print(time, *place, os.environ["OMP_NUM_THREADS"], sep="|", file=notes)
    return plain_step(self, state, time, nudging)


Model.step = step
Slab.cost = lambda self, members: Cost(seconds=120, gpu=True, memory_gb=3)
"""
)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    daemons.start()


class Project:
    def __init__(self, folder):
        self.folder, self.config = folder, plugins.write_project(folder)
        (folder / "our_model.py").write_text(MODEL)
        (folder / "slow").touch()
        (folder / "steps").touch()

    def configure(self, sst="ersstv5/sst.mnmean.nc", **slurm):
        text = plugins.CONFIG.replace("ersstv5/sst.mnmean.nc", json.dumps(sst))
        slurm = {"cpus": 1, "gpu_options": {"partition": "gpus"}} | slurm
        self.config.write_text(f"{text}ingest: {{large_mb: 0.001}}\nslurm: {json.dumps(slurm)}\n")

    @contextmanager
    def running(self):
        words = [SCRIPT, "run", self.config, "--simulate"]
        with (
            (self.folder / "run.log").open("a") as log,
            subprocess.Popen(words, stdout=log, stderr=log, cwd=self.folder) as self.process,
        ):
            try:
                yield self.process
            finally:
                self.process.kill()

    @property
    def log(self):
        return (self.folder / "run.log").read_text()

    @property
    def steps(self):
        return [line.split("|") for line in (self.folder / "steps").read_text().splitlines()]

    def wait_for(self, look):
        def found():
            assert self.process.poll() is None, self.log
            return look()

        return eventually(found)

    def next_job(self):
        """Wait for the simulation to take two more steps, and return the id of its job."""
        taken = len(self.steps)
        return self.wait_for(lambda: self.steps[taken + 1 :])[-1][1]


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / AWKWARD).mkdir()
    yield Project(folder)
    command("scancel", "--me")
    eventually(lambda: not queued())


def queued():
    return command("squeue", "--noheader", "--format=%i").split()


def described(job):
    return dict(re.findall(r"(\S+?)=(\S*)", command("scontrol", "show", "job", job)))


def test_a_simulation_in_apptainer_survives_all_that_can_interrupt_it(project, monkeypatch):
    with serve(project.folder) as server:
        address = server.url.replace("://", f"://me:{SECRET}@")
        monkeypatch.setenv("SST", f"{address}/ersstv5/sst.mnmean.nc?token={SECRET}")
        project.configure(
            "${SST}",
            options={"comment": AWKWARD},
            setup=["echo the set-up ran  # a comment"],
            apptainer=daemons.write_image(),
            retries=0,
        )
        with project.running() as process:
            first = project.next_job()
            asked = described(first)
            assert (asked["Partition"], asked["TresPerNode"]) == ("gpus", "gres:gpu:1")
            assert (asked["MinMemoryNode"], asked["TimeLimit"]) == ("3G", "05:06:00")
            assert command("squeue", "-h", "-j", first, "--format=%k").strip() == AWKWARD

            # A more urgent job takes the whole node.
            urgent = "--partition=urgent", "--cpus-per-task=4", "--output=/dev/null"
            command("sbatch", "--wait", *urgent, "--wrap=sleep 8")
            project.wait_for(lambda: f"Slurm has requeued job {first}" in project.log)
            assert described(first)["Restarts"] == "1"
            command("scontrol", "update", f"JobId={first}", "StartTime=now")  # skips a 2 min pause
            assert project.next_job() == first
            process.kill()

        with project.running() as process:
            project.wait_for(lambda: f"adopted Slurm job {first}" in project.log)
            # Its time is nearly up, so Slurm warns it.
            command("scontrol", "update", f"JobId={first}", "TimeLimit=3")
            project.wait_for(lambda: project.steps[-1][1] != first)
            scripts = "".join(
                command("scontrol", "write", "batch_script", j, "-") for j in queued()
            )
            commands = [path.read_bytes() for path in Path("/proc").glob("[0-9]*/cmdline")]
            (project.folder / "slow").unlink()
            assert process.wait() == 0, project.log

        months = [step[0] for step in project.steps]
        assert len(months) == len(set(months)) == 372  # no step was lost, so none was repeated
        assert {tuple(step[2:]) for step in project.steps} == {("0", "an image", "1")}
        assert "ersstv5: submitted Slurm job" in project.log

        files = [path for path in daemons.FOLDER.rglob("*") if path.is_file()]
        assert any(path.name.endswith("submitted.pkl") for path in files)
        assert any("the set-up ran\n" in p.read_text() for p in files if p.suffix == ".out")
        assert "apptainer exec --nv" in scripts
        leaks = [path for path in files if SECRET.encode() in path.read_bytes()]
        assert not leaks
        assert not any(SECRET.encode() in text for text in (scripts.encode(), *commands))
        assert not list(daemons.FOLDER.rglob("pwned"))

        assert not update(project.config, project.folder / "here", "on request").failures
    there, here = (library.open(project.folder / name, "pacemaker") for name in ("root", "here"))
    xr.testing.assert_equal(there, here)


@pytest.mark.parametrize("death", [signal.SIGTERM, signal.SIGINT])
def test_a_crash_is_retried_and_an_interrupted_update_cancels_its_jobs(project, death):
    project.configure()
    (project.folder / "crash").touch()
    with project.running() as process:
        job = project.next_job()
        assert "it ended as FAILED" in project.log
        process.send_signal(death)
        assert process.wait() != 0
    eventually(lambda: not queued())
    assert described(job)["JobState"] == "CANCELLED"


@pytest.mark.parametrize(
    ("partition", "remedy"), [("brief", "Set `slurm.max_hours`"), ("absent", "invalid partition")]
)
def test_a_job_that_could_never_start_fails_with_a_remedy(project, partition, remedy):
    project.configure(options={"partition": partition}, gpu_options=None)
    assert remedy in tradewind("run", project.config, "--simulate", ok=False).stderr
    assert not queued()


def test_scrontab_takes_the_entry_and_runs_the_update(project):
    # scrontab's jobs start with a bare environment.
    environment = project.folder / "environment"
    environment.write_text((daemons.REPOSITORY / ".ci/loopback.env").read_text())
    setup = ["set -a  # a comment", ". ./environment", f"PREFECT_HOME={os.environ['PREFECT_HOME']}"]
    project.configure(setup=setup, options={"partition": "work"}, max_hours=1)
    with project.config.open("a") as file:
        file.write("deploy: {schedule: '* * * * *'}\n")
    entry = tradewind("scrontab", project.config.name, cwd=project.folder).stdout
    (table := daemons.FOLDER / "table").write_text(entry)
    command("scrontab", table)
    try:
        log = project.folder / "slurm/update.log"
        eventually(lambda: log.exists() and re.search("Ingested 2|Error|rror:", log.read_text()))
    finally:
        command("scrontab", "-r")
    assert "Ingested 2" in log.read_text()
    assert "submitted Slurm job" in log.read_text()
    assert not project.steps  # a schedule starts no simulation
    assert not list(daemons.FOLDER.rglob("pwned"))
