"""The torch interface of the Triton kernels: allocate their outputs, and launch them."""

import math
from typing import Any

from torch import Tensor

from tradewind.enso.network.fused import Operands
from tradewind.enso.network.gpu import passes

_LANES, _SPAN = passes.LANES.value, passes.SPAN.value


def _tasks(operands: Operands) -> tuple[int, int]:
    """Return the number of learners and the number of groups of 32 samples."""
    return len(operands.kernel), math.ceil(operands.rows.shape[1] / _LANES)


def _spans(operands: Operands) -> int:
    """Return how many programs it takes to cover a map's pooling windows, `SPAN` at a time."""
    return math.ceil(math.prod((size + 1) // 2 for size in operands.grid) / _SPAN)


def _sums(operands: Operands, *shape: int) -> Tensor:
    """Allocate partial sums (learner, part, *shape), with a part for each group and span."""
    learners, groups = _tasks(operands)
    return operands.kernel.new_empty(learners, groups * _spans(operands), *shape)


def _launch(program: Any, operands: Operands, channels: int, *tensors: Tensor | None) -> None:
    """Run a kernel once for each learner, group, span of windows and tile of `channels`."""
    learners, groups = _tasks(operands)
    # A program takes up to 4 channels, and the tile must divide their number.
    tile = math.gcd(channels, 4)
    program[_spans(operands) * channels // tile, groups, learners](
        operands.source,
        operands.scale,
        operands.shift,
        *tensors,
        operands.rows.shape[1],
        *operands.grid,
        *operands.kernel.shape[3:],
        tile,
        num_warps=1,
        num_stages=1,
    )


class GpuKernels:
    """`Kernels` for an NVIDIA GPU, with 32 samples in a group."""

    def stage(self, operands: Operands) -> Operands:
        """Copy the first block's samples into the layout of `Pooled.peaks`, with one channel.

        Parameters
        ----------
        operands
            The block's arguments. Those of a later block have that layout, and are returned as is.
        """
        if operands.scale is not None:
            return operands
        maps, rows = operands.source, operands.rows
        learners, groups = _tasks(operands)
        staged = maps.new_empty(learners, groups, 1, *operands.grid, _LANES)
        # With a stride of 0, every learner reads the same row of sample numbers.
        size, stride = maps[0].numel(), rows.shape[1] if len(rows) > 1 else 0
        grid = math.ceil(size / 64), groups, learners
        passes.gather[grid](maps, rows, staged, rows.shape[1], stride, size)
        return operands._replace(source=staged)

    def forward(self, operands: Operands) -> tuple[Tensor, Tensor]:
        """Return the peaks and partial sums that `Kernels.forward` describes, in one launch.

        Parameters
        ----------
        operands
            The result of `stage`.
        """
        kernel, (height, width) = operands.kernel, operands.grid
        outputs = kernel.shape[4]
        peaks = kernel.new_empty(*_tasks(operands), outputs, height // 2, width // 2, _LANES)
        sums = _sums(operands, 2, outputs)
        _launch(passes.forward, operands, outputs, kernel, peaks, sums)
        return peaks, sums

    def backward(
        self, operands: Operands, d_peaks: Tensor, offset: Tensor, slope: Tensor
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Return the gradients that `Kernels.backward` describes.

        Parameters
        ----------
        operands
            The result of `stage`.
        d_peaks
            The gradient of the peaks, as (learner, group, output, lat, lon, lane).
        offset, slope
            The gradient of `z` through its moments is `offset + slope * z`. Each is (learner,
            output).
        """
        kernel = operands.kernel
        inputs, outputs = kernel.shape[3:]
        d_kernel, d_z = _sums(operands, *kernel.shape[1:]), None
        if operands.scale is not None:
            d_z = kernel.new_empty(*_tasks(operands), outputs, *operands.grid, _LANES)
        _launch(passes.backward, operands, outputs, kernel, d_peaks, offset, slope, d_z, d_kernel)
        if d_z is None:
            return d_kernel, None, None
        # The input's gradient needs `d_z` from neighbouring programs, so it takes a second launch:
        # a convolution with the kernel rotated by 180 degrees and its channel axes swapped.
        flipped = kernel.flip(1, 2).transpose(3, 4).contiguous()
        d_source, sums = kernel.new_empty(operands.source.shape), _sums(operands, 2, inputs)
        _launch(passes.pass_down, operands, inputs, flipped, d_z, d_source, sums)
        return d_kernel, d_source, sums
