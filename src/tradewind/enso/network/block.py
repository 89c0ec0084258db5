"""The network's one hot operation, in plain torch. The tuned kernels compute exactly this."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

SLOPE = 0.3
"""Of LeakyReLU below zero: Keras's default."""


class Pooled(NamedTuple):
    """A convolution's 2x2 maxima, and its moments before pooling."""

    peaks: Tensor
    """(learner, group, channel, lat, lon, lane): sample `group * lanes + lane` of the batch.
    Each implementation has its own number of lanes, and may leave spare ones at the end."""
    mean: Tensor
    """(learner, channel), over the batch and every cell."""
    variance: Tensor


class Block(Protocol):
    """Activate the previous block's peaks, convolve 3x3 with zero padding, and pool.

    A block starts with the previous normalisation because that needs the whole batch's moments:
    cut there, it is one pass over its input, and nothing of full resolution is ever stored.
    """

    def __call__(
        self,
        source: Tensor,
        rows: Tensor,
        scale: Tensor | None,
        shift: Tensor | None,
        kernel: Tensor,
    ) -> Pooled:
        """The input is `leaky(source * scale + shift)`, or in the first block `source[rows]`.

        `scale` and `shift` are (learner, channel), `kernel` (learner, 3, 3, inputs, outputs).
        """


def plain_block(
    source: Tensor, rows: Tensor, scale: Tensor | None, shift: Tensor | None, kernel: Tensor
) -> Pooled:
    """A `Block` of grouped convolutions, with one lane, for any device and precision."""
    learners, _, _, inputs, outputs = kernel.shape
    if scale is None or shift is None:
        maps = source[rows.expand(learners, -1).T]
    else:
        maps = source[..., 0].transpose(0, 1).flatten(1, 2)
        maps = torch.addcmul(shift.reshape(-1, 1, 1), maps, scale.reshape(-1, 1, 1))
        maps = functional.leaky_relu(maps, SLOPE)
    filters = kernel.permute(0, 4, 3, 1, 2).reshape(-1, inputs, 3, 3)
    maps = functional.conv2d(maps, filters, padding=1, groups=learners)
    variance, mean = torch.var_mean(maps, dim=(0, 2, 3), correction=0)
    peaks = functional.max_pool2d(maps, 2).unflatten(1, (learners, outputs)).transpose(0, 1)
    return Pooled(peaks[..., None], mean.view(learners, -1), variance.view(learners, -1))
