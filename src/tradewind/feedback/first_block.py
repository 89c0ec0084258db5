"""A Numba kernel for the first convolution and its pooling, and one for their gradients.

Together they equal `max_pool2d(conv2d(maps, kernel, bias, padding=1), 2)`. With one input channel
there is little arithmetic, and torch spends its time writing and reading the unpooled activations.
Here those never leave the registers: only each window's maximum is stored, with one byte that says
which of its four cells it came from.

The output is (sample, lat, lon, channel). The innermost loop runs over those contiguous channels,
so the compiler can vectorise it.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# "contract" allows fused multiply-adds, but no reordering of sums.
_kernel = numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
_inlined = numba.njit(inline="always")


@_inlined
def _patch(maps: np.ndarray, n: int, y: int, x: int) -> tuple[Any, ...]:
    """Return the 3x3 values of padded map `n` from the corner (y, x), as scalars in row order."""
    m = maps[n]
    return (
        m[y, x], m[y, x + 1], m[y, x + 2],
        m[y + 1, x], m[y + 1, x + 1], m[y + 1, x + 2],
        m[y + 2, x], m[y + 2, x + 1], m[y + 2, x + 2],
    )  # fmt: skip


@_inlined
def _dot(p: tuple[Any, ...], w: np.ndarray, c: int) -> Any:
    """Return output channel `c` of the convolution of the patch `p` with the weights `w`."""
    total = p[0] * w[0, c] + p[1] * w[1, c] + p[2] * w[2, c] + p[3] * w[3, c] + p[4] * w[4, c]
    return total + p[5] * w[5, c] + p[6] * w[6, c] + p[7] * w[7, c] + p[8] * w[8, c]


@_kernel
def _forward(maps: np.ndarray, taps: np.ndarray, out: np.ndarray, argmax: np.ndarray) -> None:
    """Fill `out` with the pooled convolution, and `argmax` with the cell, 0 to 3, that won.

    `maps` is (sample, lat, lon) with a border of zeros. `taps` is (10, channel): nine weights, then
    the bias.
    """
    count, height, width, channels = out.shape
    # A local copy cannot overlap the outputs, which helps the compiler to vectorise.
    taps = taps.copy()
    for n in range(count):
        for i in range(height):
            for j in range(width):
                p0, p1 = _patch(maps, n, 2 * i, 2 * j), _patch(maps, n, 2 * i, 2 * j + 1)
                p2, p3 = _patch(maps, n, 2 * i + 1, 2 * j), _patch(maps, n, 2 * i + 1, 2 * j + 1)
                for c in range(channels):
                    a, b = _dot(p0, taps, c), _dot(p1, taps, c)
                    d, e = _dot(p2, taps, c), _dot(p3, taps, c)
                    upper, lower = max(a, b), max(d, e)
                    # The bias is the same for all four cells, so it is added after pooling. The
                    # strict comparisons give a tie to the first cell, as torch does.
                    out[n, i, j, c] = max(upper, lower) + taps[9, c]
                    argmax[n, i, j, c] = 2 + (e > d) if lower > upper else 0 + (b > a)


@_kernel
def _backward(maps: np.ndarray, grad: np.ndarray, argmax: np.ndarray) -> np.ndarray:
    """Return the gradient (10, channel) of `taps`, given the gradient `grad` of the output."""
    count, height, width, channels = grad.shape
    total, zero = np.zeros((10, channels), np.float32), np.float32(0)
    for n in range(count):
        for i in range(height):
            row = np.zeros((10, channels), np.float32)  # short sums keep float32 accurate
            for j in range(width):
                p0, p1 = _patch(maps, n, 2 * i, 2 * j), _patch(maps, n, 2 * i, 2 * j + 1)
                p2, p3 = _patch(maps, n, 2 * i + 1, 2 * j), _patch(maps, n, 2 * i + 1, 2 * j + 1)
                for c in range(channels):
                    g, k = grad[n, i, j, c], argmax[n, i, j, c]
                    # Only the winning cell has a gradient. Selecting by value, instead of indexing
                    # by `k`, keeps the loop over channels vectorisable.
                    a, b = g if k == 0 else zero, g if k == 1 else zero
                    d, e = g if k == 2 else zero, g if k == 3 else zero
                    for t in range(9):
                        row[t, c] += a * p0[t] + b * p1[t] + d * p2[t] + e * p3[t]
                    row[9, c] += g
            total += row
    return total


class _FirstBlock(torch.autograd.Function):
    """Connects the two kernels to autograd."""

    @staticmethod
    def forward(context: Any, maps: Tensor, taps: Tensor) -> Tensor:
        count, height, width = maps.shape
        padded = functional.pad(maps, (1, 1, 1, 1)).contiguous().numpy()
        shape = count, taps.shape[1], height // 2, width // 2
        # Torch sees (sample, channel, lat, lon), and the kernel the same memory with channel last.
        out = torch.empty(shape, memory_format=torch.channels_last)
        cells = out.permute(0, 2, 3, 1).numpy()
        argmax = np.empty(cells.shape, np.uint8)
        _forward(padded, taps.detach().numpy(), cells, argmax)
        context.saved = padded, argmax
        return out

    @staticmethod
    def backward(context: Any, *grad: Tensor) -> tuple[None, Tensor]:
        padded, argmax = context.saved
        cells = grad[0].permute(0, 2, 3, 1).contiguous().numpy()
        return None, torch.from_numpy(_backward(padded, cells, argmax))


def first_block(maps: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """Return `max_pool2d(conv2d(maps, kernel, bias, padding=1), 2)` for float32 on a CPU.

    Parameters
    ----------
    maps
        (sample, 1, lat, lon). No gradient is computed for them.
    kernel
        (channel, 1, 3, 3).
    bias
        (channel,).

    Returns
    -------
    Tensor
        (sample, channel, lat // 2, lon // 2), in channels-last memory order.
    """
    return _FirstBlock.apply(maps[:, 0], torch.cat([kernel.flatten(1).T, bias[None]]))
