"""How many threads a process computes with, when it shares the machine with other steps.

Sums in BLAS and torch are rounded differently with another number of threads, so a step keeps that
number from start to end. The networks' kernels give the same bits with any number, so they may
also borrow the cores that are idle for the moment.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"),
)
"""The environment variables from which libraries take their threads when they are loaded."""

_borrowed = 0


def borrowed() -> int:
    """Return how many threads the kernels may use now, beyond those of the step."""
    return _borrowed


def lend(cores: int) -> None:
    """Set what `borrowed` returns. Any thread may call this while a step runs.

    Parameters
    ----------
    cores
        The idle cores that this process may use. Zero takes them back.
    """
    global _borrowed
    _borrowed = cores


@contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    """Give BLAS, OpenMP and torch a number of threads in a `with` block.

    Parameters
    ----------
    threads
        The number. None changes nothing.
    """
    if not threads:
        yield
        return
    variables = {name: os.environ.get(name) for name in VARIABLES}
    usual = max((each["num_threads"] for each in _libraries(len(sys.modules)).info()), default=1)
    os.environ.update(dict.fromkeys(VARIABLES, str(threads)))
    _set_loaded_libraries(threads)
    try:
        yield
    finally:
        for name, value in variables.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        _set_loaded_libraries(usual)  # also those that were first loaded in the block


def _set_loaded_libraries(threads: int) -> None:
    _libraries(len(sys.modules)).limit(limits=threads)
    if "torch" in sys.modules:
        import torch  # this waits, if another thread is still importing it

        torch.set_num_threads(threads)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search for loaded libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()
