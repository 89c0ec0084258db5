"""One block's forward and backward pass over a range of tasks.

A task is one learner and 16 samples, and writes only its own part of each output, so the result
does not depend on the number of threads. Channels go in pairs; an odd last one is its own partner.
"""

from typing import Any, NamedTuple

import numpy as np

from tradewind.enso.network.block import SLOPE
from tradewind.enso.network.cpu.stencil import convolve, inner, outer, stage
from tradewind.learning.simd import (
    LANES,
    across,
    at_first_maximum,
    cell,
    fma,
    load,
    load_2x2,
    load_3x3,
    maximum,
    store,
    total,
    where_positive,
)


class Job(NamedTuple):
    """A block's operands. What a block does not use is empty, so one compilation serves all."""

    first: bool
    height: int
    width: int
    maps: np.ndarray
    """The first block's samples, flattened."""
    starts: np.ndarray
    """(learner or 1, group, lane): where in `maps` each sample begins."""
    live: np.ndarray
    """(group, lane): 1 for a sample, 0 for a spare lane."""
    source: np.ndarray
    scale: np.ndarray
    shift: np.ndarray
    kernel: np.ndarray


_INSIDE = np.zeros((3, 3, LANES), np.float32)
_INSIDE[:2, :2] = 1


@inner
def _overhang(job: Any, i: int, j: int) -> Any:
    """A mask for the window (i, j), which hangs over an odd edge. Its cells are not pooled."""
    return load_2x2(_INSIDE, (int(i == job.height // 2), int(j == job.width // 2)))


@outer
def forward(
    begin: int, end: int, job: Any, padded: np.ndarray, peaks: np.ndarray, sums: np.ndarray
) -> None:
    """See `Kernels.forward`. `padded` is scratch."""
    learners, outputs = len(job.kernel), job.kernel.shape[4]
    for task in range(begin, end):
        group, learner = task // learners, task % learners
        if task == begin or learner == 0 or not (job.first and len(job.starts) == 1):
            stage(job, learner, group, padded)
        kernel = job.kernel[learner]
        for a in range(0, outputs, 2):
            b = min(a + 1, outputs - 1)
            sum_a = sum_b = square_a = square_b = 0.0
            for i in range((job.height + 1) // 2):
                row_a = row_b = row_square_a = row_square_b = cell(0)
                for j in range((job.width + 1) // 2):
                    z_a, z_b = convolve(padded, kernel, a, b, i, j)
                    if i < job.height // 2 and j < job.width // 2:
                        store(peaks, (learner, group, a, i, j), maximum(z_a))
                        store(peaks, (learner, group, b, i, j), maximum(z_b))
                    else:
                        inside = _overhang(job, i, j)
                        z_a, z_b = z_a * inside, z_b * inside
                    row_a, row_b = row_a + total(z_a), row_b + total(z_b)
                    row_square_a = row_square_a + total(z_a * z_a)
                    row_square_b = row_square_b + total(z_b * z_b)
                sum_a, sum_b = sum_a + across(row_a), sum_b + across(row_b)
                square_a += across(row_square_a)
                square_b += across(row_square_b)
            sums[learner, group, 0, a], sums[learner, group, 1, a] = sum_a, square_a
            sums[learner, group, 0, b], sums[learner, group, 1, b] = sum_b, square_b


@inner
def _correlate(
    job: Any,
    padded: np.ndarray,
    d_z: np.ndarray,
    taps: np.ndarray,
    a: int,
    b: int,
    i: int,
    top: int,
) -> None:
    """Add to the kernel's gradient `taps` what window row `i` gives, from row `top` of `d_z`."""
    for channel in range(len(padded)):
        taps_a, taps_b = load_3x3(taps, (channel, a, 0, 0)), load_3x3(taps, (channel, b, 0, 0))
        for down in range(min(2, job.height - 2 * i)):
            for j in range(job.width):
                patch = load_3x3(padded, (channel, 2 * i + down, j))
                taps_a = fma(patch, load(d_z, (a, top + down, j + 1)), taps_a)
                taps_b = fma(patch, load(d_z, (b, top + down, j + 1)), taps_b)
        store(taps, (channel, a, 0, 0), taps_a)
        store(taps, (channel, b, 0, 0), taps_b)


@inner
def _empty_into(d_kernel: np.ndarray, taps: np.ndarray) -> None:
    """Add up the lanes of `taps`, and clear it for the next task."""
    for channel in range(taps.shape[0]):
        for output in range(taps.shape[1]):
            for tap in range(9):
                at = (channel, output, tap // 3, tap % 3)
                d_kernel[tap // 3, tap % 3, channel, output] = across(load(taps, at))
                store(taps, at, cell(0))


@inner
def _pass_down(
    job: Any,
    learner: int,
    group: int,
    d_z: np.ndarray,
    flipped: np.ndarray,
    strip: np.ndarray,
    d_source: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Take `d_z` back through the convolution and the activation, two rows at a time."""
    live, inputs = load(job.live, (group,)), flipped.shape[3]
    for a in range(0, inputs, 2):
        b = min(a + 1, inputs - 1)
        for i in range((job.height + 1) // 2):
            for j in range((job.width + 1) // 2):
                d_a, d_b = convolve(d_z, flipped, a, b, i, j)
                store(strip, (0, 0, 2 * j), d_a)
                store(strip, (1, 0, 2 * j), d_b)
            for channel in range(a, b + 1):
                scale, shift = job.scale[learner, channel], job.shift[learner, channel]
                d_scale = d_shift = cell(0)
                for down in range(min(2, job.height - 2 * i)):
                    for j in range(job.width):
                        at = (learner, group, channel, 2 * i + down, j)
                        peak = load(job.source, at)
                        gain = where_positive(fma(peak, scale, shift), live, live * SLOPE)
                        d_value = load(strip, (channel - a, down, j)) * gain
                        d_scale, d_shift = fma(d_value, peak, d_scale), d_shift + d_value
                        store(d_source, at, d_value * scale)
                sums[learner, group, 0, channel] += across(d_scale)
                sums[learner, group, 1, channel] += across(d_shift)


@outer
def backward(
    begin: int,
    end: int,
    job: Any,
    scratch: tuple[np.ndarray, ...],
    given: tuple[np.ndarray, ...],
    results: tuple[np.ndarray, ...],
) -> None:
    """See `Kernels.backward`. The scratch arrays and `sums` must start at zero."""
    padded, d_z, strip, taps = scratch
    d_peaks, offset, slope, flipped = given
    d_kernel, d_source, sums = results
    learners, outputs = len(job.kernel), job.kernel.shape[4]
    for task in range(begin, end):
        group, learner = task // learners, task % learners
        stage(job, learner, group, padded)
        kernel = job.kernel[learner]
        for a in range(0, outputs, 2):
            b = min(a + 1, outputs - 1)
            slope_a, offset_a = slope[learner, a], offset[learner, a]
            slope_b, offset_b = slope[learner, b], offset[learner, b]
            for i in range((job.height + 1) // 2):
                # The first block passes nothing down, so it reuses two rows that stay in cache.
                top = 1 if job.first else 2 * i + 1
                for j in range((job.width + 1) // 2):
                    z_a, z_b = convolve(padded, kernel, a, b, i, j)
                    d_a, d_b = fma(z_a, slope_a, offset_a), fma(z_b, slope_b, offset_b)
                    if i < job.height // 2 and j < job.width // 2:
                        d_a = d_a + at_first_maximum(z_a, load(d_peaks, (learner, group, a, i, j)))
                        d_b = d_b + at_first_maximum(z_b, load(d_peaks, (learner, group, b, i, j)))
                    else:
                        inside = _overhang(job, i, j)
                        d_a, d_b = d_a * inside, d_b * inside
                    store(d_z, (a, top, 2 * j + 1), d_a)
                    store(d_z, (b, top, 2 * j + 1), d_b)
                _correlate(job, padded, d_z, taps, a, b, i, top)
        _empty_into(d_kernel[learner, group], taps)
        if not job.first:
            _pass_down(job, learner, group, d_z, flipped[learner], strip, d_source, sums)
