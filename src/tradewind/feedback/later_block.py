"""Numba kernels for a convolution and its pooling after the first block, and for their gradients.

The function is `max_pool2d(conv2d(values, kernel, bias, padding=1), 2)`. The forward pass uses
Winograd's algorithm F(2x2, 3x3) (Lavin and Gray 2016), which gives the four cells of a pooling
window from 16 products instead of 36. In the backward pass only the cell that won each window has a
gradient. Torch would multiply by the zeros of the other three; these kernels skip them.

They vectorise over input channels, in groups of 16 lanes (see `tradewind.learning.simd`):

    maps      (sample, group, lat + 2, lon + 2, lane)    the input, padded with zeros
    taps      (output, group, 3, 3, lane)                the convolution's weights
    grad      (sample, output, lat // 2, lon // 2)       the gradient of the pooled output
    corners   (sample, lat // 2, lon // 2, output)       the winning cell, 2 * row + column
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tradewind.learning.kernels import LANES
from tradewind.learning.simd import fma, load, load_3x3, store

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
_inlined = numba.njit(inline="always")

_ALONG_ONE_AXIS = torch.tensor([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_FILTER_TRANSFORM = torch.kron(_ALONG_ONE_AXIS, _ALONG_ONE_AXIS)
"""Winograd's filter transform, from the 3x3 taps to 4x4, both flattened."""


@_inlined
def _input_transform(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    """Apply Winograd's input transform to four consecutive values."""
    return a - c, b + c, c - b, b - d


@_inlined
def _transformed_row(maps: np.ndarray, n: int, group: int, y: int, x: int) -> tuple[Any, ...]:
    return _input_transform(
        load(maps, (n, group, y, x)),
        load(maps, (n, group, y, x + 1)),
        load(maps, (n, group, y, x + 2)),
        load(maps, (n, group, y, x + 3)),
    )


@_inlined
def _output_pair(m: np.ndarray, y: int, j: int, c: int) -> tuple[Any, Any]:
    """Apply Winograd's output transform along row `y` of a window's 4x4 products."""
    first, second, third = m[4 * y, j, c], m[4 * y + 1, j, c], m[4 * y + 2, j, c]
    return first + second + third, second - third - m[4 * y + 3, j, c]


@_kernel
def _forward(maps: np.ndarray, filters: np.ndarray, out: np.ndarray, corners: np.ndarray) -> None:
    """Fill `out` with the pooled convolution, and `corners` with the cells that won.

    `filters` is (16, input, output): the weights after Winograd's filter transform.
    """
    count, outputs, height, width = out.shape
    patches = np.empty((16, width, maps.shape[1], LANES), np.float32)
    matrices = patches.reshape(16, width, -1)
    products = np.empty((16, width, outputs), np.float32)
    pooled = np.empty((width, outputs), np.float32)
    for n, i in np.ndindex(count, height):
        for j, group in np.ndindex(width, maps.shape[1]):
            r0 = _transformed_row(maps, n, group, 2 * i, 2 * j)
            r1 = _transformed_row(maps, n, group, 2 * i + 1, 2 * j)
            r2 = _transformed_row(maps, n, group, 2 * i + 2, 2 * j)
            r3 = _transformed_row(maps, n, group, 2 * i + 3, 2 * j)
            for x in range(4):
                column = _input_transform(r0[x], r1[x], r2[x], r3[x])
                for y in range(4):
                    store(patches, (4 * y + x, j, group), column[y])
        for position in range(16):
            np.dot(matrices[position], filters[position], products[position])
        for j in range(width):
            for c in range(outputs):
                p0, p1 = _output_pair(products, 0, j, c), _output_pair(products, 1, j, c)
                p2, p3 = _output_pair(products, 2, j, c), _output_pair(products, 3, j, c)
                a, b = p0[0] + p1[0] + p2[0], p0[1] + p1[1] + p2[1]
                d, e = p1[0] - p2[0] - p3[0], p1[1] - p2[1] - p3[1]
                upper, lower = max(a, b), max(d, e)
                pooled[j, c] = max(upper, lower)
                # The strict comparisons give a tie to the first cell, as torch does.
                corners[n, i, j, c] = 2 + (e > d) if lower > upper else 0 + (b > a)
        for c in range(outputs):
            for j in range(width):
                out[n, c, i, j] = pooled[j, c]


@_kernel
def _kernel_grad(maps: np.ndarray, grad: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    """Add the gradient of `taps` to `out`: each winner's 3x3 input patch times its gradient."""
    count, outputs, height, width = grad.shape
    for n, group, i, c in np.ndindex(count, maps.shape[1], height, outputs):
        before = load_3x3(out, (c, group, 0, 0))
        total = before * 0  # short sums keep float32 accurate
        for j in range(width):
            k = corners[n, i, j, c]
            patch = load_3x3(maps, (n, group, 2 * i + (k >> 1), 2 * j + (k & 1)))
            total = fma(patch, grad[n, c, i, j], total)
        store(out, (c, group, 0, 0), before + total)


@_kernel
def _input_grad(taps: np.ndarray, grad: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    """Add the gradient of `maps` to `out`: the taps times each winner's gradient, on its patch."""
    count, outputs, height, width = grad.shape
    winners, sizes = np.empty((width, 4, outputs), np.uint32), np.empty((width, 4), np.uint32)
    for n, i in np.ndindex(count, height):
        # First list the output channels that each cell won. Their contributions can then be summed
        # in registers and stored once, which matters because stores are the bottleneck.
        sizes[:] = 0
        for c in range(outputs):
            for j in range(width):
                k = corners[n, i, j, c]
                winners[j, k, sizes[j, k]] = c
                sizes[j, k] += 1
        for group, j, k in np.ndindex(taps.shape[1], width, 4):
            corner = n, group, 2 * i + (k >> 1), 2 * j + (k & 1)
            total = load_3x3(out, corner)
            for at in range(sizes[j, k]):
                c = winners[j, k, at]
                total = fma(load_3x3(taps, (c, group, 0, 0)), grad[n, c, i, j], total)
            store(out, corner, total)


def _in_lanes(values: Tensor, border: int) -> Tensor:
    """Reorder (n, channel, y, x) to (n, group, y, x, lane), and add a border of zeros."""
    if spare := -values.shape[1] % LANES:
        values = functional.pad(values, (0, 0, 0, 0, 0, spare))
    grouped = values.unflatten(1, (-1, LANES)).permute(0, 1, 3, 4, 2)
    return functional.pad(grouped, (0, 0, *[border] * 4)).contiguous()


def _in_channels(values: Tensor, channels: int) -> Tensor:
    """Reorder (n, group, y, x, lane) to (n, channel, y, x), and drop the padding lanes."""
    return values.permute(0, 2, 3, 1, 4).flatten(3)[..., :channels].permute(0, 3, 1, 2)


class _LaterBlock(torch.autograd.Function):
    """Connects the kernels to autograd."""

    @staticmethod
    def forward(context: Any, values: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        count, channels, height, width = values.shape
        maps, taps = _in_lanes(values.detach(), 1), _in_lanes(kernel.detach(), 0)
        filters = _FILTER_TRANSFORM @ taps.permute(2, 3, 1, 4, 0).reshape(9, -1)
        out = torch.empty(count, len(kernel), height // 2, width // 2)
        corners = np.empty((count, height // 2, width // 2, len(kernel)), np.uint8)
        _forward(maps.numpy(), filters.view(16, -1, len(kernel)).numpy(), out.numpy(), corners)
        context.saved = maps, taps, corners, channels
        # The bias is the same for all four cells, so it is added after pooling.
        return out.add_(bias[:, None, None])

    @staticmethod
    def backward(context: Any, *grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps, taps, corners, channels = context.saved
        d_maps, d_taps = torch.zeros_like(maps), torch.zeros_like(taps)
        cells = grad[0].contiguous().numpy()
        _kernel_grad(maps.numpy(), cells, corners, d_taps.numpy())
        _input_grad(taps.numpy(), cells, corners, d_maps.numpy())
        inside = d_maps[:, :, 1:-1, 1:-1]
        return (
            _in_channels(inside, channels),
            _in_channels(d_taps, channels),
            grad[0].sum((0, 2, 3)),
        )


def later_block(values: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """Return `max_pool2d(conv2d(values, kernel, bias, padding=1), 2)` for float32 on a CPU.

    Parameters
    ----------
    values
        (sample, input, lat, lon).
    kernel
        (output, input, 3, 3).
    bias
        (output,).
    """
    return _LaterBlock.apply(values, kernel, bias)
