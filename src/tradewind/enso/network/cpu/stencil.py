"""The inner loops that training, inference and occlusion share.

Padded maps are (channel, lat, lon, lane), with an even number of cells and a border of zeros.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from tradewind.enso.network.block import SLOPE
from tradewind.learning.simd import (
    LANES,
    fma,
    load,
    load_2x2,
    store,
    store_transposed,
    where_positive,
    window,
)

# Without the runtime (`_nrt`) a view of an array costs no atomic count, and nothing can allocate.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inner = numba.njit(**_OPTIONS, **_INLINED)


def outer(function: Callable[..., None]) -> Any:
    """Compile an entry point, and cache it on disk.

    Numba notices edits only to the function's own file, so the name takes a hash of all it inlines.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources + repr(SLOPE).encode()):x}"
    return numba.njit(nogil=True, cache=True, **_OPTIONS)(function)


@inner
def convolve(padded: np.ndarray, kernel: np.ndarray, a: int, b: int, i: int, j: int) -> Any:
    """Output channels `a` and `b` in the pooling window (i, j): eight sums, kept in registers."""
    first = second = window(0)
    for channel in range(kernel.shape[2]):
        for down in range(3):
            for right in range(3):
                cells = load_2x2(padded, (channel, 2 * i + down, 2 * j + right))
                weights = kernel[down, right]
                first = fma(cells, weights[numba.uintp(channel), numba.uintp(a)], first)
                second = fma(cells, weights[numba.uintp(channel), numba.uintp(b)], second)
    return first, second


@inner
def activate(peak: Any, scale: float, shift: float) -> Any:
    """Normalisation and LeakyReLU."""
    value = fma(peak, scale, shift)
    return where_positive(value, value, value * SLOPE)


@inner
def gather(
    flat: np.ndarray, starts: np.ndarray, height: int, width: int, padded: np.ndarray
) -> None:
    """Put the map that begins at `flat[starts[n]]` into lane `n`."""
    for i in range(height):
        for j in range(0, width - LANES + 1, LANES):
            store_transposed(padded, (0, i + 1, j + 1), flat, starts, i * width + j)
        if width >= LANES:
            store_transposed(
                padded, (0, i + 1, width - LANES + 1), flat, starts, (i + 1) * width - LANES
            )
            continue
        for j in range(width):
            for lane in range(LANES):
                padded[0, i + 1, j + 1, lane] = flat[starts[lane] + i * width + j]


@inner
def stage(job: Any, learner: int, group: int, padded: np.ndarray) -> None:
    """Write one task's input. Spare lanes become zero, so that they add to no sum."""
    live = load(job.live, (group,))
    if job.first:
        starts = job.starts[min(learner, len(job.starts) - 1), group]
        gather(job.maps, starts, job.height, job.width, padded)
        if job.live[group, LANES - 1] == 0:
            for i in range(1, job.height + 1):
                for j in range(1, job.width + 1):
                    store(padded, (0, i, j), load(padded, (0, i, j)) * live)
        return
    for channel in range(len(padded)):
        scale, shift = job.scale[learner, channel], job.shift[learner, channel]
        for i in range(job.height):
            for j in range(job.width):
                peak = load(job.source, (learner, group, channel, i, j))
                store(padded, (channel, i + 1, j + 1), activate(peak, scale, shift) * live)
