"""The Numba kernel for occlusion: how the first dense layer changes when a box is set to zero.

In plain torch, occlusion takes a full forward pass for every box. But a box affects only the
pooling windows near it: for a single cell, at most 3x3 of them in any block. This kernel computes
the intact activations once. For each box it recomputes only the affected windows, and then restores
them. The first dense layer is linear, so its change is a sum over those windows alone.

A box is (top, bottom, left, right) in unpadded cells, with exclusive ends. `work` and `intact` are
tuples of padded maps (channel, lat, lon, lane): the input, then each block's activated output.
"""

from typing import Any

import numpy as np

from tradewind.enso.network.cpu.stencil import activate, convolve, entry_point, gather, inlined
from tradewind.learning.simd import cell, fma, load, maximum, store


@inlined
def _propagate(blocks: Any, learner: int, grid: Any, work: Any, boxes: np.ndarray) -> None:
    """Recompute what `boxes[0]` affects in each block, and record those regions in `boxes[1:]`."""
    kernels, scales, shifts = blocks
    for block in range(len(kernels)):
        kernel, scale, shift = (
            kernels[block][learner],
            scales[block][learner],
            shifts[block][learner],
        )
        source, target = work[block], work[block + 1]
        # The convolution widens the box by one cell on each side, and pooling halves it.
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


@inlined
def _copy(source: Any, target: Any, boxes: np.ndarray) -> None:
    """Copy the region `boxes[n]` of each map in `source` to the same map in `target`."""
    for block in range(len(source)):
        origin, copy, box = source[block], target[block], boxes[block]
        for channel in range(len(origin)):
            for i in range(box[0] + 1, box[1] + 1):
                for j in range(box[2] + 1, box[3] + 1):
                    store(copy, (channel, i, j), load(origin, (channel, i, j)))


@entry_point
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
    """Compute the first dense layer's change for each box, for one learner and 16 samples.

    Parameters
    ----------
    maps
        The samples, flattened to one dimension.
    starts
        For each lane, the position in `maps` where its sample begins.
    grid
        The (lat, lon) size of a map.
    blocks
        The kernels, scales and shifts of `frozen_block`: three tuples with one array per block.
    dense
        The first dense layer's weights, as (learner, lat, lon, channel, unit).
    learner
        The learner whose weights are used.
    occluded
        The boxes, as (box, 4). The first must be the entire grid, and is not set to zero.
    scratch
        `work` and `intact`, whose padding must be zero, and integers (blocks + 1, 4) for the
        affected regions.
    changes
        The output, as (unit, box, lane). Box 0 receives the intact map's value without the bias.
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
        # After box 0, save the intact activations. After any other, undo its changes.
        source, target = (intact, work) if number else (work, intact)
        _copy(source, target, boxes)
