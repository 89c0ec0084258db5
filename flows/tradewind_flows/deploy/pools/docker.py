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


def variables(deploy: Deploy, needs: Resources, gpu: bool) -> dict[str, Any]:
    return {
        "image": deploy.gpu_image if gpu else deploy.image,
        "memory": f"{round(needs.memory_gb * 1024)}m",
        "networks": [deploy.docker.network] if deploy.docker.network else [],
        "volumes": list(deploy.docker.volumes),
        "devices": [{"Driver": "nvidia", "Count": 1, "Capabilities": [["gpu"]]}] if gpu else [],
    }


def job(name: str, configuration: dict[str, Any]) -> dict[str, Any]:
    return configuration
