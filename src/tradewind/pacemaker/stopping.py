"""Work that ends its step and saves before a signal takes its course."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

Stopping = Callable[[], bool]
"""Whether to save and return."""


def uninterrupted(work: Callable[[Stopping], None]) -> None:
    """Do the work in another thread, where Ctrl-C, SIGTERM or a time-out cannot break a step.

    A handler of SIGTERM stays in place, and stops the work by raising: Prefect kills a job at once
    if it finds its own handler replaced.
    """
    stop = threading.Event()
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
                while wait([done], 0.05).not_done:  # a signal to another thread wakes no wait
                    pass
            finally:
                stop.set()
        done.result()
    finally:
        if unhandled:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if terminated:
            signal.raise_signal(signal.SIGTERM)
