"""The Numba kernels for one block's forward and backward pass.

`forward` equals `plain_block`, and `backward` its gradient by autograd. `z` is the convolution's
output before pooling. It is computed one 2x2 pooling window at a time, in registers, and is never
stored: `backward` computes it again.

A *task* is one learner and one group of 16 samples. It writes only its own part of each output, so
the result does not depend on the number of threads.

Output channels are processed in pairs (`a`, `b`), so that each input that is loaded serves two
sums. An odd last channel is paired with itself. (`i`, `j`) is the position of a pooling window.
"""

from typing import Any, NamedTuple

import numpy as np

from tradewind.enso.network.block import SLOPE
from tradewind.enso.network.cpu.stencil import convolve, entry_point, inlined, stage
from tradewind.learning.kernels import LANES
from tradewind.learning.simd import (
    at_first_maximum,
    cell,
    fma,
    load,
    load_2x2,
    load_3x3,
    maximum,
    store,
    sum_lanes,
    total,
    where_positive,
)


class BlockArrays(NamedTuple):
    """A block's operands as NumPy arrays.

    Unused fields are empty arrays instead of None, so that one compiled kernel serves every block.
    """

    first: bool
    """Whether this is the first block, which reads `maps` instead of `source`."""
    height: int
    width: int
    maps: np.ndarray
    """The first block's samples, flattened."""
    starts: np.ndarray
    """(learner or 1, group, lane): where in `maps` each sample begins."""
    live: np.ndarray
    """(group, lane): 1 for a sample, and 0 for a padding lane."""
    source: np.ndarray
    """The previous block's peaks, as (learner, group, channel, lat, lon, lane)."""
    scale: np.ndarray
    shift: np.ndarray
    kernel: np.ndarray


# A 2x2 slice of this, shifted by 0 or 1 on each axis, masks a window's last row or column.
_INSIDE = np.zeros((3, 3, LANES), np.float32)
_INSIDE[:2, :2] = 1


@inlined
def _edge_mask(block: Any, i: int, j: int) -> Any:
    """Return 1 for the cells of window (i, j) that are on the grid, and 0 for the others.

    On a grid of odd size, the last windows overhang the edge. Pooling drops them, but their cells
    on the grid still count in the mean and variance.
    """
    return load_2x2(_INSIDE, (int(i == block.height // 2), int(j == block.width // 2)))


@entry_point
def forward(
    begin: int, end: int, block: Any, padded: np.ndarray, peaks: np.ndarray, sums: np.ndarray
) -> None:
    """Activate, convolve and pool for a range of tasks. See `Kernels.forward`.

    Parameters
    ----------
    begin, end
        The range of task numbers, where a task is `group * learners + learner`.
    block
        The `BlockArrays`.
    padded
        Scratch for one task's input, from `padded_cells`.
    peaks
        The output for the maxima, as (learner, group, channel, lat, lon, lane).
    sums
        The output for the sums of `z` and of its square, as (learner, group, 2, channel).
    """
    learners, outputs = len(block.kernel), block.kernel.shape[4]
    for task in range(begin, end):
        group, learner = task // learners, task % learners
        # If all learners see the same maps, `padded` still holds them from the previous task.
        if task == begin or learner == 0 or not (block.first and len(block.starts) == 1):
            stage(block, learner, group, padded)
        kernel = block.kernel[learner]
        for a in range(0, outputs, 2):
            b = min(a + 1, outputs - 1)
            sum_a = sum_b = square_a = square_b = 0.0
            for i in range((block.height + 1) // 2):
                # Each row is summed in float32 and the rows in float64, which limits rounding.
                row_a = row_b = row_square_a = row_square_b = cell(0)
                for j in range((block.width + 1) // 2):
                    z_a, z_b = convolve(padded, kernel, a, b, i, j)
                    if i < block.height // 2 and j < block.width // 2:
                        store(peaks, (learner, group, a, i, j), maximum(z_a))
                        store(peaks, (learner, group, b, i, j), maximum(z_b))
                    else:
                        inside = _edge_mask(block, i, j)
                        z_a, z_b = z_a * inside, z_b * inside
                    row_a, row_b = row_a + total(z_a), row_b + total(z_b)
                    row_square_a = row_square_a + total(z_a * z_a)
                    row_square_b = row_square_b + total(z_b * z_b)
                sum_a, sum_b = sum_a + sum_lanes(row_a), sum_b + sum_lanes(row_b)
                square_a += sum_lanes(row_square_a)
                square_b += sum_lanes(row_square_b)
            sums[learner, group, 0, a], sums[learner, group, 1, a] = sum_a, square_a
            sums[learner, group, 0, b], sums[learner, group, 1, b] = sum_b, square_b


@inlined
def _add_kernel_gradient(
    block: Any,
    padded: np.ndarray,
    d_z: np.ndarray,
    taps: np.ndarray,
    a: int,
    b: int,
    i: int,
    top: int,
) -> None:
    """Add window row `i`'s share of the kernel's gradient to `taps`, for channels `a` and `b`.

    The gradient is the sum over cells of `d_z` times the 3x3 input patch around the cell. `taps` is
    (input, output, 3, 3, lane), and the window row begins at row `top` of `d_z`.
    """
    for channel in range(len(padded)):
        taps_a, taps_b = load_3x3(taps, (channel, a, 0, 0)), load_3x3(taps, (channel, b, 0, 0))
        for down in range(min(2, block.height - 2 * i)):
            for j in range(block.width):
                patch = load_3x3(padded, (channel, 2 * i + down, j))
                taps_a = fma(patch, load(d_z, (a, top + down, j + 1)), taps_a)
                taps_b = fma(patch, load(d_z, (b, top + down, j + 1)), taps_b)
        store(taps, (channel, a, 0, 0), taps_a)
        store(taps, (channel, b, 0, 0), taps_b)


@inlined
def _flush_taps(d_kernel: np.ndarray, taps: np.ndarray) -> None:
    """Sum the lanes of `taps` into `d_kernel`, and clear `taps` for the next task."""
    for channel in range(taps.shape[0]):
        for output in range(taps.shape[1]):
            for tap in range(9):
                at = (channel, output, tap // 3, tap % 3)
                d_kernel[tap // 3, tap % 3, channel, output] = sum_lanes(load(taps, at))
                store(taps, at, cell(0))


@inlined
def _input_gradient(
    block: Any,
    learner: int,
    group: int,
    d_z: np.ndarray,
    flipped: np.ndarray,
    strip: np.ndarray,
    d_source: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Backpropagate `d_z` through the convolution, the activation and the normalisation.

    It works on two rows at a time, which `strip` holds between the convolution and the rest.
    """
    live, inputs = load(block.live, (group,)), flipped.shape[3]
    for a in range(0, inputs, 2):
        b = min(a + 1, inputs - 1)
        for i in range((block.height + 1) // 2):
            for j in range((block.width + 1) // 2):
                d_a, d_b = convolve(d_z, flipped, a, b, i, j)
                store(strip, (0, 0, 2 * j), d_a)
                store(strip, (1, 0, 2 * j), d_b)
            for channel in range(a, b + 1):
                scale, shift = block.scale[learner, channel], block.shift[learner, channel]
                d_scale = d_shift = cell(0)
                for down in range(min(2, block.height - 2 * i)):
                    for j in range(block.width):
                        at = (learner, group, channel, 2 * i + down, j)
                        peak = load(block.source, at)
                        # LeakyReLU's derivative, and zero in padding lanes.
                        gain = where_positive(fma(peak, scale, shift), live, live * SLOPE)
                        d_value = load(strip, (channel - a, down, j)) * gain
                        d_scale, d_shift = fma(d_value, peak, d_scale), d_shift + d_value
                        store(d_source, at, d_value * scale)
                sums[learner, group, 0, channel] += sum_lanes(d_scale)
                sums[learner, group, 1, channel] += sum_lanes(d_shift)


@entry_point
def backward(
    begin: int,
    end: int,
    block: Any,
    scratch: tuple[np.ndarray, ...],
    given: tuple[np.ndarray, ...],
    results: tuple[np.ndarray, ...],
) -> None:
    """Compute a block's gradients for a range of tasks. See `Kernels.backward`.

    Parameters
    ----------
    begin, end
        The range of task numbers, where a task is `group * learners + learner`.
    block
        The `BlockArrays`.
    scratch
        Four arrays that must start at zero: the padded input, the padded gradient of `z`, two rows
        of the input's gradient, and the kernel's gradient by lane.
    given
        `d_peaks`, `offset`, `slope`, and the kernel flipped for backpropagation.
    results
        The outputs `d_kernel`, `d_source` and `sums`, each with (learner, group) first. `sums` must
        start at zero.
    """
    padded, d_z, strip, taps = scratch
    d_peaks, offset, slope, flipped = given
    d_kernel, d_source, sums = results
    learners, outputs = len(block.kernel), block.kernel.shape[4]
    for task in range(begin, end):
        group, learner = task // learners, task % learners
        stage(block, learner, group, padded)
        kernel = block.kernel[learner]
        for a in range(0, outputs, 2):
            b = min(a + 1, outputs - 1)
            slope_a, offset_a = slope[learner, a], offset[learner, a]
            slope_b, offset_b = slope[learner, b], offset[learner, b]
            for i in range((block.height + 1) // 2):
                # The first block needs no input gradient, so it does not keep `d_z`: it reuses two
                # rows, which stay in cache.
                top = 1 if block.first else 2 * i + 1
                for j in range((block.width + 1) // 2):
                    z_a, z_b = convolve(padded, kernel, a, b, i, j)
                    # Every cell has a gradient through the moments. A window's maximum also has one
                    # through the pooling.
                    d_a, d_b = fma(z_a, slope_a, offset_a), fma(z_b, slope_b, offset_b)
                    if i < block.height // 2 and j < block.width // 2:
                        d_a = d_a + at_first_maximum(z_a, load(d_peaks, (learner, group, a, i, j)))
                        d_b = d_b + at_first_maximum(z_b, load(d_peaks, (learner, group, b, i, j)))
                    else:
                        inside = _edge_mask(block, i, j)
                        d_a, d_b = d_a * inside, d_b * inside
                    store(d_z, (a, top, 2 * j + 1), d_a)
                    store(d_z, (b, top, 2 * j + 1), d_b)
                _add_kernel_gradient(block, padded, d_z, taps, a, b, i, top)
        _flush_taps(d_kernel[learner, group], taps)
        if not block.first:
            _input_gradient(block, learner, group, d_z, flipped[learner], strip, d_source, sums)
