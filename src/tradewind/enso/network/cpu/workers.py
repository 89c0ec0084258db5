"""Threads, and the memory that the kernels work in."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise

import numpy as np
import torch

from tradewind.enso.network.cpu.lanes import LANES

_lent: ContextVar[int] = ContextVar("threads lent by torch", default=0)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="tradewind-kernel")


@contextmanager
def torch_threads_lent() -> Iterator[None]:
    """Give the calling thread's share of the cores to the kernels, and leave torch one.

    After each of its own small operations torch's idle threads would spin, and halve the kernels'
    speed.
    """
    threads = torch.get_num_threads()
    token = _lent.set(_lent.get() or threads)
    torch.set_num_threads(1)
    try:
        # That call also set the default for threads yet to start: put it back from another thread.
        _pool(os.getpid()).submit(torch.set_num_threads, _lent.get()).result()
        yield
    finally:
        torch.set_num_threads(threads)
        _lent.reset(token)


def in_parallel(work: Callable[[int, int], None], tasks: int) -> None:
    """Share `range(tasks)` out as `work(begin, end)`, over as many threads as torch is allowed."""
    threads = min(tasks, _lent.get() or torch.get_num_threads())
    ends = [tasks * thread // threads for thread in range(1, threads + 1)]
    others = [_pool(os.getpid()).submit(work, *span) for span in pairwise(ends)]
    try:
        work(0, ends[0])
    finally:
        wait(others)
    for other in others:
        other.result()


def cells(*shape: int, allocate: Callable[..., np.ndarray] = np.zeros) -> np.ndarray:
    """A float32 array (*shape, lane) whose cells each fill one cache line."""
    size = math.prod(shape) * LANES
    memory = allocate(size + LANES, np.float32)
    skip = -(memory.ctypes.data // 4) % LANES
    return memory[skip : skip + size].reshape(*shape, LANES)


def padded_cells(channels: int, height: int, width: int) -> np.ndarray:
    """Zeros for padded maps: even sizes, and a border of one cell."""
    return cells(channels, height + height % 2 + 2, width + width % 2 + 2)


def lane_starts(rows: np.ndarray, map_size: int) -> np.ndarray:
    """(..., group, lane): where each row's map begins. Spare lanes repeat the last."""
    lanes = np.arange(math.ceil(rows.shape[-1] / LANES) * LANES).reshape(-1, LANES)
    return rows.take(lanes, axis=-1, mode="clip") * map_size
