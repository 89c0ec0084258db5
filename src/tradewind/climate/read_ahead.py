"""Reading the chunks of a Zarr store once each, on several threads and ahead of need.

A cloud store's chunk often holds far more time steps than one block of a record, and Zarr fetches
and decompresses a whole chunk for every read that touches it.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

_SMALLEST_SLAB, _LARGEST_SLAB, _IN_FLIGHT = 8_000_000, 400_000_000, 200_000_000
"""In bytes. A slab is what is wanted of all the chunks that share their time steps."""
_THREADS = 4


class ReadAhead:
    """Time steps that will be taken in a known order.

    Parameters
    ----------
    load
        Returns the values of some steps, with time first. It is called from other threads.
    steps
        Positions on the store's time axis, in the order in which they will be taken.
    chunk
        The number of time steps in one of the store's chunks.
    step_bytes
        The size of what `load` returns for one step.
    chunk_bytes
        The size of one decompressed chunk.
    """

    def __init__(
        self,
        load: Callable[[np.ndarray], np.ndarray],
        steps: np.ndarray,
        chunk: int,
        step_bytes: int,
        chunk_bytes: int,
    ) -> None:
        length = chunk * max(_SMALLEST_SLAB // (chunk * step_bytes), 1)
        length = min(length, max(_LARGEST_SLAB // step_bytes, 1))
        slabs = np.split(steps, np.flatnonzero(np.diff(steps // length)) + 1)
        threads = int(np.clip(_IN_FLIGHT // max(chunk_bytes, length * step_bytes), 1, _THREADS))
        self._pool = ThreadPoolExecutor(threads, "read-ahead")
        self._unstarted = (self._pool.submit(load, slab) for slab in slabs)
        # The first slab has the network to itself, so that the caller can start its work sooner.
        self._started, self._threads = deque(islice(self._unstarted, 1)), threads
        self._steps, self._slab = steps, np.empty(0)

    def take(self, steps: np.ndarray) -> np.ndarray | None:
        """Return the values of the steps that are due next, or None for any others.

        Parameters
        ----------
        steps
            Positions on the store's time axis. Their values are not kept, so they may be changed.
        """
        if not np.array_equal(steps, self._steps[: steps.size]):
            return None
        self._steps, parts, wanted = self._steps[steps.size :], [], steps.size
        while wanted:
            if not len(self._slab):
                self._slab = self._started.popleft().result()
                self._started.extend(islice(self._unstarted, self._threads - len(self._started)))
            parts.append(self._slab[:wanted])
            self._slab, wanted = self._slab[wanted:], wanted - len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def close(self) -> None:
        """Drop what has not been taken. Reads under way are left to end by themselves."""
        self._pool.shutdown(wait=False, cancel_futures=True)
