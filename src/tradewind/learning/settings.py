"""The settings that the training loop reads. Importing them does not import torch."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from tradewind.settings import SampleCount, Settings


class TrainingSettings(Settings):
    """Settings for minimising the mean squared error with Adam, with early stopping."""

    learning_rate: PositiveFloat = 1e-3
    """The learning rate of Adam, which minimises the mean squared error."""
    batch_size: SampleCount = Field(32, ge=1)
    """The number of samples in one step. An epoch's last batch may be shorter."""
    max_epochs: PositiveInt = 1000
    """The most epochs to train for, even if the validation error is still falling."""
    patience: PositiveInt = 20
    """A network stops after this many epochs without a lower validation error, and keeps the
    weights that gave the lowest."""
    seed: NonNegativeInt = 0
    """The random seed of every network's initial weights and order of samples."""
