"""Jobs as Kubernetes Jobs. Prefect's own template has no place for a GPU, and drops the request."""

from typing import Any

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind_flows.deploy.pools.limits import INTERRUPTED, STOP_SECONDS, deadline_seconds

_GPU = "nvidia.com/gpu"

_NOT_TO_BE_SCALED_DOWN = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
_NOT_TO_BE_DISRUPTED = {"karpenter.sh/do-not-disrupt": "true"}
"""Not for GPU pods: Karpenter would not pass a spot machine's warning on to them."""

_REPLACEMENT = {
    # With 0 Prefect would reschedule an interrupted run, and then mark it as crashed when it
    # sees the failed Job. With 1 it leaves the run to Kubernetes, which replaces the pod.
    "backoffLimit": 1,
    "podReplacementPolicy": "Failed",  # only once the old pod has saved its state and gone
    "podFailurePolicy": {
        "rules": [
            # Evicted or pre-empted, or its node is lost.
            {
                "action": "Ignore",
                "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}],
            },
            # Deleted.
            {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [INTERRUPTED]}},
        ]
    },
}

_CONTAINER = {
    "name": "prefect-job",
    "image": "{{ image }}",
    "args": ["python", "-m", "tradewind_flows.deploy.pod"],
    "env": "{{ env }}",
    "envFrom": [{"secretRef": {"name": "{{ secret }}", "optional": True}}],
    "resources": "{{ resources }}",
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}

_POD = {
    # Prefect refuses a pod without these two. The cluster ignores them.
    "parallelism": 1,
    "completions": 1,
    "restartPolicy": "Never",
    "serviceAccountName": "{{ service_account }}",
    "automountServiceAccountToken": False,
    "enableServiceLinks": False,  # a Service called prefect-server would set PREFECT_SERVER_PORT
    "terminationGracePeriodSeconds": STOP_SECONDS,
    "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    "imagePullSecrets": "{{ pull_secrets }}",
    "nodeSelector": "{{ node_selector }}",
    "tolerations": "{{ tolerations }}",
    "containers": [_CONTAINER],
}

CONFIGURATION: dict[str, Any] = {
    "namespace": "{{ namespace }}",
    "job_manifest": {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"namespace": "{{ namespace }}", "labels": {}},
        "spec": {
            **_REPLACEMENT,
            "activeDeadlineSeconds": "{{ deadline_seconds }}",
            "ttlSecondsAfterFinished": 24 * 3600,
            "template": {"metadata": {"annotations": "{{ pod_annotations }}"}, "spec": _POD},
        },
    },
}


def variables(deploy: Deploy, resources: Resources, gpu: bool) -> dict[str, Any]:
    """Return the Job's image, account, resources, nodes and deadline.

    Parameters
    ----------
    deploy
        The `deploy` section.
    resources
        What the job needs.
    gpu
        Whether it gets a GPU.
    """
    cluster = deploy.kubernetes
    limits = {"memory": _mebibytes(resources.memory_gb)} | ({_GPU: "1"} if gpu else {})
    shared = {"cpu": str(deploy.cpus), "ephemeral-storage": _mebibytes(cluster.disk_gb)}
    return {
        "image": deploy.gpu_image if gpu else deploy.image,
        "namespace": cluster.namespace,
        "service_account": cluster.service_account,
        "secret": cluster.secret,
        "pull_secrets": [{"name": name} for name in cluster.image_pull_secrets],
        "pod_annotations": _NOT_TO_BE_SCALED_DOWN | ({} if gpu else _NOT_TO_BE_DISRUPTED),
        "resources": {"requests": limits | shared, "limits": limits},
        "node_selector": cluster.gpu_nodes if gpu else {},
        "tolerations": [{"key": _GPU, "operator": "Exists", "effect": "NoSchedule"}] if gpu else [],
        "deadline_seconds": deadline_seconds(resources),
    }


def job(name: str, configuration: dict[str, Any]) -> dict[str, Any]:
    """Return the Job manifest, as the cluster keeps it.

    Parameters
    ----------
    name
        The job's name.
    configuration
        `CONFIGURATION` with its placeholders filled in.
    """
    manifest = configuration["job_manifest"]
    manifest["metadata"]["name"] = name
    pod = manifest["spec"]["template"]["spec"]
    del pod["parallelism"], pod["completions"]
    pod["containers"][0]["env"] = [{"name": k, "value": v} for k, v in configuration["env"].items()]
    return manifest


def _mebibytes(gigabytes: float) -> str:
    return f"{round(gigabytes * 1024)}Mi"
