"""Allocate the aligned arrays that the CPU kernels work in."""

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tradewind.learning.kernels import LANES

_thread_state = threading.local()


@contextmanager
def memory_recycled() -> Iterator[None]:
    """Reuse the large arrays that this thread allocates inside a `with` block.

    Without this, getting fresh pages from the operating system costs a fifth of a training step.
    """
    _thread_state.free = []
    try:
        yield
    finally:
        _thread_state.free = None


def _floats(size: int) -> np.ndarray:
    """Return uninitialised float32 memory, from the smallest free block that fits if any does."""
    free: list[np.ndarray] | None = getattr(_thread_state, "free", None)
    if free is None or size < 2**15:
        return np.empty(size, np.float32)
    fitting = [(len(block), number) for number, block in enumerate(free) if len(block) >= size]
    block = free.pop(min(fitting)[1]) if fitting else np.empty(size, np.float32)
    # Views of an array made from a buffer keep that array alive. Its finaliser therefore returns
    # the block to the free list only when the last view is gone.
    view = np.frombuffer(block.data, np.float32, size)
    weakref.finalize(view, free.append, block)
    return view


def cells(*shape: int, zeroed: bool = True) -> np.ndarray:
    """Return a float32 array (*shape, lane), aligned so that each cell fills one cache line.

    Parameters
    ----------
    *shape
        The shape without the last axis of 16 lanes.
    zeroed
        Whether to fill it with zeros. Pass False if a kernel will write every cell.
    """
    size = math.prod(shape) * LANES
    memory = _floats(size + LANES)
    if zeroed:
        memory.fill(0)
    # The number of floats up to the next 64-byte boundary.
    skip = -(memory.ctypes.data // 4) % LANES
    return memory[skip : skip + size].reshape(*shape, LANES)


def padded_cells(channels: int, height: int, width: int) -> np.ndarray:
    """Return zeros (channel, lat, lon, lane) to hold maps and their zero padding.

    Each size is rounded up to an even number and given a border of one cell, so that a kernel can
    read a complete pooling window and its neighbours without testing for the edge.

    Parameters
    ----------
    channels
        The number of channels.
    height, width
        The (lat, lon) size without padding.
    """
    return cells(channels, height + height % 2 + 2, width + width % 2 + 2)


def lane_starts(rows: np.ndarray, map_size: int) -> np.ndarray:
    """Return where each lane's sample begins in the flattened maps, as (..., group, lane).

    Parameters
    ----------
    rows
        Sample numbers, as (..., batch). Lanes beyond the batch repeat its last sample, so that
        reading them is safe.
    map_size
        The number of values in one map.
    """
    lanes = np.arange(math.ceil(rows.shape[-1] / LANES) * LANES).reshape(-1, LANES)
    return rows.take(lanes, axis=-1, mode="clip") * map_size
