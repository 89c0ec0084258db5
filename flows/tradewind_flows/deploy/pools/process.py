"""Jobs as processes beside the worker. They share its machine, which limits nothing."""

from typing import Any

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources

CONFIGURATION: dict[str, Any] = {}


def variables(deploy: Deploy, needs: Resources, gpu: bool) -> dict[str, Any]:
    return {}


def job(name: str, configuration: dict[str, Any]) -> dict[str, Any]:
    return configuration
