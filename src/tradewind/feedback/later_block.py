"""A later convolution and its pooling, with a CPU kernel for their gradients.

Only one cell in four wins its pooling window, and the others have no gradient. The kernel visits
the winners alone, where torch would multiply by all the zeros.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tradewind.learning.simd import LANES, fma, load_3x3, store

_kernel = numba.njit(cache=True, nogil=True)


@_kernel
def _corners(places: np.ndarray, line: int) -> np.ndarray:
    """From torch's positions in a map with lines this long to those, 0 to 3, in each window."""
    corners = np.empty(places.shape, np.uint8)
    for n, i, j in np.ndindex(places.shape[:3]):
        for c in range(places.shape[3]):
            step = places[n, i, j, c] - 2 * (i * line + j)
            corners[n, i, j, c] = step if step < 2 else step - line + 2
    return corners


@_kernel
def _by_tap(maps: np.ndarray, slopes: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    count, height, width, outputs = slopes.shape
    for n, group, i, c in np.ndindex(count, maps.shape[1], height, outputs):
        before = load_3x3(out, (c, group, 0, 0))
        total = before * 0  # short sums keep float32 accurate
        for j in range(width):
            k = corners[n, i, j, c]
            patch = load_3x3(maps, (n, group, 2 * i + (k >> 1), 2 * j + (k & 1)))
            total = fma(patch, slopes[n, i, j, c], total)
        store(out, (c, group, 0, 0), before + total)


@_kernel
def _by_map(taps: np.ndarray, slopes: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    """The channels that one cell won are summed in registers, since stores are the bottleneck."""
    count, height, width, outputs = slopes.shape
    won, sizes = np.empty((width, 4, outputs), np.uint32), np.empty((width, 4), np.uint32)
    for n, i in np.ndindex(count, height):
        sizes[:] = 0
        for c in range(outputs):
            for j in range(width):
                k = corners[n, i, j, c]
                won[j, k, sizes[j, k]] = c
                sizes[j, k] += 1
        for group, j, k in np.ndindex(taps.shape[1], width, 4):
            corner = n, group, 2 * i + (k >> 1), 2 * j + (k & 1)
            total = load_3x3(out, corner)
            for at in range(sizes[j, k]):
                c = won[j, k, at]
                total = fma(load_3x3(taps, (c, group, 0, 0)), slopes[n, i, j, c], total)
            store(out, corner, total)


def _in_lanes(values: Tensor, border: int) -> Tensor:
    """From (n, channel, y, x) to (n, group, y, x, lane), with a border of zeros."""
    if spare := -values.shape[1] % LANES:
        values = functional.pad(values, (0, 0, 0, 0, 0, spare))
    grouped = values.unflatten(1, (-1, LANES)).permute(0, 1, 3, 4, 2)
    return functional.pad(grouped, (0, 0, *[border] * 4)).contiguous()


def _in_channels(values: Tensor, channels: int) -> Tensor:
    return values.permute(0, 2, 3, 1, 4).flatten(3)[..., :channels].permute(0, 3, 1, 2)


class _LaterBlock(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        unpooled = functional.conv2d(values, kernel, bias, padding=1)
        pooled, places = functional.max_pool2d(unpooled, 2, return_indices=True)
        context.save_for_backward(values, kernel, places)
        return pooled

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, kernel, places = context.saved_tensors
        maps, taps, channels = _in_lanes(values, 1), _in_lanes(kernel, 0), values.shape[1]
        by_map, by_tap = torch.zeros_like(maps), torch.zeros_like(taps)
        cells, places = (t.permute(0, 2, 3, 1).contiguous().numpy() for t in (slopes[0], places))
        corners = _corners(places, values.shape[3])
        _by_tap(maps.numpy(), cells, corners, by_tap.numpy())
        _by_map(taps.numpy(), cells, corners, by_map.numpy())
        inside = by_map[:, :, 1:-1, 1:-1]
        return (
            _in_channels(inside, channels),
            _in_channels(by_tap, channels),
            slopes[0].sum((0, 2, 3)),
        )


def later_block(values: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """`max_pool2d(conv2d(values, kernel, bias, padding=1), 2)` of float32 tensors on a CPU."""
    return _LaterBlock.apply(values, kernel, bias)
