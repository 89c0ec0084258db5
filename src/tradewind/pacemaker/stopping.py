"""Shutting down gracefully: a run finishes its step and saves before a signal takes effect."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

Stopping = Callable[[], bool]
"""Returns whether the work should now save its state and return."""


def uninterrupted(work: Callable[[Stopping], None]) -> None:
    """Do the work in another thread, where Ctrl-C, SIGTERM or a time-out cannot break a step.

    The signal or exception takes effect once the work has returned. An existing SIGTERM handler
    stays in place, and stops the work by raising, because Prefect kills a job at once if it finds
    its own handler replaced.

    Parameters
    ----------
    work
        Receives a function that tells it when to stop, which it should call after each step.
    """
    stop = threading.Event()
    # Only the main thread may set a handler.
    unhandled = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    )
    terminated = []
    if unhandled:
        signal.signal(signal.SIGTERM, lambda number, _: terminated.append(number))
    try:
        with ThreadPoolExecutor(1, "steps") as thread:
            try:
                done = thread.submit(
                    copy_context().run, work, lambda: stop.is_set() or bool(terminated)
                )
                # Poll, since a signal that is delivered to another thread would not end a wait.
                while wait([done], 0.05).not_done:
                    pass
            finally:
                stop.set()
        done.result()
    finally:
        if unhandled:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if terminated:
            signal.raise_signal(signal.SIGTERM)
