"""What the training loop needs from a network."""

from typing import Protocol

import torch
from torch import Tensor

from tradewind.learning.layout import Layout, Shape


class Network(Protocol):
    """A function of explicit weights, evaluated for many learners at once."""

    grid: Shape
    weights: Layout
    """What Adam trains."""
    statistics: Layout
    """What the network itself updates in a training step."""
    evaluation_batch: int
    """Samples times learners that a CPU best evaluates at once. A GPU takes 8 times more."""
    settling_steps: int
    """Steps until the statistics can be trusted, and with them the validation error."""

    def __call__(
        self, weights: Tensor, statistics: Tensor, maps: Tensor, rows: Tensor, *, training: bool
    ) -> Tensor:
        """Outputs (learner, batch) for `maps[rows]`.

        `rows` is (learner, batch), or (1, batch) if all learners see the same samples.
        """


@torch.no_grad()
def evaluate(network: Network, weights: Tensor, statistics: Tensor, maps: Tensor) -> Tensor:
    """Outputs (learner, sample) in inference mode, a few samples at a time."""
    size = max(1, network.evaluation_batch // len(weights) // 32) * (256 if maps.is_cuda else 32)
    batches = torch.arange(len(maps), device=maps.device)[None].split(size, dim=1)
    return torch.cat([network(weights, statistics, maps, b, training=False) for b in batches], 1)
