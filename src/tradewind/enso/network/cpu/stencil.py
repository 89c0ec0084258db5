"""The inner loops that training, inference and occlusion share, and how they are compiled.

Padded maps are (channel, lat, lon, lane), with even sizes and a border of zeros, so grid cell (i,
j) is at (i + 1, j + 1). `tradewind.learning.simd` explains cells, lanes and their operations.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from tradewind.enso.network.block import SLOPE
from tradewind.learning.kernels import LANES
from tradewind.learning.simd import (
    fma,
    load,
    load_2x2,
    store,
    store_transposed,
    where_positive,
    window,
)

# Without Numba's runtime (`_nrt`), a view of an array needs no atomic reference count. In return a
# kernel cannot allocate, so its caller passes in all scratch arrays.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined = numba.njit(**_OPTIONS, **_INLINED)
"""Compiles a helper that is inlined into the kernels, and cannot be called from Python."""


def entry_point(function: Callable[..., None]) -> Any:
    """Compile a kernel that Python calls, which releases the GIL and is cached on disk.

    Numba invalidates its cache only when the function's own file changes. The cached name therefore
    includes a hash of this package's files and of `SLOPE`. It does not cover
    `tradewind.learning.simd`: clear the cache after editing that module.

    Parameters
    ----------
    function
        The kernel. Its `__qualname__` is changed.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources + repr(SLOPE).encode()):x}"
    return numba.njit(nogil=True, cache=True, **_OPTIONS)(function)


@inlined
def convolve(padded: np.ndarray, kernel: np.ndarray, a: int, b: int, i: int, j: int) -> Any:
    """Return two output channels of a 3x3 convolution in one pooling window, each as 2x2 cells.

    These eight running sums stay in registers, and each loaded input serves both channels.

    Parameters
    ----------
    padded
        The input maps.
    kernel
        One learner's weights, as (3, 3, inputs, outputs).
    a, b
        The two output channels.
    i, j
        The window, whose top left cell is (2 i, 2 j).
    """
    first = second = window(0)
    for channel in range(kernel.shape[2]):
        for down in range(3):
            for right in range(3):
                cells = load_2x2(padded, (channel, 2 * i + down, 2 * j + right))
                weights = kernel[down, right]
                # Unsigned indices spare Numba its check for negative ones.
                first = fma(cells, weights[numba.uintp(channel), numba.uintp(a)], first)
                second = fma(cells, weights[numba.uintp(channel), numba.uintp(b)], second)
    return first, second


@inlined
def activate(peak: Any, scale: float, shift: float) -> Any:
    """Return `leaky_relu(peak * scale + shift, SLOPE)`.

    Parameters
    ----------
    peak
        Cells of the previous block's pooled output.
    scale, shift
        The normalisation of their channel.
    """
    value = fma(peak, scale, shift)
    return where_positive(value, value, value * SLOPE)


@inlined
def gather(
    flat: np.ndarray, starts: np.ndarray, height: int, width: int, padded: np.ndarray
) -> None:
    """Copy 16 maps into the lanes of a padded map.

    Parameters
    ----------
    flat
        The values of all samples, in one dimension.
    starts
        Lane `n` receives the map that begins at `flat[starts[n]]`.
    height, width
        The (lat, lon) size of a map.
    padded
        The destination. Only channel 0 is written, and not its padding.
    """
    for i in range(height):
        for j in range(0, width - LANES + 1, LANES):
            store_transposed(padded, (0, i + 1, j + 1), flat, starts, i * width + j)
        # The rest of the row is covered by one more copy that overlaps the previous one. A row
        # shorter than a vector is copied value by value.
        if width >= LANES:
            store_transposed(
                padded, (0, i + 1, width - LANES + 1), flat, starts, (i + 1) * width - LANES
            )
            continue
        for j in range(width):
            for lane in range(LANES):
                padded[0, i + 1, j + 1, lane] = flat[starts[lane] + i * width + j]


@inlined
def stage(block: Any, learner: int, group: int, padded: np.ndarray) -> None:
    """Write one task's input to `padded`: the raw maps, or the previous block's activated peaks.

    Padding lanes are set to zero, so that they contribute to no sum.

    Parameters
    ----------
    block
        The `BlockArrays`.
    learner, group
        The task: a learner and a group of 16 samples.
    padded
        The destination, whose padding is left as it is.
    """
    live = load(block.live, (group,))
    if block.first:
        starts = block.starts[min(learner, len(block.starts) - 1), group]
        gather(block.maps, starts, block.height, block.width, padded)
        if block.live[group, LANES - 1] == 0:
            for i in range(1, block.height + 1):
                for j in range(1, block.width + 1):
                    store(padded, (0, i, j), load(padded, (0, i, j)) * live)
        return
    for channel in range(len(padded)):
        scale, shift = block.scale[learner, channel], block.shift[learner, channel]
        for i in range(block.height):
            for j in range(block.width):
                peak = load(block.source, (learner, group, channel, i, j))
                store(padded, (channel, i + 1, j + 1), activate(peak, scale, shift) * live)
