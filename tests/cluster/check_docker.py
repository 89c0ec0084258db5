"""An update on the Docker pool of a real engine, through faults that only Prefect can repair."""

import json
import time

from tests.cluster import machine
from tests.cluster.machine import FOLDER, command, daemon, say, succeeds, until
from tests.cluster.story import API, PASSWORD, Story

ENGINE = f"unix://{FOLDER}/docker.sock"
SILENCE_MINUTES = 3


def docker(*words):
    return command("docker", "--host", ENGINE, *words)


def start_engine():
    (configuration := FOLDER / "docker.json").write_text(json.dumps({}))
    daemon(
        "dockerd",
        "dockerd",
        *(f"--host={ENGINE}", f"--config-file={configuration}"),
        f"--containerd={machine.start_containerd()}",
        *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
        *("--storage-driver=vfs", "--exec-opt=native.cgroupdriver=cgroupfs"),
    )
    until("Docker", lambda: succeeds("docker", "--host", ENGINE, "info"))
    docker("load", "--input", machine.write_images()[0])


def start_server():
    return daemon(
        *("server", "prefect", "server", "start", "--no-ui"),
        PREFECT_HOME=str(FOLDER / "server"),
        PREFECT_SERVER_API_AUTH_STRING=PASSWORD,
    )


def signal(fault, run):
    """`stop` sends SIGTERM, and `kill` SIGKILL."""
    (container,) = docker("ps", "--quiet", f"--filter=label=io.prefect.flow-run-id={run}").split()
    docker(*(("stop", "--time=120") if fault == "stopped" else ("kill",)), container)


def test_an_update_survives_on_docker():
    server = start_server()
    start_engine()
    story = Story()
    say("the engine runs")
    volumes = [f"{folder}:{folder}:ro" for folder in machine.mounts()]
    story.deploy(
        type="docker", max_jobs=3, silence_minutes=SILENCE_MINUTES, docker={"volumes": volumes}
    )
    daemon(
        *("worker", "prefect", "worker", "start", "--pool=tradewind", "--type=docker"),
        "--install-policy=never",
        DOCKER_HOST=ENGINE,
        PREFECT_API_URL=API,
        PREFECT_API_AUTH_STRING=PASSWORD,
    )
    stopped, killed, finishing = story.random.sample(story.begin(), 3)

    for target in story.random.sample(["update", stopped], 2):
        signal("stopped", story.run_of(target)["id"])
        story.note("container stopped", target)
    story.recovery()

    run = story.run_of(killed)["id"]

    def meanwhile():
        """No one can tell Prefect of this, so the update must notice the silence."""
        signal("killed", run)
        story.note("container killed", killed)

    story.outage(server.terminate, start_server, meanwhile, finishing)
    story.recovery()

    signal("killed", story.run_of("update")["id"])
    story.note("container killed", "update")
    # The worker may miss the exit code of a container that is removed at once.
    silent = time.monotonic() + 60 * SILENCE_MINUTES
    until(
        "the death to show",
        lambda: story.run_of("update")["state_type"] == "CRASHED" or time.monotonic() > silent,
    )
    story.death()

    story.finish()
    until("the containers to end", lambda: not docker("ps", "--all", "--quiet"))
