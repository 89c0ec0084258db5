"""An update on a real Kubernetes node, with our chart's worker and server, through many faults."""

from itertools import zip_longest
from pathlib import Path

from tests.cluster import machine, node
from tests.cluster.machine import FOLDER, command, say, until
from tests.cluster.node import kubectl
from tests.cluster.story import PARTS, PASSWORD, Story
from tests.conftest import REPOSITORY


def install_chart():
    """Follow the manual's route with a server of one's own."""
    with Path("/etc/hosts").open("a") as hosts:  # in place of the cluster's DNS
        hosts.write("127.0.0.1 prefect-server\n")
    (disk := FOLDER / "server").mkdir()
    disk.chmod(0o777)
    volume = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"]}
    node.create("PersistentVolume", "server", spec=volume | {"hostPath": {"path": str(disk)}})
    values = f"image={machine.CPU_IMAGE},server.enabled=true,imagePullSecrets={{registry}}"
    command(
        *("helm", "install", "tradewind", REPOSITORY / "infra/worker", "--set", values),
        *("--kubeconfig", node.KUBECONFIG, "--namespace", node.NAMESPACE),
    )
    node.create("Secret", "prefect", stringData={"PREFECT_API_AUTH_STRING": PASSWORD})


def worker_is_ready():
    (worker,) = node.get("deployments", "--field-selector=metadata.name=worker")
    return bool(worker["status"].get("readyReplicas"))


def pod_of(run):
    selectors = f"--selector=prefect.io/flow-run-id={run}", "--field-selector=status.phase=Running"
    (pod,) = node.get("pods", *selectors)
    return pod["metadata"]["name"], pod["status"]["containerStatuses"][0]["containerID"]


def evict(run):
    """As `kubectl drain` does."""
    name, _ = pod_of(run)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{node.NAMESPACE}/pods/{name}/eviction"
    kubectl("create", f"--raw={path}", "--filename=-", given=eviction)


def delete(run):
    kubectl("delete", "pod", pod_of(run)[0], "--wait=false")


def kill(run):
    """As the kernel does when a container is out of memory."""
    container = pod_of(run)[1].removeprefix("containerd://")
    command("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container)


def scale_server(replicas):
    kubectl("scale", "deployment/prefect-server", f"--replicas={replicas}")


def test_an_update_survives_on_kubernetes():
    node.start()
    install_chart()
    story = Story()
    say("the node runs")
    until("a worker or the server", lambda: worker_is_ready() or story.server_answers())
    assert story.server_answers(), "the worker is ready without a login"
    kubectl("wait", "--for=condition=Available", "deployment/worker", "--timeout=20m")
    assert not story.pools(), "the worker has made a pool, whose template is not ours"
    story.deploy(type="kubernetes", gpu_image=machine.GPU_IMAGE, max_jobs=2)
    running = story.begin()
    assert PARTS[0] in running
    for pod in node.get("pods", "--selector=prefect.io/flow-run-id"):
        assert pod["spec"]["imagePullSecrets"] == [{"name": "registry"}]

    # The update and a job each meet every kind of fault, in an order that the seed gives. One job
    # is spared, and must never notice.
    faults = {"evicted": evict, "deleted": delete, "killed": kill}
    _, *victims = story.random.sample(running, 3)
    for_jobs = story.random.sample(["deleted", "killed"], 2)  # the eviction comes in the outage
    for kinds in zip_longest(story.random.sample(list(faults), 3), for_jobs):
        targets = "update", story.random.choice(victims)
        for kind, target in zip(filter(None, kinds), targets, strict=False):
            faults[kind](story.run_of(target)["id"])
            story.note(f"pod {kind}", target)
        story.recovery()

    finishing = story.random.choice(running[1:])
    evicted = next(part for part in victims if part != finishing)
    run = story.run_of(evicted)["id"]

    def meanwhile():
        evict(run)
        story.note("pod evicted", evicted)

    story.outage(lambda: scale_server(0), lambda: scale_server(1), meanwhile, finishing)

    # Nothing replaces a Job, so this update does die.
    run = story.run_of("update")["id"]
    kubectl("delete", "job", f"--selector=prefect.io/flow-run-id={run}", "--cascade=foreground")
    story.note("Job deleted", "update")
    assert story.ending("update")["type"] == "CRASHED"
    story.death()

    story.finish()
    assert sorted(run["name"] for run in story.runs("step")) == PARTS  # none was started anew
