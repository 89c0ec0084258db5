"""Hands a block's tensors to the Triton passes."""

import math
from typing import Any

from torch import Tensor

from tradewind.enso.network.fused import Operands
from tradewind.enso.network.gpu import passes

_LANES, _SPAN = passes.LANES.value, passes.SPAN.value


def _tasks(operands: Operands) -> tuple[int, int]:
    """Learners, and groups of samples."""
    return len(operands.kernel), math.ceil(operands.rows.shape[1] / _LANES)


def _spans(operands: Operands) -> int:
    return math.ceil(math.prod((size + 1) // 2 for size in operands.grid) / _SPAN)


def _sums(operands: Operands, *shape: int) -> Tensor:
    learners, groups = _tasks(operands)
    return operands.kernel.new_empty(learners, groups * _spans(operands), *shape)


def _launch(program: Any, operands: Operands, channels: int, *tensors: Tensor | None) -> None:
    learners, groups = _tasks(operands)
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
    """`Kernels` with 32 lanes."""

    def stage(self, operands: Operands) -> Operands:
        """See `Kernels.stage`."""
        if operands.scale is not None:
            return operands
        maps, rows = operands.source, operands.rows
        learners, groups = _tasks(operands)
        staged = maps.new_empty(learners, groups, 1, *operands.grid, _LANES)
        size, stride = maps[0].numel(), rows.shape[1] if len(rows) > 1 else 0
        grid = math.ceil(size / 64), groups, learners
        passes.gather[grid](maps, rows, staged, rows.shape[1], stride, size)
        return operands._replace(source=staged)

    def forward(self, operands: Operands) -> tuple[Tensor, Tensor]:
        """See `Kernels.forward`."""
        kernel, (height, width) = operands.kernel, operands.grid
        outputs = kernel.shape[4]
        peaks = kernel.new_empty(*_tasks(operands), outputs, height // 2, width // 2, _LANES)
        sums = _sums(operands, 2, outputs)
        _launch(passes.forward, operands, outputs, kernel, peaks, sums)
        return peaks, sums

    def backward(
        self, operands: Operands, d_peaks: Tensor, offset: Tensor, slope: Tensor
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """See `Kernels.backward`."""
        kernel = operands.kernel
        inputs, outputs = kernel.shape[3:]
        d_kernel, d_z = _sums(operands, *kernel.shape[1:]), None
        if operands.scale is not None:
            d_z = kernel.new_empty(*_tasks(operands), outputs, *operands.grid, _LANES)
        _launch(passes.backward, operands, outputs, kernel, d_peaks, offset, slope, d_z, d_kernel)
        if d_z is None:
            return d_kernel, None, None
        flipped = kernel.flip(1, 2).transpose(3, 4).contiguous()
        d_source, sums = kernel.new_empty(operands.source.shape), _sums(operands, 2, inputs)
        _launch(passes.pass_down, operands, inputs, flipped, d_z, d_source, sums)
        return d_kernel, d_source, sums
