"""Telling a flow run that lives from one that Prefect only believes to be running.

A lost machine reports no end, and neither does a container that dies while the API is down. So each
deployed run keeps in the store the time by which it will write again. Unlike a lease in Prefect,
this needs no server, and a failure to write it stops nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import TerminationSignal

from tradewind.config.deployment import Deploy
from tradewind.store.root import Root, concurrently
from tradewind_flows.deploy.pools.limits import START_SECONDS

_FOLDER = "updates/heartbeats"
_BEATS_IN_SILENCE = 10


@contextmanager
def heartbeat(root: Root, deploy: Deploy, run: FlowRun) -> Iterator[None]:
    """Show that a flow run is alive, for as long as the block lasts.

    Parameters
    ----------
    root, deploy
        The store and the `deploy` section.
    run
        The flow run of this process.
    """
    silence, ended = 60 * deploy.silence_minutes, Event()

    def promise(seconds: float) -> None:
        due = datetime.now(UTC) + timedelta(seconds=seconds)
        with suppress(Exception):  # the run's own writes will report a lasting error
            root.replace(f"{_FOLDER}/{run.id}", due.isoformat().encode())

    def beat() -> None:
        while not ended.wait(silence / _BEATS_IN_SILENCE):
            promise(silence)

    promise(silence)
    (thread := Thread(target=beat, daemon=True)).start()
    try:
        try:
            yield
        finally:
            ended.set()
            thread.join()
    except TerminationSignal:
        if deploy.type == "kubernetes":  # the run stays `Running` while its next pod waits
            promise(START_SECONDS)
        raise


def why_lost(root: Root, deploy: Deploy, run: FlowRun) -> str | None:
    """Say why an unfinished flow run will never end, or return None if it may.

    Parameters
    ----------
    root, deploy
        The store and the `deploy` section.
    run
        The flow run, as Prefect has it now.
    """
    assert run.state
    now = datetime.now(UTC)
    age = (now - run.state.timestamp).total_seconds()
    if run.state.is_running() or run.state.is_cancelling():
        if age > 60 * deploy.silence_minutes and _is_overdue(root, str(run.id)):
            return f"it gave no sign of life for {deploy.silence_minutes:g} minutes."
    elif age > START_SECONDS and not run.state.is_paused():
        return f"it did not start in {START_SECONDS / 3600:g} h."
    return None


def sweep(root: Root) -> None:
    """Delete the heartbeats that are overdue, which say no more than an absent one.

    Parameters
    ----------
    root
        The store.
    """

    def remove(name: str) -> None:
        if _is_overdue(root, name):
            root.remove(f"{_FOLDER}/{name}")

    # A name with a dot is the draft of a heartbeat that is being written.
    concurrently(remove, [name for name in root.list(_FOLDER) if "." not in name])


def _is_overdue(root: Root, name: str) -> bool:
    try:
        due = datetime.fromisoformat((root.read(f"{_FOLDER}/{name}") or b"").decode())
    except ValueError:
        return True
    return due < datetime.now(UTC)
