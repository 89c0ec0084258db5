"""Jobs as Vertex AI custom jobs."""

import math
from typing import Any

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind_flows.deploy.pools.limits import deadline_seconds

_CORES = (4, 8, 16, 32, 64, 96)
"""The sizes of `n1-highmem`."""
_USABLE_GB_PER_CORE = 6

CONFIGURATION: dict[str, Any] = {
    "region": "{{ region }}",
    "job_spec": {
        "service_account_name": "{{ service_account }}",
        "maximum_run_time_hours": "{{ hours }}",
        "worker_pool_specs": [
            {
                "replica_count": 1,
                "container_spec": {
                    "image_uri": "{{ image }}",
                    # Vertex AI puts this in place of the image's entry point.
                    "command": ["tini", "--", "prefect", "flow-run", "execute"],
                },
                "machine_spec": "{{ machine }}",
                "disk_spec": {"boot_disk_type": "pd-ssd", "boot_disk_size_gb": 200},
            }
        ],
    },
}


def variables(deploy: Deploy, resources: Resources, gpu: bool) -> dict[str, Any]:
    """Return the custom job's image, region, account, time limit and machine.

    Parameters
    ----------
    deploy
        The `deploy` section.
    resources
        What the job needs.
    gpu
        Whether it gets a GPU.
    """
    vertex = deploy.vertex
    assert vertex
    with_gpu = {
        "machine_type": vertex.gpu_machine,
        "accelerator_type": vertex.accelerator,
        "accelerator_count": 1,
    }
    return {
        "image": deploy.gpu_image if gpu else deploy.image,
        "region": vertex.region,
        "service_account": vertex.service_account,
        "hours": math.ceil(deadline_seconds(resources) / 3600),
        "machine": with_gpu
        if gpu
        else {"machine_type": _machine(deploy.cpus, resources.memory_gb)},
    }


def job(name: str, configuration: dict[str, Any]) -> dict[str, Any]:
    """Return the custom job, with the environment in its container.

    Parameters
    ----------
    name
        The job's name.
    configuration
        `CONFIGURATION` with its placeholders filled in.
    """
    container = configuration["job_spec"]["worker_pool_specs"][0]["container_spec"]
    container["env"] = [{"name": k, "value": v} for k, v in configuration.pop("env").items()]
    return configuration


def _machine(cpus: int, memory_gb: float) -> str:
    for cores in _CORES:
        if cores >= cpus and cores * _USABLE_GB_PER_CORE >= memory_gb:
            return f"n1-highmem-{cores}"
    raise TradewindError(
        f"no Vertex AI machine has {cpus} cores and {memory_gb:g} GB. Lower `deploy.cpus`."
    )
