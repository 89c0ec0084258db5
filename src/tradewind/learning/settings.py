"""The settings that the training loop reads. Importing them does not import torch."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from tradewind.settings import SampleCount, Settings


class TrainingSettings(Settings):
    """Settings for minimising the mean squared error with Adam, with early stopping."""

    learning_rate: PositiveFloat = 1e-3
    """Adam's step size."""
    batch_size: SampleCount = Field(32, ge=1)
    """The number of samples in one step. An epoch's last batch may be shorter."""
    max_epochs: PositiveInt = 1000
    """Training ends here even if the validation error is still falling."""
    patience: PositiveInt = 20
    """A learner stops after this many epochs without a lower validation error."""
    seed: NonNegativeInt = 0
    """The random seed of every learner's initial weights and order of samples."""
