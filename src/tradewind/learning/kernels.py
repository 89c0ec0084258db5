"""The switch between Tradewind's own kernels and plain torch.

By default the networks run their convolutions in hand-written kernels: Numba on a CPU and, for the
ENSO network, Triton on a GPU. With the kernels off they compute the same functions with torch's own
operations, more slowly, and no kernel is imported or compiled. The results agree to rounding, so
the switch is part of no job key.

This module imports neither torch nor Numba.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LANES = 16
"""The number of float32 values in one SIMD vector of the CPU kernels: 64 bytes, a cache line.

It is defined here so that arrays and batches can be sized without importing Numba.
"""

# A context variable, because jobs with different settings may run in threads of one process.
_allowed = ContextVar("kernels allowed", default=True)


def kernels_enabled() -> bool:
    """Return False if `TRADEWIND_KERNELS=off` is set, or inside `use_kernels(False)`."""
    return _allowed.get() and os.environ.get("TRADEWIND_KERNELS", "").lower() != "off"


@contextmanager
def use_kernels(wanted: bool) -> Iterator[None]:
    """Allow or forbid the kernels inside a `with` block.

    The choice applies to the calling thread. That covers a whole training, prediction or occlusion,
    because the networks choose their path before they hand work to other threads. Enter the block
    again in any thread that you start yourself.

    Parameters
    ----------
    wanted
        False selects plain torch. True changes nothing: it overrides neither an enclosing
        `use_kernels(False)` nor `TRADEWIND_KERNELS=off`.
    """
    token = _allowed.set(wanted and _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(token)
