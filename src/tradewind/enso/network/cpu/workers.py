"""The thread pool that runs the CPU kernels, which release the GIL."""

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
from tradewind.learning.kernels import kernels_enabled

Spans = Iterator[tuple[int, int]]
"""Ranges (begin, end) of task numbers, from an iterator that several threads share."""

# The number of threads that torch had when the current `kernel_session` began, or 0 outside one.
_session_threads: ContextVar[int] = ContextVar("kernel threads", default=0)
_thread_count_lock = threading.Lock()


def _limit_torch_to_one_thread() -> int:
    """Limit torch's operations in this thread to one core, and return how many they had."""
    with _thread_count_lock:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        # That also changed the default for threads that start later. Setting the count from a
        # throwaway thread restores the default without affecting this thread.
        other = threading.Thread(target=torch.set_num_threads, args=(threads,))
        other.start()
        other.join()
    return threads


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return the pool of the process with this id. Threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "tradewind-kernel", _limit_torch_to_one_thread)


@contextmanager
def kernel_session() -> Iterator[None]:
    """Give the calling thread's cores to the kernels, and recycle their memory, in a `with` block.

    Torch is limited to one thread meanwhile, because its idle threads would busy-wait after each of
    its small operations and slow the kernels down. A nested session does nothing, and neither does
    one with the kernels off, where torch needs all its threads.
    """
    if _session_threads.get() or not kernels_enabled():
        yield
        return
    threads = _limit_torch_to_one_thread()
    token = _session_threads.set(threads)
    try:
        with memory_recycled():
            yield
    finally:
        _session_threads.reset(token)
        with _thread_count_lock:
            torch.set_num_threads(threads)


def in_parallel(work: Callable[[Spans], None], tasks: int) -> None:
    """Share tasks among as many threads as torch is allowed, including the calling thread.

    The threads take spans of tasks until none is left. Spans get shorter toward the end, so that a
    thread on a busy core does not keep the others waiting.

    Parameters
    ----------
    work
        Called once in each thread, with the shared iterator of spans.
    tasks
        The number of tasks.
    """
    threads = min(tasks, _session_threads.get() or torch.get_num_threads())
    ends = [0]
    while ends[-1] < tasks:
        ends.append(ends[-1] + math.ceil((tasks - ends[-1]) / (2 * threads)))
    # Threads can share a list's iterator, because the GIL makes each `next` atomic.
    spans = iter(list(pairwise(ends)))
    others = [_pool(os.getpid()).submit(work, spans) for _ in range(threads - 1)]
    try:
        work(spans)
    finally:
        # Even after an error, the other threads must finish before their arrays are reused.
        wait(others)
    for other in others:
        other.result()
