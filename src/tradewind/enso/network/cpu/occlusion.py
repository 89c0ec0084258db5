"""The change in the first dense layer when a box of cells is set to zero.

Each block recomputes only the pooling windows that the box reaches: after the first, at most 3x3
of them for a single cell. Every argument that is a tuple has one entry per block, and `work` and
`intact` one more, for the last block's output.
"""

from typing import Any

import numpy as np

from tradewind.enso.network.cpu.stencil import activate, convolve, gather, inner, outer
from tradewind.learning.simd import cell, fma, load, maximum, store


@inner
def _propagate(blocks: Any, learner: int, grid: Any, work: Any, boxes: np.ndarray) -> None:
    """Recompute what `boxes[0]` reaches, and note it in `boxes`: top, bottom, left, right."""
    kernels, scales, shifts = blocks
    for block in range(len(kernels)):
        kernel, scale, shift = (
            kernels[block][learner],
            scales[block][learner],
            shifts[block][learner],
        )
        source, target = work[block], work[block + 1]
        for axis in range(2):
            boxes[block + 1, 2 * axis] = max(boxes[block, 2 * axis] - 1, 0) // 2
            end = boxes[block, 2 * axis + 1] // 2 + 1
            boxes[block + 1, 2 * axis + 1] = min(end, grid[axis] >> (block + 1))
        box = boxes[block + 1]
        for a in range(0, len(scale), 2):
            b = min(a + 1, len(scale) - 1)
            for i in range(box[0], box[1]):
                for j in range(box[2], box[3]):
                    z_a, z_b = convolve(source, kernel, a, b, i, j)
                    store(target, (a, i + 1, j + 1), activate(maximum(z_a), scale[a], shift[a]))
                    store(target, (b, i + 1, j + 1), activate(maximum(z_b), scale[b], shift[b]))


@inner
def _copy(source: Any, target: Any, boxes: np.ndarray) -> None:
    for block in range(len(source)):
        origin, copy, box = source[block], target[block], boxes[block]
        for channel in range(len(origin)):
            for i in range(box[0] + 1, box[1] + 1):
                for j in range(box[2] + 1, box[3] + 1):
                    store(copy, (channel, i, j), load(origin, (channel, i, j)))


@outer
def first_dense_changes(
    maps: np.ndarray,
    starts: np.ndarray,
    grid: tuple[int, int],
    blocks: Any,
    dense: np.ndarray,
    learner: int,
    occluded: np.ndarray,
    scratch: Any,
    changes: np.ndarray,
) -> None:
    """Fill `changes` (unit, box, lane) for one learner and 16 samples.

    `dense` is (learner, lat, lon, channel, unit), and `occluded` (box, 4). The first box must be
    the whole grid. It is not occluded: its entry is the intact map's value, less the bias.
    """
    work, intact, boxes = scratch
    gather(maps, starts, grid[0], grid[1], work[0])
    features, before = work[len(work) - 1], intact[len(work) - 1]
    for number in range(len(occluded)):
        for side in range(4):
            boxes[0, side] = occluded[number, side]
        if number:
            for i in range(boxes[0, 0], boxes[0, 1]):
                for j in range(boxes[0, 2], boxes[0, 3]):
                    store(work[0], (0, i + 1, j + 1), cell(0))
        _propagate(blocks, learner, grid, work, boxes)
        box = boxes[len(work) - 1]
        for unit in range(len(changes)):
            change = cell(0)
            for i in range(box[0], box[1]):
                for j in range(box[2], box[3]):
                    for channel in range(len(features)):
                        value = load(features, (channel, i + 1, j + 1))
                        if number:
                            value = value - load(before, (channel, i + 1, j + 1))
                        change = fma(value, dense[learner, i, j, channel, unit], change)
            store(changes, (unit, number), change)
        source, target = (intact, work) if number else (work, intact)
        _copy(source, target, boxes)
