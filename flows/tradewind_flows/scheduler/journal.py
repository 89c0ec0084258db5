"""What `status` knows of past updates: what they left undone, and whether the last one ended."""

import os
import socket
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import psutil
from pydantic import BaseModel, Field, ValidationError

from tradewind.config import Config
from tradewind.errors import explain
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind_flows.scheduler.configurations import Confirmation
from tradewind_flows.scheduler.steps import FINISHED, STOPPED, State, Step

_PATH, _RUNNING = "updates/latest.json", "updates/running.json"
_HEARTBEAT = timedelta(minutes=1)
SILENCE = timedelta(minutes=10)
"""After this long without a heartbeat, an update counts as dead."""


class Journal(BaseModel):
    """How the steps of past updates ended. It is stored as `updates/latest.json`."""

    checked: dict[str, date] = {}
    """When each ingest and release last ended without an error."""
    unfinished: dict[str, tuple[State, str]] = {}
    """The state and reason of each step that the last update left neither current nor done."""
    others: dict[str, tuple[State, str]] = {}
    """The same from earlier updates, for studies and sources that the last one did not have."""
    confirmed: dict[str, Confirmation] = {}
    """For each study, the configuration whose result its release was last found to be."""

    def unfinished_for(self, config: Config) -> dict[str, tuple[State, str]]:
        """Return the state and reason of each unfinished step that concerns a configuration.

        Parameters
        ----------
        config
            The configuration. Its steps from earlier updates count too, if the last update did not
            have them.
        """
        return {n: end for n, end in self.others.items() if _within(n, config)} | self.unfinished


def _now() -> datetime:
    return datetime.now(UTC)


def _machine() -> str:
    """The same wherever a process id means the same. Containers may share a host's name."""
    namespace = Path("/proc/self/ns/pid")
    return digest([socket.gethostname(), namespace.exists() and str(namespace.readlink())])[:16]


class Running(BaseModel):
    """An update that has begun and has not recorded its end."""

    started: datetime = Field(default_factory=_now)
    heartbeat: datetime = Field(default_factory=_now)
    machine: str = Field(default_factory=_machine)
    process: int = Field(default_factory=os.getpid)
    error: str | None = None

    def failure(self) -> str | None:
        """Say why the update will never end, or return None if it is still running."""
        update = f"the update that began on {self.started:%Y-%m-%d at %H:%M} UTC"
        if self.error:
            return f"{update} stopped: {self.error}"
        if _now() - self.heartbeat > SILENCE or self._has_exited():
            return f"{update} did not finish. It was killed, or could not write. Run it again"
        return None

    def _has_exited(self) -> bool:
        try:
            return (
                self.machine == _machine()
                and psutil.Process(self.process).status() == psutil.STATUS_ZOMBIE
            )
        except psutil.NoSuchProcess:
            return True


def today() -> date:
    """Return today's date in UTC."""
    return _now().date()


def read(root: Root) -> Journal | None:
    """Return the journal, or None if it is absent or damaged. The next update rewrites it.

    Parameters
    ----------
    root
        The store.
    """
    try:
        return Journal.model_validate_json(root.read(_PATH) or b"")
    except ValidationError:
        return None


def running(root: Root) -> Running | None:
    """Return the update that began last, unless it has recorded its end.

    Parameters
    ----------
    root
        The store.
    """
    if (data := root.read(_RUNNING)) is None:
        return None
    try:
        return Running.model_validate_json(data)
    except ValidationError:
        return Running(error=f"{_RUNNING} is damaged")


def begin(root: Root, update: Running | None = None) -> Running:
    """Record that an update has begun. Until it calls `record`, its death counts as a failure.

    Parameters
    ----------
    root
        The store.
    update
        The record to write. By default a new one, for this process.
    """
    update = update or Running()
    try:
        root.replace(_RUNNING, update.model_dump_json(indent=1).encode())
    except OSError:
        # On a full disk the failure cannot be written, but the last success can be deleted.
        for path in (_PATH, _RUNNING):
            with suppress(OSError):
                root.remove(path)
        raise
    return update


@contextmanager
def heartbeat(root: Root) -> Iterator[None]:
    """Begin an update, and show other machines that it is alive for as long as the block lasts.

    Parameters
    ----------
    root
        The store.
    """
    update, ended = begin(root), threading.Event()

    def beat() -> None:
        while not ended.wait(_HEARTBEAT.total_seconds()):
            with suppress(Exception):  # the update's own writes will report a lasting error
                alive = update.model_copy(update={"heartbeat": _now()})
                root.replace(_RUNNING, alive.model_dump_json(indent=1).encode())

    (thread := threading.Thread(target=beat, daemon=True)).start()
    with _recording_errors(root, update):
        try:
            yield
        finally:
            ended.set()
            thread.join()


@contextmanager
def _recording_errors(root: Root, update: Running | None = None) -> Iterator[None]:
    """Leave a note for `status` if the block raises, since the process may live on."""
    try:
        yield
    except BaseException as error:
        cause = explain(error) if isinstance(error, Exception) else "it was interrupted"
        with suppress(Exception):
            begin(root, (update or Running()).model_copy(update={"error": cause}))
        raise


def record(
    root: Root, config: Config, steps: Iterable[Step], confirmed: Mapping[str, Confirmation]
) -> None:
    """Store how each step of an update ended, and then that the update has ended.

    Parameters
    ----------
    root, config
        The store and the configuration.
    steps
        The outcome of each step.
    confirmed
        For each study, the release that is this configuration's result.
    """
    stored = read(root)
    last = stored or Journal()
    now = Journal(checked=dict(last.checked), confirmed=last.confirmed | dict(confirmed))
    earlier = last.others | last.unfinished
    now.others = {name: end for name, end in earlier.items() if not _within(name, config)}
    for step in steps:
        now.others.pop(step.name, None)
        if step.state not in FINISHED:
            now.unfinished[step.name] = step.state, step.reason
        if step.kind != "job" and step.state not in STOPPED:
            now.checked[step.name] = today()
    with _recording_errors(root):
        if now != stored:
            root.replace(_PATH, now.model_dump_json(indent=1).encode())
        root.remove(_RUNNING)


def _within(step: str, config: Config) -> bool:
    """Whether a step belongs to one of a configuration's studies or sources."""
    archives = config.cmip6.names_a_place
    names = [*config.studies, *config.sources, *(["cmip6", "cmip6-output"] if archives else [])]
    return step.partition("/")[0] in names
