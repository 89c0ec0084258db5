"""Connect a device's forward and backward kernels to torch's autograd.

The result, `FusedBlock`, equals `plain_block` to float32 rounding. Throughout, `z` is the output of
the convolution before pooling, and `d_x` is the gradient of the loss with respect to `x`.

The kernels return partial sums, one for each unit of parallel work, and this module adds them up.
No two threads write to the same place, so results do not depend on their timing.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from tradewind.enso.network.block import Pooled


class Operands(NamedTuple):
    """The arguments of `plain_block`, as contiguous tensors."""

    source: Tensor
    rows: Tensor
    scale: Tensor | None
    shift: Tensor | None
    kernel: Tensor

    @property
    def grid(self) -> tuple[int, int]:
        """The (lat, lon) size before pooling."""
        height, width = self.source.shape[1:] if self.source.ndim == 3 else self.source.shape[3:5]
        return height, width

    @property
    def values(self) -> int:
        """The number of values that each channel's mean and variance are taken over."""
        return self.rows.shape[1] * self.grid[0] * self.grid[1]


class Kernels(Protocol):
    """The kernels of one kind of device. Partial sums lie along the second axis, `part`."""

    def stage(self, operands: Operands) -> Operands:
        """Return the operands in the memory layout that both passes read.

        Parameters
        ----------
        operands
            The block's arguments, as the network gave them.
        """

    def forward(self, operands: Operands) -> tuple[Tensor, Tensor]:
        """Activate, convolve and pool in one pass.

        Parameters
        ----------
        operands
            The result of `stage`.

        Returns
        -------
        peaks
            The 2x2 maxima of `z`, as in `Pooled`.
        sums
            The partial sums of `z` and of its square, as (learner, part, 2, output).
        """

    def backward(
        self, operands: Operands, d_peaks: Tensor, offset: Tensor, slope: Tensor
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Compute the gradients of the block's operands.

        The gradient of `z` is `offset + slope * z`, plus `d_peaks` at the first maximum of each
        pooling window. `z` is recomputed, which is cheaper than reading it from memory.

        Parameters
        ----------
        operands
            The result of `stage`.
        d_peaks
            The gradient of the peaks, in their shape.
        offset, slope
            The gradient that reaches `z` through its mean and variance, each (learner, output).

        Returns
        -------
        d_kernel
            Partial sums, as (learner, part, 3, 3, input, output).
        d_source
            In the shape of the source, or None for the first block.
        sums
            Partial sums of `d_scale` and `d_shift`, as (learner, part, 2, input), or None for the
            first block.
        """


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: Kernels, *arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
        operands = Operands._make(a if a is None else a.detach().contiguous() for a in arguments)
        operands = kernels.stage(operands)
        peaks, sums = kernels.forward(operands)
        # In float64, because the variance is the difference of two numbers that may be close.
        mean, square = sums.sum(dim=1, dtype=torch.float64).div_(operands.values).unbind(1)
        variance = torch.addcmul(square, mean, mean, value=-1).clamp_(min=0).float()
        mean = mean.float()
        ctx.kernels = kernels
        ctx.save_for_backward(mean, *operands)
        return peaks, mean, variance

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        d_peaks, d_mean, d_variance = gradients
        mean, operands = ctx.saved_tensors[0], Operands._make(ctx.saved_tensors[1:])
        # Over n values, d(mean)/dz = 1 / n and d(variance)/dz = 2 (z - mean) / n.
        slope = d_variance * (2 / operands.values)
        offset = torch.addcmul(d_mean / operands.values, slope, mean, value=-1)
        d_kernel, d_source, sums = ctx.kernels.backward(
            operands, d_peaks.contiguous(), offset.contiguous(), slope.contiguous()
        )
        d_scale, d_shift = (None, None) if sums is None else sums.sum(dim=1).unbind(1)
        # One gradient for each argument of `forward`. `kernels` and `rows` have none.
        return None, d_source, None, d_scale, d_shift, d_kernel.sum(dim=1)


@dataclass(frozen=True)
class FusedBlock:
    """A differentiable `Block` for float32 tensors.

    Parameters
    ----------
    kernels
        The kernels of the tensors' device.
    """

    kernels: Kernels

    def __call__(self, *operands: Tensor | None) -> Pooled:
        """Apply the block to the arguments of `plain_block`."""
        return Pooled(*_Fused.apply(self.kernels, *operands))
