"""Starting the flow from a command: quietly, and on Prefect's embedded server if no API is set."""

import os
from contextlib import ExitStack
from typing import Any

from tradewind.errors import TradewindError
from tradewind.progress import log_to_console, working
from tradewind.redaction import redact
from tradewind_flows.executors.embedded_server import embedded_server
from tradewind_flows.project import open_project
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.scheduler import Scheduler, manual_start

_DEFAULTS = {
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
    """Run the update flow, and return its steps.

    The embedded server takes seconds to start, so it is not started when there is no work.

    Parameters
    ----------
    config, root, simulate
        As for the flow `update`.
    """
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    # Only now, as Prefect reads the environment when it is imported.
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    settings, store = open_project(config, root)
    if not (api := get_current_settings().api.url):
        scheduler = Scheduler(settings, store, may_start=manual_start(simulate))
        if scheduler.finish_if_current():
            return [step.model_dump() for step in scheduler.steps.values()]
    with ExitStack() as stack:
        with journal.heartbeat(store), working("starting Prefect"):
            if not api:
                api = stack.enter_context(embedded_server())
                stack.enter_context(temporary_settings({PREFECT_API_URL: api}))
                # Last in, first out: logs and events must be sent before the server stops.
                stack.callback(_flush)
            from prefect import get_client

            from tradewind_flows.update import update

            with get_client(sync_client=True) as client:
                if client.api_healthcheck():
                    raise TradewindError(
                        f"Prefect's API at {redact(api)} does not answer. "
                        "Start it, or unset PREFECT_API_URL to use the embedded server."
                    )
        log_to_console()
        return update(config, root, simulate)


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=5)
