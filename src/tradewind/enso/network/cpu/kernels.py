"""Hands a block's tensors to the numba passes."""

import numpy as np
import torch
from torch import Tensor

from tradewind.enso.network.cpu import passes
from tradewind.enso.network.cpu.memory import cells, lane_starts, padded_cells
from tradewind.enso.network.cpu.workers import Spans, in_parallel
from tradewind.enso.network.fused import Operands
from tradewind.learning.simd import LANES


def _job(operands: Operands) -> passes.Job:
    source, rows, scale, shift, kernel = operands
    height, width = operands.grid
    starts = lane_starts(rows.numpy(), height * width)
    live = (np.arange(starts[0].size) < rows.shape[1]).astype(np.float32).reshape(-1, LANES)
    unused = np.empty(0, np.float32)
    return passes.Job(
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


class CpuKernels:
    """`Kernels` with 16 lanes."""

    def stage(self, operands: Operands) -> Operands:
        """Unchanged: a task gathers its samples straight into its thread's cache."""
        return operands

    def forward(self, operands: Operands) -> tuple[Tensor, Tensor]:
        """See `Kernels.forward`."""
        job = _job(operands)
        learners, _, _, inputs, outputs = job.kernel.shape
        groups = len(job.live)
        peaks = cells(learners, groups, outputs, job.height // 2, job.width // 2, zeroed=False)
        sums = np.empty((learners, groups, 2, outputs))

        def work(spans: Spans) -> None:
            padded = padded_cells(inputs, job.height, job.width)
            for begin, end in spans:
                passes.forward(begin, end, job, padded, peaks, sums)

        in_parallel(work, learners * groups)
        return torch.from_numpy(peaks), torch.from_numpy(sums)

    def backward(
        self, operands: Operands, d_peaks: Tensor, offset: Tensor, slope: Tensor
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """See `Kernels.backward`."""
        job = _job(operands)
        learners, _, _, inputs, outputs = job.kernel.shape
        groups = len(job.live)
        flipped = job.kernel[:, ::-1, ::-1].swapaxes(3, 4).copy()
        given = d_peaks.numpy(), offset.numpy(), slope.numpy(), flipped
        d_kernel = np.empty((learners, groups, 3, 3, inputs, outputs), np.float32)
        d_source = cells(*job.source.shape[:-1], zeroed=False)
        sums = np.zeros((learners, groups, 2, inputs), np.float32)

        def work(spans: Spans) -> None:
            scratch = (
                padded_cells(inputs, job.height, job.width),
                padded_cells(outputs, 2 if job.first else job.height, job.width),
                cells(2, 2, job.width + 1),
                cells(inputs, outputs, 3, 3),
            )
            for begin, end in spans:
                passes.backward(begin, end, job, scratch, given, (d_kernel, d_source, sums))

        in_parallel(work, learners * groups)
        if job.first:
            return torch.from_numpy(d_kernel), None, None
        return torch.from_numpy(d_kernel), torch.from_numpy(d_source), torch.from_numpy(sums)
