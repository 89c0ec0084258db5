"""Max pooling leaves a chequered pattern in a network's gradient and attribution maps."""

import numpy as np
from scipy.ndimage import convolve1d


def without_pooling_pattern(maps: np.ndarray, blocks: int) -> np.ndarray:
    """A running mean of global maps, as wide as the pooling of this many blocks. It keeps sums."""
    weights = np.convolve(np.ones(2**blocks), [0.5, 0.5]) / 2**blocks
    return convolve1d(convolve1d(maps, weights, -2, mode="reflect"), weights, -1, mode="wrap")
