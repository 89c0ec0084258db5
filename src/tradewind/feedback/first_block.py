"""The first convolution and its pooling as one CPU kernel.

With one input channel they have little arithmetic: torch spends its time on writing and reading the
unpooled activations. Here those never leave the registers.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_kernel = numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
_inlined = numba.njit(inline="always")


@_inlined
def _patch(maps: np.ndarray, n: int, y: int, x: int) -> tuple[Any, ...]:
    m = maps[n]
    return (
        m[y, x], m[y, x + 1], m[y, x + 2],
        m[y + 1, x], m[y + 1, x + 1], m[y + 1, x + 2],
        m[y + 2, x], m[y + 2, x + 1], m[y + 2, x + 2],
    )  # fmt: skip


@_inlined
def _dot(p: tuple[Any, ...], w: np.ndarray, c: int) -> Any:
    total = p[0] * w[0, c] + p[1] * w[1, c] + p[2] * w[2, c] + p[3] * w[3, c] + p[4] * w[4, c]
    return total + p[5] * w[5, c] + p[6] * w[6, c] + p[7] * w[7, c] + p[8] * w[8, c]


@_kernel
def _forward(maps: np.ndarray, taps: np.ndarray, out: np.ndarray, places: np.ndarray) -> None:
    """`taps` is (10, channel), the last row the bias. `places` takes which of four cells won."""
    count, height, width, channels = out.shape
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
                    out[n, i, j, c] = max(upper, lower) + taps[9, c]
                    places[n, i, j, c] = 2 + (e > d) if lower > upper else 0 + (b > a)


@_kernel
def _backward(maps: np.ndarray, slopes: np.ndarray, places: np.ndarray) -> np.ndarray:
    count, height, width, channels = slopes.shape
    total, zero = np.zeros((10, channels), np.float32), np.float32(0)
    for n in range(count):
        for i in range(height):
            row = np.zeros((10, channels), np.float32)  # short sums keep float32 accurate
            for j in range(width):
                p0, p1 = _patch(maps, n, 2 * i, 2 * j), _patch(maps, n, 2 * i, 2 * j + 1)
                p2, p3 = _patch(maps, n, 2 * i + 1, 2 * j), _patch(maps, n, 2 * i + 1, 2 * j + 1)
                for c in range(channels):
                    g, k = slopes[n, i, j, c], places[n, i, j, c]
                    a, b = g if k == 0 else zero, g if k == 1 else zero
                    d, e = g if k == 2 else zero, g if k == 3 else zero
                    for t in range(9):
                        row[t, c] += a * p0[t] + b * p1[t] + d * p2[t] + e * p3[t]
                    row[9, c] += g
            total += row
    return total


class _FirstBlock(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, taps: Tensor) -> Tensor:
        count, height, width = maps.shape
        padded = functional.pad(maps, (1, 1, 1, 1)).contiguous().numpy()
        shape = count, taps.shape[1], height // 2, width // 2
        out = torch.empty(shape, memory_format=torch.channels_last)
        cells = out.permute(0, 2, 3, 1).numpy()
        places = np.empty(cells.shape, np.uint8)
        _forward(padded, taps.detach().numpy(), cells, places)
        context.saved = padded, places
        return out

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[None, Tensor]:
        padded, places = context.saved
        cells = slopes[0].permute(0, 2, 3, 1).contiguous().numpy()
        return None, torch.from_numpy(_backward(padded, cells, places))


def first_block(maps: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """`max_pool2d(conv2d(maps, kernel, bias, padding=1), 2)` of float32 tensors on a CPU.

    `maps` have one channel, and get no gradient.
    """
    return _FirstBlock.apply(maps[:, 0], torch.cat([kernel.flatten(1).T, bias[None]]))
