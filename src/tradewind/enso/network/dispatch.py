"""Which kernels serve which device."""

import logging
from functools import cache

import torch

from tradewind.enso.network.block import Block, plain_block
from tradewind.enso.network.fused import FusedBlock, Operands

_log = logging.getLogger(__name__)


@cache
def block_for(device: torch.device) -> Block:
    """The fastest block that runs on a device. Each kind of kernel is imported only if used."""
    if device.type == "cpu":
        from tradewind.enso.network.cpu.kernels import CpuKernels

        return FusedBlock(CpuKernels())
    try:
        from tradewind.enso.network.gpu.kernels import GpuKernels

        maps = torch.zeros(1, 2, 2, device=device)
        GpuKernels().stage(Operands(maps, maps[0].long(), None, None, maps))
    except Exception as error:  # Triton fails in many ways when it, or a C compiler, is missing.
        _log.warning(
            "Triton cannot build kernels here (%s), so the GPU runs plain torch, which is much "
            "slower. Triton needs a C compiler and Python's headers.",
            error,
        )
        return plain_block
    return FusedBlock(GpuKernels())
