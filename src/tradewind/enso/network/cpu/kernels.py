"""The torch interface of the Numba kernels: allocate their arrays, and run them in threads."""

import numpy as np
import torch
from torch import Tensor

from tradewind.enso.network.cpu import passes
from tradewind.enso.network.fused import Kernels, Operands
from tradewind.learning.kernels import LANES
from tradewind.learning.memory import cells, lane_starts, padded_cells
from tradewind.learning.workers import Spans, in_parallel


def _arrays(operands: Operands) -> passes.BlockArrays:
    """Return the operands as NumPy arrays, with the position of each sample in the lanes."""
    source, rows, scale, shift, kernel = operands
    height, width = operands.grid
    starts = lane_starts(rows.numpy(), height * width)
    live = (np.arange(starts[0].size) < rows.shape[1]).astype(np.float32).reshape(-1, LANES)
    unused = np.empty(0, np.float32)
    return passes.BlockArrays(
        first=scale is None,
        height=height,
        width=width,
        maps=source.numpy().ravel() if scale is None else unused,
        starts=starts,
        live=live,
        source=unused.reshape((0,) * 6) if scale is None else source.numpy(),
        scale=unused.reshape(0, 0) if scale is None else scale.numpy(),
        shift=unused.reshape(0, 0) if shift is None else shift.numpy(),
        kernel=kernel.numpy(),
    )


class CpuKernels(Kernels):
    """`Kernels` for a CPU, with 16 samples in a group and one partial sum for each group."""

    def stage(self, operands: Operands) -> Operands:
        """Return the operands unchanged, since each task gathers its own samples into cache.

        Parameters
        ----------
        operands
            The block's arguments.
        """
        return operands

    def forward(self, operands: Operands) -> tuple[Tensor, Tensor]:
        """Return the peaks and partial sums that `Kernels.forward` describes."""
        block = _arrays(operands)
        learners, _, _, inputs, outputs = block.kernel.shape
        groups = len(block.live)
        peaks = cells(learners, groups, outputs, block.height // 2, block.width // 2, zeroed=False)
        sums = np.empty((learners, groups, 2, outputs))

        def work(spans: Spans) -> None:
            # Each thread has its own scratch array, which it reuses for all its tasks.
            padded = padded_cells(inputs, block.height, block.width)
            for begin, end in spans:
                passes.forward(begin, end, block, padded, peaks, sums)

        in_parallel(work, learners * groups)
        return torch.from_numpy(peaks), torch.from_numpy(sums)

    def backward(
        self, operands: Operands, d_peaks: Tensor, offset: Tensor, slope: Tensor
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Return the gradients that `Kernels.backward` describes."""
        block = _arrays(operands)
        learners, _, _, inputs, outputs = block.kernel.shape
        groups = len(block.live)
        # The gradient of a convolution's input is a convolution with the kernel rotated by 180
        # degrees and its input and output channels swapped.
        flipped = block.kernel[:, ::-1, ::-1].swapaxes(3, 4).copy()
        given = d_peaks.numpy(), offset.numpy(), slope.numpy(), flipped
        d_kernel = np.empty((learners, groups, 3, 3, inputs, outputs), np.float32)
        d_source = cells(*block.source.shape[:-1], zeroed=False)
        sums = np.zeros((learners, groups, 2, inputs), np.float32)

        def work(spans: Spans) -> None:
            # `padded`, `d_z`, `strip` and `taps` of `passes.backward`.
            scratch = (
                padded_cells(inputs, block.height, block.width),
                padded_cells(outputs, 2 if block.first else block.height, block.width),
                cells(2, 2, block.width + 1),
                cells(inputs, outputs, 3, 3),
            )
            for begin, end in spans:
                passes.backward(begin, end, block, scratch, given, (d_kernel, d_source, sums))

        in_parallel(work, learners * groups)
        if block.first:
            return torch.from_numpy(d_kernel), None, None
        return torch.from_numpy(d_kernel), torch.from_numpy(d_source), torch.from_numpy(sums)
