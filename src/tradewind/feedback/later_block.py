"""Numba kernels for the gradients of a convolution and its pooling, after the first block.

The function is `max_pool2d(conv2d(values, kernel, bias, padding=1), 2)`, and torch computes its
forward pass. In the backward pass only the cell that won each pooling window has a gradient. Torch
would multiply by the zeros of the other three; these kernels process the winners alone.

They vectorise over input channels, in groups of 16 lanes (see `tradewind.learning.simd`):

    maps      (sample, group, lat + 2, lon + 2, lane)    the input, padded with zeros
    taps      (output, group, 3, 3, lane)                the convolution's weights
    grad      (sample, lat // 2, lon // 2, output)       the gradient of the pooled output
    corners   (sample, lat // 2, lon // 2, output)       the winning cell, 2 * row + column
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tradewind.learning.kernels import LANES
from tradewind.learning.simd import fma, load_3x3, store

_kernel = numba.njit(cache=True, nogil=True)


@_kernel
def _corners(argmax: np.ndarray, width: int) -> np.ndarray:
    """Convert torch's flat indices in a map `width` cells wide to cells, 0 to 3, of each window."""
    corners = np.empty(argmax.shape, np.uint8)
    for n, i, j in np.ndindex(argmax.shape[:3]):
        for c in range(argmax.shape[3]):
            step = argmax[n, i, j, c] - 2 * (i * width + j)
            corners[n, i, j, c] = step if step < 2 else step - width + 2
    return corners


@_kernel
def _kernel_grad(maps: np.ndarray, grad: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    """Add the gradient of `taps` to `out`: each winner's 3x3 input patch times its gradient."""
    count, height, width, outputs = grad.shape
    for n, group, i, c in np.ndindex(count, maps.shape[1], height, outputs):
        before = load_3x3(out, (c, group, 0, 0))
        total = before * 0  # short sums keep float32 accurate
        for j in range(width):
            k = corners[n, i, j, c]
            patch = load_3x3(maps, (n, group, 2 * i + (k >> 1), 2 * j + (k & 1)))
            total = fma(patch, grad[n, i, j, c], total)
        store(out, (c, group, 0, 0), before + total)


@_kernel
def _input_grad(taps: np.ndarray, grad: np.ndarray, corners: np.ndarray, out: np.ndarray) -> None:
    """Add the gradient of `maps` to `out`: the taps times each winner's gradient, on its patch."""
    count, height, width, outputs = grad.shape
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
                total = fma(load_3x3(taps, (c, group, 0, 0)), grad[n, i, j, c], total)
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
    """Torch's forward pass, with the kernels as its backward pass."""

    @staticmethod
    def forward(context: Any, values: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        unpooled = functional.conv2d(values, kernel, bias, padding=1)
        pooled, argmax = functional.max_pool2d(unpooled, 2, return_indices=True)
        context.save_for_backward(values, kernel, argmax)
        return pooled

    @staticmethod
    def backward(context: Any, *grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, kernel, argmax = context.saved_tensors
        maps, taps, channels = _in_lanes(values, 1), _in_lanes(kernel, 0), values.shape[1]
        d_maps, d_taps = torch.zeros_like(maps), torch.zeros_like(taps)
        cells, argmax = (t.permute(0, 2, 3, 1).contiguous().numpy() for t in (grad[0], argmax))
        corners = _corners(argmax, values.shape[3])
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
