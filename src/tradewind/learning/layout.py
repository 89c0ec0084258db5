"""Pack a network's named arrays into one flat vector, so that a learner is a row of a matrix."""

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
    """The names, order and shapes of the arrays in one learner's row.

    Parameters
    ----------
    shapes
        The shape of each array, in Keras's convention: a `kernel` is (3, 3, inputs, outputs) for a
        convolution and (inputs, outputs) for a dense layer.
    """

    shapes: Mapping[str, Shape]

    @property
    def size(self) -> int:
        """The number of values in one learner's row."""
        return sum(map(math.prod, self.shapes.values()))

    def split(self, rows: Tensor) -> dict[str, Tensor]:
        """Return a view (..., *shape) of each named array. Writing to a view changes `rows`.

        Parameters
        ----------
        rows
            One row (size,), or several (..., size).
        """
        if not self.shapes:
            return {}
        parts = rows.split([math.prod(shape) for shape in self.shapes.values()], dim=-1)
        return {
            name: part.unflatten(-1, shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def initial(self, learners: int, seed: int) -> Tensor:
        """Return initial rows (learner, size), by Keras's default initialisers.

        Kernels are Glorot-uniform, normalisation scales and variances are one, and all else is
        zero.

        Parameters
        ----------
        learners
            The number of rows.
        seed
            A learner's row depends on this and on its own number, but not on `learners`.
        """
        rows = torch.zeros(learners, self.size)
        for learner, row in enumerate(rows):
            # `sample_order` seeds with (seed, learner, epoch) from epoch 1, so 0 is free.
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
    """Return the layout of convolution blocks (`conv0` onward) and dense layers (`dense0` onward).

    Parameters
    ----------
    grid
        The (lat, lon) size of the one-channel input. Each block halves it, rounding down.
    filters
        The number of output channels of each 3x3 convolution.
    dense
        The width of each hidden dense layer. A last layer with one output is added.
    per_filter
        The names of the vectors that each block has besides its kernel, with one value per channel.

    Raises
    ------
    TradewindError
        If the grid is too small to be halved once for each block.
    """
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
