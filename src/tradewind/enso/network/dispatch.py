"""Choose the implementation of the network's block: Numba, Triton or plain torch."""

import logging
from functools import cache

import torch

from tradewind.enso.network.block import Block, plain_block
from tradewind.enso.network.fused import FusedBlock, Operands
from tradewind.learning.kernels import kernels_enabled

_log = logging.getLogger(__name__)


def block_for(device: torch.device) -> Block:
    """Return the fastest block that runs on a device, or `plain_block` if kernels are off.

    Parameters
    ----------
    device
        The device of the maps. On a GPU where Triton does not work, the result is `plain_block`,
        and a warning is logged once.
    """
    # The switch is read outside the cache, because it can change from one call to the next.
    return _fastest_block(device) if kernels_enabled() else plain_block


@cache
def _fastest_block(device: torch.device) -> Block:
    """Import and return a device's kernels. Numba and Triton are loaded only if they are used."""
    if device.type == "cpu":
        from tradewind.enso.network.cpu.kernels import CpuKernels

        return FusedBlock(CpuKernels())
    try:
        from tradewind.enso.network.gpu.kernels import GpuKernels

        # Compile and launch the smallest kernel, to find out now whether Triton works.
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
