"""The threads that run the kernels."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise

import torch

from tradewind.enso.network.cpu.memory import memory_recycled

Spans = Iterator[tuple[int, int]]

_lent: ContextVar[int] = ContextVar("threads lent by torch", default=0)
_switching = threading.Lock()


def _confine_torch() -> int:
    """Keep torch's operations in this thread to one core, and return how many they had."""
    with _switching:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        # That also set the default for threads yet to start, which another thread can put back.
        other = threading.Thread(target=torch.set_num_threads, args=(threads,))
        other.start()
        other.join()
    return threads


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "tradewind-kernel", _confine_torch)


@contextmanager
def kernel_session() -> Iterator[None]:
    """Recycle memory, and give the calling thread's cores to the kernels.

    Otherwise torch's idle threads spin after each of its small operations, at the kernels' expense.
    """
    if _lent.get():
        yield
        return
    threads = _confine_torch()
    token = _lent.set(threads)
    try:
        with memory_recycled():
            yield
    finally:
        _lent.reset(token)
        with _switching:
            torch.set_num_threads(threads)


def in_parallel(work: Callable[[Spans], None], tasks: int) -> None:
    """Call `work` once in each of as many threads as torch is allowed.

    The threads draw (begin, end) spans of `range(tasks)` until none is left. Spans shrink toward
    the end, so that a thread that shares its core holds nobody up.
    """
    threads = min(tasks, _lent.get() or torch.get_num_threads())
    ends = [0]
    while ends[-1] < tasks:
        ends.append(ends[-1] + math.ceil((tasks - ends[-1]) / (2 * threads)))
    spans = iter(list(pairwise(ends)))
    others = [_pool(os.getpid()).submit(work, spans) for _ in range(threads - 1)]
    try:
        work(spans)
    finally:
        wait(others)
    for other in others:
        other.result()
