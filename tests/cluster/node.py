"""A Kubernetes cluster of one node, on the loopback interface alone."""

import json
import secrets
from pathlib import Path

from tests.cluster import machine
from tests.cluster.machine import FOLDER, command, daemon, succeeds, until

NAMESPACE = "tradewind"
KUBECONFIG = FOLDER / "kubeconfig"
_API = "127.0.1.1"
"""The first address of the service range, so pods reach the API server with no proxy."""
_KUBECTL = "kubectl", f"--kubeconfig={KUBECONFIG}", f"--namespace={NAMESPACE}"


def kubectl(*words, given=None):
    return command(*_KUBECTL, *words, given=given and json.dumps(given))


def get(kind, *options):
    return json.loads(kubectl("get", kind, "--output=json", *options))["items"]


def create(kind, name, version="v1", **fields):
    manifest = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}
    kubectl("apply", "--filename=-", given=manifest)


def start():
    """Start the control plane and the node, with the images loaded and one fictitious GPU."""
    _start_control_plane()
    runtime = machine.start_containerd()
    for image in machine.write_images():
        command("ctr", "--address", runtime, "--namespace", "k8s.io", "images", "import", image)
    _start_kubelet(runtime)
    kubectl("create", "namespace", NAMESPACE)
    _adapt_pods()


def _start_control_plane():
    key, certificate, tokens = (FOLDER / name for name in ("api.key", "api.crt", "tokens.csv"))
    command(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=rig"),
        *("-addext", f"subjectAltName=IP:{_API}", "-keyout", key, "-out", certificate),
    )
    tokens.write_text(f"{(token := secrets.token_hex())},admin,admin,system:masters\n")
    cluster = {"server": f"https://{_API}", "certificate-authority": str(certificate)}
    login = {
        "clusters": [{"name": "rig", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "admin"}}],
        "current-context": "rig",
    }
    KUBECONFIG.touch(0o600)
    KUBECONFIG.write_text(json.dumps(login))
    daemon("etcd", "etcd", "--data-dir=/var/lib/etcd")
    daemon(
        "apiserver",
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        *(f"--bind-address={_API}", f"--advertise-address={_API}", "--secure-port=443"),
        *("--service-cluster-ip-range=127.0.1.0/24", "--endpoint-reconciler-type=none"),
        *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
        *(f"--token-auth-file={tokens}", "--authorization-mode=RBAC"),
        f"--service-account-issuer=https://{_API}",
        *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    )
    until("the API server", lambda: succeeds(*_KUBECTL, "get", "--raw=/readyz"))
    common = f"--kubeconfig={KUBECONFIG}", "--leader-elect=false", "--secure-port=0"
    daemon("scheduler", "kube-scheduler", *common)
    daemon(
        "controllers",
        "kube-controller-manager",
        *common,
        *(f"--root-ca-file={certificate}", f"--service-account-private-key-file={key}"),
        "--flex-volume-plugin-dir=/var/lib/volume-plugins",
        "--node-monitor-grace-period=10m",  # a busy machine is not a lost node
    )


def _start_kubelet(runtime):
    # It insists on these settings. It gets files of its own, and the kernel's stay as they are.
    wanted = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}
    for setting, value in wanted.items():
        (private := FOLDER / Path(setting).name).write_text(f"{value}\n")
        command("mount", "--bind", private, f"/proc/sys/{setting}")
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{runtime}",
        "cgroupDriver": "cgroupfs",
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "featureGates": {"KubeletInUserNamespace": True},
        "oomScoreAdj": 0,
        "volumePluginDir": "/var/lib/volume-plugins",
        "localStorageCapacityIsolation": False,
        "evictionHard": {"memory.available": "0%"},
        "imageGCHighThresholdPercent": 100,
        "runtimeRequestTimeout": "10m",
        "podLogsDir": str(FOLDER / "pods"),
    }
    (configuration := FOLDER / "kubelet.json").write_text(json.dumps(settings))
    daemon(
        "kubelet",
        "kubelet",
        *(f"--config={configuration}", f"--kubeconfig={KUBECONFIG}"),
        "--cloud-provider=external",  # it refuses to find a loopback address for itself
    )
    until("the node", lambda: get("nodes"))
    status = {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "capacity": {"nvidia.com/gpu": "1"},
    }
    kubectl("patch", "node", "rig", "--subresource=status", "-p", json.dumps({"status": status}))
    kubectl("taint", "node", "rig", "node.cloudprovider.kubernetes.io/uninitialized-")


def _adapt_pods():
    """Give each pod the host's network, the code and small requests, so no manifest changes."""
    # A node without a network plug-in is never ready, though it can run such pods.
    tolerations = 'Object.spec.tolerations{key: "node.kubernetes.io/not-ready", operator: "Exists"}'
    folders = dict(enumerate(machine.mounts()))
    volume = "Object.spec.volumes"
    volumes = ", ".join(
        f'{volume}{{name: "host{n}", hostPath: {volume}.hostPath{{path: "{p}"}}}}'
        for n, p in folders.items()
    )
    mounts = ", ".join(
        f'Object.spec.containers.volumeMounts{{name: "host{n}", mountPath: "{p}", readOnly: true}}'
        for n, p in folders.items()
    )
    borrow = f"""Object{{spec: Object.spec{{hostNetwork: true, volumes: [{volumes}],
        containers: [Object.spec.containers{{
            name: object.spec.containers[0].name, volumeMounts: [{mounts}]}}]}}}}"""
    adjust = f"""[
        JSONPatch{{op: "add", path: "/spec/tolerations/-", value: {tolerations}}},
        JSONPatch{{op: "add", path: "/spec/containers/0/resources/requests/cpu", value: "100m"}},
        JSONPatch{{op: "add", path: "/spec/containers/0/resources/requests/memory", value: "64Mi"}},
        JSONPatch{{op: "add", path: "/spec/containers/0/resources/requests/ephemeral-storage",
                   value: "0"}}]"""
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {"resourceRules": [pods | {"operations": ["CREATE"]}]},
        "reinvocationPolicy": "Never",
        "mutations": [
            {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": borrow}},
            {"patchType": "JSONPatch", "jsonPatch": {"expression": adjust}},
        ],
    }
    version = "admissionregistration.k8s.io/v1beta1"
    create("MutatingAdmissionPolicy", "rig", version, spec=policy)
    create("MutatingAdmissionPolicyBinding", "rig", version, spec={"policyName": "rig"})
    trial = {
        "spec": {"containers": [{"name": "a", "image": "a", "resources": {"requests": {"cpu": 1}}}]}
    }
    words = "run", "trial", "--image=a", f"--overrides={json.dumps(trial)}", "--dry-run=server"
    until("the first service account", lambda: get("serviceaccounts"))
    until("the policy", lambda: "hostNetwork" in kubectl(*words, "--output=json"))
