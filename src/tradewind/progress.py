"""Telling the user how long work is going: a bar on a terminal, plain lines elsewhere."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn as Bar
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from tradewind.redaction import conceal

log = logging.getLogger("tradewind")
_console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
_bars = Progress(
    SpinnerColumn(),
    TextColumn("{task.description}", markup=False),
    Bar(),
    TextColumn("{task.fields[count]}"),
    TimeElapsedColumn(),
    console=_console,
    transient=True,
)
_bars_lock = threading.Lock()
_SECONDS_BETWEEN_LINES = 30

Report = Callable[[int, int], None]
"""Takes the steps done and the most there can be."""


def _conceal(record: logging.LogRecord) -> bool:
    """No handler, whether the console's, Prefect's or the user's, gets an address's secrets."""
    record.msg, record.args = conceal(record.getMessage()), None
    return True


log.addFilter(_conceal)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _console.print(self.format(record))


def log_to_console() -> None:
    """Send the log to standard error, above any progress bar. This is idempotent."""
    handler = _Handler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.handlers = [*(h for h in log.handlers if not isinstance(h, _Handler)), handler]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def working(name: str) -> Iterator[Report]:
    """Show that some work is under way, and yield the function that takes its progress.

    Parameters
    ----------
    name
        The label of the bar or of the log lines.
    """
    if _console.is_terminal:
        with _bar(name) as task:
            yield lambda done, most: _bars.update(
                task, completed=done, total=most, count=f"{done}/{most}"
            )
        return
    last = time.monotonic()

    def report(done: int, most: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log.info("%s: %d of at most %d", name, done, most)

    yield report


@contextmanager
def _bar(name: str) -> Iterator[TaskID]:
    """Steps that run at once share one display, which lasts as long as any of them."""
    with _bars_lock:
        task = _bars.add_task(name, total=None, count="")
        _bars.start()
    try:
        yield task
    finally:
        with _bars_lock:
            _bars.remove_task(task)
            if not _bars.tasks:
                _bars.stop()
