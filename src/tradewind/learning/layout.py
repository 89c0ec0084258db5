"""Named arrays laid end to end, so that a learner is one row of a matrix."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tradewind.errors import TradewindError

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """Shapes are Keras's: a `kernel` is (3, 3, inputs, outputs) or (inputs, outputs)."""

    shapes: Mapping[str, Shape]

    @property
    def size(self) -> int:
        """Numbers per learner."""
        return sum(map(math.prod, self.shapes.values()))

    def split(self, rows: Tensor) -> dict[str, Tensor]:
        """Views of (..., size), each (..., *shape)."""
        if not self.shapes:
            return {}
        parts = rows.split([math.prod(shape) for shape in self.shapes.values()], dim=-1)
        return {
            name: part.unflatten(-1, shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def initial(self, learners: int, seed: int) -> Tensor:
        """Keras's defaults: Glorot-uniform kernels, scales and variances of one, the rest zero.

        A learner's row depends on the seed and its own number, not on how many others there are.
        """
        rows = torch.zeros(learners, self.size)
        for learner, row in enumerate(rows):
            random = np.random.default_rng([seed, learner, 0])
            for name, part in self.split(row).items():
                if name.endswith("kernel"):
                    *taps, inputs, outputs = part.shape
                    limit = math.sqrt(6 / (math.prod(taps) * (inputs + outputs)))
                    part.copy_(torch.from_numpy(random.uniform(-limit, limit, part.shape)))
                elif name.endswith(("gamma", "variance")):
                    part.fill_(1)
        return rows


def convolutional_layout(
    grid: Shape, filters: Shape, dense: Shape, per_filter: tuple[str, ...] = ("bias",)
) -> Layout:
    """Blocks `conv0`... that each halve the grid, then layers `dense0`... ending in one output."""
    height, width = (size >> len(filters) for size in grid)
    if not height or not width:
        raise TradewindError(
            f"A grid of {grid[0]} x {grid[1]} cells cannot be halved {len(filters)} times. "
            "Use a finer grid, or list fewer filters."
        )
    shapes: dict[str, Shape] = {}
    for block, (inputs, outputs) in enumerate(zip((1, *filters), filters, strict=False)):
        shapes[f"conv{block}.kernel"] = (3, 3, inputs, outputs)
        shapes.update({f"conv{block}.{name}": (outputs,) for name in per_filter})
    features = height * width * filters[-1]
    for layer, (inputs, outputs) in enumerate(zip((features, *dense), (*dense, 1), strict=True)):
        shapes[f"dense{layer}.kernel"] = (inputs, outputs)
        shapes[f"dense{layer}.bias"] = (outputs,)
    return Layout(shapes)
