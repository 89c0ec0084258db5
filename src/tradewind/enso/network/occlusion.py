"""Occlusion sensitivity: how the ensemble mean changes when part of a map is set to zero.

`_plain_changes` is the definition. `_kernel_changes` gives the same result to rounding, but
recomputes only what each patch can affect.
"""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from tradewind.enso.network.model import AmplitudeNetwork, frozen_block
from tradewind.errors import TradewindError
from tradewind.learning.kernels import LANES, kernels_enabled
from tradewind.learning.memory import cells, lane_starts, padded_cells
from tradewind.learning.network import evaluate
from tradewind.learning.workers import Spans, in_parallel

Patch = int | tuple[int, int]
"""The size of the occluded patch in cells: one number, or a (lat, lon) pair."""


def _boxes(maps: np.ndarray, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask (lat, lon) of the cells to occlude, and their patches as boxes.

    A box is (top, bottom, left, right), with exclusive ends. The first box is the entire grid,
    which the kernel uses for its pass over the intact maps.
    """
    sizes = np.asarray(patch)
    if sizes.shape not in ((), (2,)) or sizes.dtype.kind not in "iu" or (sizes < 1).any():
        raise TradewindError(
            f"An occlusion patch cannot be {patch!r}. Pass a positive whole number of cells, "
            "or a pair of them for latitude and longitude."
        )
    sizes, grid = np.broadcast_to(sizes, 2).astype(np.int64), maps.shape[1:]
    # Occluding a patch that is zero in every map, as over land, changes nothing.
    relevant = ndimage.maximum_filter(maps.any(axis=0), sizes.tolist(), mode="constant")
    first = np.argwhere(relevant) - sizes // 2
    boxes = np.stack([first.clip(0), (first + sizes).clip(0, grid)], axis=-1).reshape(-1, 4)
    return relevant, np.concatenate([[[0, grid[0], 0, grid[1]]], boxes])


def _plain_changes(
    network: AmplitudeNetwork, weights: Tensor, statistics: Tensor, maps: Tensor, boxes: np.ndarray
) -> np.ndarray:
    """Return the change (sample, box) in the ensemble mean, from one full pass for each box."""
    intact = evaluate(network, weights, statistics, maps)
    changes = np.empty((len(maps), len(boxes) - 1))
    for number, (top, bottom, left, right) in enumerate(boxes[1:]):
        occluded = maps.clone()
        occluded[:, top:bottom, left:right] = 0
        change = evaluate(network, weights, statistics, occluded) - intact
        changes[:, number] = change.double().mean(dim=0).numpy()
    return changes


def _kernel_changes(
    network: AmplitudeNetwork, weights: Tensor, statistics: Tensor, maps: Tensor, boxes: np.ndarray
) -> np.ndarray:
    """Return what `_plain_changes` does, for up to `LANES` maps, from the Numba kernel."""
    # Imported here, so that plain torch never loads Numba.
    from tradewind.enso.network.cpu.occlusion import first_dense_changes

    parts = network.weights.split(weights) | network.statistics.split(statistics)
    flat = maps.numpy().ravel()
    height, width = grid = maps.shape[1], maps.shape[2]
    filters = network.settings.filters
    frozen = zip(*(frozen_block(parts, f"conv{n}") for n in range(len(filters))), strict=True)
    blocks = tuple(tuple(tensor.contiguous().numpy() for tensor in kind) for kind in frozen)
    learners, _, units = parts["dense0.kernel"].shape
    last = height >> len(filters), width >> len(filters), filters[-1]
    dense = parts["dense0.kernel"].reshape(learners, *last, units).contiguous().numpy()
    (starts,) = lane_starts(np.arange(len(maps)), height * width)
    changes = np.empty((learners, len(boxes) - 1, LANES), np.float32)

    def stack() -> tuple[np.ndarray, ...]:
        """Allocate the input map and the output of every block."""
        return tuple(padded_cells(c, height >> n, width >> n) for n, c in enumerate((1, *filters)))

    def work(spans: Spans) -> None:
        scratch = stack(), stack(), np.empty((len(filters) + 1, 4), np.int64)
        hidden = cells(units, len(boxes))
        for n in (learner for span in spans for learner in range(*span)):
            first_dense_changes(flat, starts, grid, blocks, dense, n, boxes, scratch, hidden)
            own = {name: part[n : n + 1] for name, part in parts.items()}
            # Box 0 holds the intact value without its bias, and the others hold changes from it.
            hidden[:, 0] += own["dense0.bias"].numpy().T
            hidden[:, 1:] += hidden[:, :1]
            outputs = network.head(own, torch.from_numpy(hidden).view(1, units, -1)).view(-1, LANES)
            changes[n] = (outputs[1:] - outputs[:1]).numpy()

    in_parallel(work, learners)
    return changes.mean(axis=0, dtype=np.float64).T[: len(maps)]


def occlusion_changes(
    network: AmplitudeNetwork, weights: Tensor, statistics: Tensor, maps: Tensor, patch: Patch
) -> np.ndarray:
    """Return the ensemble mean with each cell's patch set to zero, minus the intact mean.

    Parameters
    ----------
    network
        The function that the weights belong to.
    weights, statistics
        One row for each learner, on the CPU.
    maps
        (sample, lat, lon), as `checked_maps` returns them.
    patch
        The patch's size in cells: one number, or a (lat, lon) pair.

    Returns
    -------
    numpy.ndarray
        The changes, as (sample, lat, lon) in float32.

    Raises
    ------
    TradewindError
        If the patch size is invalid, or a change is not finite.
    """
    relevant, boxes = _boxes(maps.numpy(), patch)
    result = np.zeros(maps.shape, np.float32)
    changes = _kernel_changes if kernels_enabled() else _plain_changes
    for begin in range(0, len(maps), LANES):
        group = slice(begin, begin + LANES)
        result[group, relevant] = changes(network, weights, statistics, maps[group], boxes)
    if not np.isfinite(result).all():
        raise TradewindError("The occluded outputs are not finite. Check the maps' units.")
    return result
