"""Settings of the ENSO ensemble. Importing them imports neither torch nor numba."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from tradewind import limits
from tradewind.learning.settings import TrainingSettings
from tradewind.settings import Widths


class EnsembleSettings(TrainingSettings):
    """The architecture and training of one climate model's ensemble.

    The defaults give the 2,617 trainable parameters of Zhu et al. (2025) on a 50 x 165 grid.
    """

    learners: Annotated[PositiveInt, limits.LEARNERS.validator] = 50
    """The number of independently trained networks. The ensemble predicts their mean."""
    filters: Widths = Field((2, 4, 4, 8), min_length=1)
    """The channels of each block of 3x3 convolution, batch normalisation, LeakyReLU and 2x2 max
    pooling."""
    dense: Widths = (8, 8, 4)
    """The widths of the hidden dense layers, each followed by LeakyReLU."""
    momentum: float = Field(0.99, gt=0, lt=1)
    """The momentum of the running normalisation statistics.

    Early stopping waits until they have settled, which takes 688 steps at 0.99 and 66 at 0.9. Lower
    it for a training of few steps.
    """
    backend: Literal["torch", "tensorflow"] = "torch"
    """`torch` trains all learners together. `tensorflow` trains one Keras model after another, from
    the same initial weights and order of samples, and needs the `tensorflow` extra."""
