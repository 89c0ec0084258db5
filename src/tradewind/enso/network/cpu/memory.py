"""Arrays for the kernels to work in."""

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tradewind.learning.simd import LANES

_own = threading.local()


@contextmanager
def memory_recycled() -> Iterator[None]:
    """Reuse this thread's large arrays: fresh pages from the system cost a fifth of a step."""
    _own.spare = []
    try:
        yield
    finally:
        _own.spare = None


def _floats(size: int) -> np.ndarray:
    spare: list[np.ndarray] | None = getattr(_own, "spare", None)
    if spare is None or size < 2**15:
        return np.empty(size, np.float32)
    fitting = [(len(block), number) for number, block in enumerate(spare) if len(block) >= size]
    block = spare.pop(min(fitting)[1]) if fitting else np.empty(size, np.float32)
    # Views of an array made from a buffer keep that array alive, so it dies with the last of them.
    loan = np.frombuffer(block.data, np.float32, size)
    weakref.finalize(loan, spare.append, block)
    return loan


def cells(*shape: int, zeroed: bool = True) -> np.ndarray:
    """A float32 array (*shape, lane) whose cells each fill one cache line."""
    size = math.prod(shape) * LANES
    memory = _floats(size + LANES)
    if zeroed:
        memory.fill(0)
    skip = -(memory.ctypes.data // 4) % LANES
    return memory[skip : skip + size].reshape(*shape, LANES)


def padded_cells(channels: int, height: int, width: int) -> np.ndarray:
    """Zeros for padded maps: even sizes, and a border of one cell."""
    return cells(channels, height + height % 2 + 2, width + width % 2 + 2)


def lane_starts(rows: np.ndarray, map_size: int) -> np.ndarray:
    """(..., group, lane): where each row's map begins. Spare lanes repeat the last."""
    lanes = np.arange(math.ceil(rows.shape[-1] / LANES) * LANES).reshape(-1, LANES)
    return rows.take(lanes, axis=-1, mode="clip") * map_size
