"""Turns a device's forward and backward kernels into a differentiable `Block`."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from tradewind.enso.network.block import Pooled


class Operands(NamedTuple):
    """A `Block`'s arguments, contiguous."""

    source: Tensor
    rows: Tensor
    scale: Tensor | None
    shift: Tensor | None
    kernel: Tensor

    @property
    def grid(self) -> tuple[int, int]:
        """(lat, lon) sizes before pooling."""
        height, width = self.source.shape[1:] if self.source.ndim == 3 else self.source.shape[3:5]
        return height, width

    @property
    def values(self) -> int:
        """The number of values behind each channel's moments."""
        return self.rows.shape[1] * self.grid[0] * self.grid[1]


class Kernels(Protocol):
    """With `z` the convolution before pooling. Sums come in parts, along their second axis."""

    def stage(self, operands: Operands) -> Operands:
        """The operands in the form that both passes read."""

    def forward(self, operands: Operands) -> tuple[Tensor, Tensor]:
        """The peaks, and the sums (learner, part, 2, output) of `z` and its square."""

    def backward(
        self, operands: Operands, d_peaks: Tensor, offset: Tensor, slope: Tensor
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Gradients of the kernel (in parts), the source, and scale and shift (in parts).

        The gradient of `z` is `offset + slope * z`, plus `d_peaks` at each window's first maximum.
        `z` is computed again, which is cheaper than fetching it from memory.
        """


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: Kernels, *arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
        operands = Operands._make(a if a is None else a.detach().contiguous() for a in arguments)
        operands = kernels.stage(operands)
        peaks, sums = kernels.forward(operands)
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
        slope = d_variance * (2 / operands.values)
        offset = torch.addcmul(d_mean / operands.values, slope, mean, value=-1)
        d_kernel, d_source, sums = ctx.kernels.backward(
            operands, d_peaks.contiguous(), offset.contiguous(), slope.contiguous()
        )
        d_scale, d_shift = (None, None) if sums is None else sums.sum(dim=1).unbind(1)
        return None, d_source, None, d_scale, d_shift, d_kernel.sum(dim=1)


@dataclass(frozen=True)
class FusedBlock:
    """A `Block` in float32."""

    kernels: Kernels

    def __call__(
        self,
        source: Tensor,
        rows: Tensor,
        scale: Tensor | None,
        shift: Tensor | None,
        kernel: Tensor,
    ) -> Pooled:
        return Pooled(*_Fused.apply(self.kernels, source, rows, scale, shift, kernel))
