"""Exact occlusion: how the ensemble mean changes when part of a map is set to zero."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from tradewind.enso.network.cpu.memory import cells, lane_starts, padded_cells
from tradewind.enso.network.cpu.occlusion import first_dense_changes
from tradewind.enso.network.cpu.workers import Spans, in_parallel
from tradewind.enso.network.model import AmplitudeNetwork, Parts, frozen_block
from tradewind.errors import TradewindError
from tradewind.learning.simd import LANES

Patch = int | tuple[int, int]


def _boxes(maps: np.ndarray, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    """Which cells' patches hold anything to occlude, and those patches after the whole grid."""
    sizes = np.asarray(patch)
    if sizes.shape not in ((), (2,)) or sizes.dtype.kind not in "iu" or (sizes < 1).any():
        raise TradewindError(
            f"An occlusion patch cannot be {patch!r}. Give a positive whole number of cells, "
            "or one for latitude and one for longitude."
        )
    sizes, grid = np.broadcast_to(sizes, 2).astype(np.int64), maps.shape[1:]
    matters = ndimage.maximum_filter(maps.any(axis=0), sizes.tolist(), mode="constant")
    first = np.argwhere(matters) - sizes // 2
    boxes = np.stack([first.clip(0), (first + sizes).clip(0, grid)], axis=-1).reshape(-1, 4)
    return matters, np.concatenate([[[0, grid[0], 0, grid[1]]], boxes])


def _mean_changes(
    network: AmplitudeNetwork, parts: Parts, maps: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """The change (sample, box) in the ensemble mean, for up to 16 maps."""
    height, width = grid = maps.shape[1:]
    filters = network.settings.filters
    frozen = zip(*(frozen_block(parts, f"conv{n}") for n in range(len(filters))), strict=True)
    blocks = tuple(tuple(tensor.contiguous().numpy() for tensor in kind) for kind in frozen)
    learners, _, units = parts["dense0.kernel"].shape
    last = height >> len(filters), width >> len(filters), filters[-1]
    dense = parts["dense0.kernel"].reshape(learners, *last, units).contiguous().numpy()
    (starts,) = lane_starts(np.arange(len(maps)), height * width)
    changes = np.empty((learners, len(boxes) - 1, LANES), np.float32)

    def stack() -> tuple[np.ndarray, ...]:
        return tuple(padded_cells(c, height >> n, width >> n) for n, c in enumerate((1, *filters)))

    def work(spans: Spans) -> None:
        scratch = stack(), stack(), np.empty((len(filters) + 1, 4), np.int64)
        hidden = cells(units, len(boxes))
        for n in (learner for span in spans for learner in range(*span)):
            first_dense_changes(
                maps.ravel(), starts, grid, blocks, dense, n, boxes, scratch, hidden
            )
            own = {name: part[n : n + 1] for name, part in parts.items()}
            hidden[:, 0] += own["dense0.bias"].numpy().T
            hidden[:, 1:] += hidden[:, :1]
            outputs = network.head(own, torch.from_numpy(hidden).view(1, units, -1)).view(-1, LANES)
            changes[n] = (outputs[1:] - outputs[:1]).numpy()

    in_parallel(work, learners)
    return changes.mean(axis=0, dtype=np.float64).T[: len(maps)]


def occlusion_changes(
    network: AmplitudeNetwork, parts: Parts, maps: Tensor, patch: Patch
) -> np.ndarray:
    """(sample, lat, lon): the ensemble mean with a cell's patch zeroed, less that without."""
    matters, boxes = _boxes(maps.numpy(), patch)
    result = np.zeros(maps.shape, np.float32)
    for begin in range(0, len(maps), LANES):
        group = slice(begin, begin + LANES)
        result[group, matters] = _mean_changes(network, parts, maps[group].numpy(), boxes)
    if not np.isfinite(result).all():
        raise TradewindError("The occluded outputs are not finite. Check the maps' units.")
    return result
