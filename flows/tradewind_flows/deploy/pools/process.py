"""Jobs as processes beside the worker. They share its machine, which limits nothing."""

from typing import Any

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources

CONFIGURATION: dict[str, Any] = {}


def variables(deploy: Deploy, resources: Resources, gpu: bool) -> dict[str, Any]:
    """Return no variables: a process takes what its machine has.

    Parameters
    ----------
    deploy
        The `deploy` section.
    resources
        What the job needs.
    gpu
        Whether it gets a GPU.
    """
    return {}


def job(name: str, configuration: dict[str, Any]) -> dict[str, Any]:
    """Return the process, which is its configuration as it is.

    Parameters
    ----------
    name
        The job's name.
    configuration
        `CONFIGURATION` with its placeholders filled in.
    """
    return configuration
