"""Jobs as containers on the worker's Docker engine."""

from typing import Any

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources

CONFIGURATION: dict[str, Any] = {
    "image": "{{ image }}",
    "mem_limit": "{{ memory }}",
    "networks": "{{ networks }}",
    "volumes": "{{ volumes }}",
    "auto_remove": True,
    "container_create_kwargs": {"device_requests": "{{ devices }}"},
}


def variables(deploy: Deploy, resources: Resources, gpu: bool) -> dict[str, Any]:
    """Return the container's image, memory, networks, volumes and GPU.

    Parameters
    ----------
    deploy
        The `deploy` section.
    resources
        What the job needs.
    gpu
        Whether it gets a GPU.
    """
    return {
        "image": deploy.gpu_image if gpu else deploy.image,
        "memory": f"{round(resources.memory_gb * 1024)}m",
        "networks": [deploy.docker.network] if deploy.docker.network else [],
        "volumes": list(deploy.docker.volumes),
        "devices": [{"Driver": "nvidia", "Count": 1, "Capabilities": [["gpu"]]}] if gpu else [],
    }


def job(name: str, configuration: dict[str, Any]) -> dict[str, Any]:
    """Return the container, which is its configuration as it is.

    Parameters
    ----------
    name
        The job's name.
    configuration
        `CONFIGURATION` with its placeholders filled in.
    """
    return configuration
