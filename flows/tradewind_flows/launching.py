"""Starting the flow from a command: quietly, and on Prefect's embedded server if no API is set."""

import os
from typing import Any

from tradewind.errors import TradewindError
from tradewind.progress import log_to_console, working
from tradewind_flows.project import open_project
from tradewind_flows.steps import Walk, by_hand

_DEFAULTS = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "DO_NOT_TRACK": "1",
    # Our own lines go to the console. Prefect's, with their tracebacks, go to its API alone.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}


def run_update(config: str, root: str | None, simulate: bool = False) -> list[dict[str, Any]]:
    """The steps. The embedded server takes seconds to start, so it is not started for nothing."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    from prefect.settings import get_current_settings

    if not (api := get_current_settings().api.url):
        walk = Walk(*open_project(config, root), may_start=by_hand(simulate))
        if walk.settle():
            return walk.outcome
    with working("starting Prefect"):
        from prefect import get_client

        from tradewind_flows.update import update

        with get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise TradewindError(
                    f"Prefect's API at {api} does not answer. "
                    "Start it, or unset PREFECT_API_URL to use the embedded server."
                )
    log_to_console()
    return update(config, root, simulate)
