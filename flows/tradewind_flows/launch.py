"""Starting the flow from a command: quietly, and on Prefect's embedded server if no API is set."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tradewind.errors import TradewindError
from tradewind.progress import log_to_console, working
from tradewind.redaction import redact
from tradewind_flows.executors.embedded_server import EmbeddedServer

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


def run_update(
    config: str,
    root: str | None,
    simulate: bool = False,
    processes: int | None = None,
    scheduled: bool = False,
) -> list[dict[str, Any]]:
    """Run the update flow, and return its steps.

    The embedded server takes seconds to start. Its imports therefore run beside ours, and the work
    begins without it. When there is no work, it never serves.

    Parameters
    ----------
    config, root, simulate
        As for the flow `update`.
    processes
        Overrides `local.processes`.
    scheduled
        Start only the jobs that a scheduled update would.
    """
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    with _unwinding_at_sigterm(), ExitStack() as prefect, ExitStack() as work:
        is_named = os.environ.get("PREFECT_API_URL")
        server = None if is_named else prefect.enter_context(EmbeddedServer())
        # Only now, as Prefect reads the environment when it is imported, and these take a second.
        from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

        from tradewind.config.executors import CORES
        from tradewind.engine.job import Start
        from tradewind_flows.executors.back_ends import head_start
        from tradewind_flows.project import open_project
        from tradewind_flows.scheduler import journal
        from tradewind_flows.scheduler.scheduler import manual_start

        settings, store = open_project(config, root)
        store.check()
        if processes:
            CORES.check(processes, "--processes", "Give fewer.")
            local = settings.local.model_copy(update={"processes": processes})
            settings = settings.model_copy(update={"local": local})
        may_start: Start = "always" if scheduled else manual_start(simulate)
        log_to_console()
        scheduler = work.enter_context(head_start(config, settings, store, may_start))
        if api := get_current_settings().api.url:
            prefect.close()  # a profile has named a server
            with journal.heartbeat(store):
                _check_api(api)
        elif work.enter_context(scheduler).is_quiet():
            return [step.model_dump() for step in scheduler.run().steps.values()]
        else:
            server = server or prefect.enter_context(EmbeddedServer())
            server.start()
        from tradewind_flows.update import update

        if server and not api:
            scheduler.work_until(server.has_settled)
            with working("starting Prefect"):
                prefect.enter_context(temporary_settings({PREFECT_API_URL: server.url()}))
            # Last in, first out: logs and events must be sent before the server stops.
            prefect.callback(_flush)
        log_to_console()
        return update(config, root, simulate, scheduled=scheduled)


def _check_api(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise TradewindError(
                f"Prefect's API at {redact(url)} does not answer. "
                "Start it, or unset PREFECT_API_URL to use the embedded server."
            )


class _Terminated(BaseException):
    """SIGTERM has arrived."""


@contextmanager
def _unwinding_at_sigterm() -> Iterator[None]:
    """Let SIGTERM end the process only after the block has stopped its workers and Slurm jobs."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    received = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait
        raise _Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            signal.raise_signal(signal.SIGTERM)


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=5)
