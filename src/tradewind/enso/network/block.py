"""The network's one expensive operation, in plain torch. The kernels compute exactly this.

A block normalises and activates the previous block's output, convolves it, and pools it. It begins
with the previous layer's normalisation because that needs the moments of the whole batch. With the
network divided there, a kernel can do a block in one pass over its input, and need not store the
convolution's output at full resolution.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

SLOPE = 0.3
"""The slope of LeakyReLU below zero: Keras's default."""


class Pooled(NamedTuple):
    """The output of a block: a convolution's 2x2 maxima, and its moments before pooling."""

    peaks: Tensor
    """The maxima, not yet normalised, as (learner, group, channel, lat, lon, lane).

    Sample `group * lanes + lane` of the batch is at (group, lane). Plain torch has 1 lane, the CPU
    kernels 16 and the GPU kernels 32. Lanes beyond the end of the batch are padding.
    """
    mean: Tensor
    """The mean (learner, channel) over the batch and every cell."""
    variance: Tensor
    """The population variance (learner, channel) over the same values."""


Block = Callable[[Tensor, Tensor, Tensor | None, Tensor | None, Tensor], Pooled]
"""`plain_block`, or a faster function that takes the same arguments and gives the same result."""


def plain_block(
    source: Tensor, rows: Tensor, scale: Tensor | None, shift: Tensor | None, kernel: Tensor
) -> Pooled:
    """Apply one block for all learners, on any device and in any precision.

    For each learner, with `z = conv2d(leaky_relu(source * scale + shift), kernel, padding=1)`, the
    result is `max_pool2d(z, 2)` and the mean and variance of `z`. The first block convolves
    `source[rows]` instead.

    Parameters
    ----------
    source
        The previous block's `peaks`, or for the first block all maps (sample, lat, lon).
    rows
        The samples of the batch: (learner, batch), or (1, batch) if all learners share them.
    scale, shift
        The previous layer's normalisation (learner, channel), or None for the first block.
    kernel
        The convolution's weights, as (learner, 3, 3, inputs, outputs).
    """
    learners, _, _, inputs, outputs = kernel.shape
    if scale is None or shift is None:
        maps = source[rows.expand(learners, -1).T]
    else:
        maps = source[..., 0].transpose(0, 1).flatten(1, 2)
        maps = torch.addcmul(shift.reshape(-1, 1, 1), maps, scale.reshape(-1, 1, 1))
        maps = functional.leaky_relu(maps, SLOPE)
    # The learners lie along the channel axis. A grouped convolution keeps them independent.
    filters = kernel.permute(0, 4, 3, 1, 2).reshape(-1, inputs, 3, 3)
    maps = functional.conv2d(maps, filters, padding=1, groups=learners)
    variance, mean = torch.var_mean(maps, dim=(0, 2, 3), correction=0)
    peaks = functional.max_pool2d(maps, 2).unflatten(1, (learners, outputs)).transpose(0, 1)
    return Pooled(peaks[..., None], mean.view(learners, -1), variance.view(learners, -1))
