"""Settings of the radiative response networks. Importing them does not import torch."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from tradewind import limits
from tradewind.learning.settings import TrainingSettings
from tradewind.settings import Widths


class NetworkSettings(TrainingSettings):
    """The architecture and training of the radiative response networks.

    The defaults give the 534,433 parameters of Van Loon et al. on a 64 x 128 grid.
    """

    seeds: Annotated[PositiveInt, limits.SEEDS.validator] = 5
    """The number of independently trained networks. The feedback is their mean."""
    filters: Widths = Field((32, 32), min_length=1)
    """The channels of each block of convolution, activation and pooling."""
    dense: Widths = (32, 16)
    """The widths of the hidden dense layers. The last of them has no activation."""
    activation: Literal["elu", "relu"] = "elu"
    """The activation function, `elu` or `relu`."""
    learning_rate: PositiveFloat = 1e-5
    """The learning rate of Adam, which minimises the mean squared error."""
