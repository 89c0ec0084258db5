"""Jobs in the real CPU image. `make test-image` builds it and runs these.

buildah stands in for Docker: each flow run gets the command and environment that Prefect's Docker
worker would give it.
"""

import asyncio
import os
import shlex
import signal
import subprocess
from contextlib import ExitStack, suppress

import fsspec
import psutil
import pytest
from click.testing import CliRunner
from prefect import get_client
from prefect.blocks.system import Secret
from prefect.states import Pending
from prefect_docker.worker import DockerWorkerJobConfiguration

import tradewind
from tests.buckets import bucket
from tests.conftest import REPOSITORY
from tests.orchestration import eventually
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.cli import main

CONFIG = """\
root: {root}
sources: {{ersstv5: {{files: {root}-inputs/ersstv5/sst.mnmean.nc}}}}
cmip6: {{files: {root}-inputs/cmip6/*/tos_*.nc}}
enso:
  models: SYNTH-A
  observations: ersstv5
  network: {{learners: 2, max_epochs: 4, momentum: 0.5}}
deploy:
  type: docker
  image: tradewind-cpu
  cpus: 1
  max_jobs: 2
  schedule: null
  watch: null
  env: {{AWS_ENDPOINT_URL: {endpoint}}}
  secrets: {{AWS_ACCESS_KEY_ID: key, AWS_SECRET_ACCESS_KEY: key}}
"""
SLOW_TO_STOP = """\
import time
from prefect import flow
from tradewind.pacemaker.stopping import uninterrupted
from tradewind.store.root import Root

@flow
def job(root: str):
    def work(stopping):
        Root(root).replace("started", b"yes")
        while not stopping():
            time.sleep(0.1)
        time.sleep(15)
        Root(root).replace("restart", b"saved")

    uninterrupted(work)
"""
LOOPBACK = dict(
    line.split("=")
    for line in (REPOSITORY / ".ci/loopback.env").read_text().splitlines()
    if not line.startswith(("#", "AWS_ACCESS", "AWS_SECRET"))
)


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


@pytest.fixture(scope="module")
def inside():
    """Turns a command into one that runs in the image, behind the image's entry point."""
    container = buildah("from", "--pull-never", "tradewind-cpu")
    form = "{{range .OCIv1.Config.Entrypoint}}{{.}} {{end}}"
    entry = buildah("inspect", "--format", form, container).split()

    def command(*words, env=None, options=()):
        given = (f"--env={name}={value}" for name, value in (LOOPBACK | (env or {})).items())
        return ["buildah", "run", *given, *options, container, "--", *entry, *words]

    yield command
    buildah("rm", container)


@pytest.fixture(scope="module")
def root(client, tmp_path_factory):
    """A bucket with a synthetic world's files, and a configuration deployed on it."""
    folder = tmp_path_factory.mktemp("world")
    World(models=1, scenarios=("ssp585",), ocean_spacing=6, air_spacing=15).write(folder)
    with bucket("s3", folder) as root:
        for file in (*folder.glob("ersstv5/*"), *folder.glob("cmip6/*/tos_*")):
            fsspec.filesystem("s3").put_file(file, f"{root}-inputs/{file.relative_to(folder)}")
        config = folder / "tradewind.yaml"
        config.write_text(CONFIG.format(root=root, endpoint=os.environ["AWS_ENDPOINT_URL"]))
        Secret(value="testing").save("key")
        done = CliRunner().invoke(main, ["deploy", str(config)])
        assert done.exit_code == 0, done.output
        yield root


def start(client, inside, run, options=()):
    async def resolve():
        async with get_client() as own:
            pool = await own.read_work_pool("tradewind")
            return await DockerWorkerJobConfiguration.resolve_for_flow_run(
                run, client=own, work_pool=pool, worker_name="buildah"
            )

    job = asyncio.run(resolve())
    client.set_flow_run_state(run.id, Pending())
    env = {name: value for name, value in job.env.items() if name != "PREFECT_HOME"}
    return subprocess.Popen(inside(*shlex.split(job.command), env=env, options=options))


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    process.wait()


def test_the_image_is_unprivileged_and_holds_no_cuda_and_no_sources(inside):
    def output(*words):
        return subprocess.check_output(inside(*words), text=True).strip()

    assert output("id", "-u") == "10001"
    assert output("find", "/opt/tradewind", "-maxdepth", "4", "-type", "d", "-writable") == ""
    packages = output("pip", "freeze").lower()
    assert "+cpu" in packages and "nvidia" not in packages
    assert "source" not in output("ls", "/").split()
    extras = "import cdsapi, cfgrib, earthaccess, keras, prefect_docker, prefect_kubernetes.worker"
    output("python", "-c", extras)


def test_a_deployed_update_trains_in_containers_and_publishes(client, inside, root):
    deployment = client.read_deployment_by_name("tradewind-update/tradewind")
    update = client.create_flow_run_from_deployment(deployment.id)
    started = []
    with ExitStack() as containers:

        def work():
            for run in client.read_flow_runs():
                if run.state.is_scheduled() and run.id not in started:
                    started.append(run.id)
                    containers.callback(stop, start(client, inside, run))
            return (state := client.read_flow_run(update.id).state).is_final() and state

        state = eventually(work)
    assert state.is_completed(), state.message
    assert "enso/train/SYNTH-A" in [client.read_flow_run(run).name for run in started]
    assert tradewind.open(root, "enso").projection.notnull().any()


def test_sigterm_leaves_a_job_time_to_save_and_the_run_is_rescheduled(
    client, inside, root, tmp_path
):
    (tmp_path / "slow.py").write_text(SLOW_TO_STOP)
    tmp_path.chmod(0o755)
    variables = client.read_deployment_by_name("tradewind-step/tradewind").job_variables
    variables["env"]["PYTHONPATH"] = "/mnt"
    deployment = client.create_deployment(
        client.create_flow_from_name("job"),
        "slow",
        entrypoint="slow.job",
        parameters={"root": root},
        work_pool_name="tradewind",
        job_variables=variables,
    )
    run = client.create_flow_run_from_deployment(deployment)
    container = start(client, inside, run, [f"--volume={tmp_path}:/mnt:ro"])
    try:
        assert eventually(lambda: Root(root).read("started") or container.poll()) == b"yes"
        processes = psutil.Process(container.pid).children(recursive=True)
        (first,) = (process for process in processes if process.name() == "tini")
        first.send_signal(signal.SIGTERM)
        assert container.wait() == 0
    finally:
        stop(container)
    assert Root(root).read("restart") == b"saved"
    assert client.read_flow_run(run.id).state.name == "AwaitingRetry"
