"""The interface between a network and the training loop, and inference through it."""

from typing import Protocol

import torch
from torch import Tensor

from tradewind.learning.layout import Layout, Shape


class Network(Protocol):
    """A network as a function of explicit weights, evaluated for many learners at once."""

    grid: Shape
    """The (lat, lon) size of an input map."""
    weights: Layout
    """The layout of the parameters that Adam trains."""
    statistics: Layout
    """The layout of the running statistics, which the network updates in a training step."""
    evaluation_batch: int
    """The best number of samples times learners for one call on a CPU. A GPU takes 8 times more."""
    settling_steps: int
    """The number of steps after which the statistics, and so the validation error, are reliable."""

    def __call__(
        self, weights: Tensor, statistics: Tensor, maps: Tensor, rows: Tensor, *, training: bool
    ) -> Tensor:
        """Return the outputs (learner, batch) for `maps[rows]`.

        Parameters
        ----------
        weights, statistics
            One row for each learner.
        maps
            All samples, as (sample, lat, lon).
        rows
            Indices into `maps`: (learner, batch), or (1, batch) if all learners see the same
            samples.
        training
            Whether to normalise with the batch's own moments and update `statistics` in place.
        """


@torch.no_grad()
def evaluate(network: Network, weights: Tensor, statistics: Tensor, maps: Tensor) -> Tensor:
    """Return every learner's output (learner, sample) in inference mode, computed in batches.

    Parameters
    ----------
    network
        The function to evaluate.
    weights, statistics
        One row for each learner, on the device of `maps`.
    maps
        The inputs, as (sample, lat, lon).
    """
    # A multiple of 32 samples fills the SIMD lanes of the CPU kernels and the warps of a GPU.
    size = max(1, network.evaluation_batch // len(weights) // 32) * (256 if maps.is_cuda else 32)
    batches = torch.arange(len(maps), device=maps.device)[None].split(size, dim=1)
    return torch.cat([network(weights, statistics, maps, b, training=False) for b in batches], 1)
