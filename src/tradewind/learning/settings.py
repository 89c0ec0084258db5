"""The settings that the training loop reads. Importing them does not import torch."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from tradewind.settings import SampleCount, Settings


class TrainingSettings(Settings):
    """Adam on the mean squared error, stopped early on validation samples."""

    learning_rate: PositiveFloat = 1e-3
    """Adam's step size."""
    batch_size: SampleCount = Field(32, ge=1)
    """Samples in one step. An epoch's last batch may be shorter."""
    max_epochs: PositiveInt = 1000
    """Training ends here even if the validation error is still falling."""
    patience: PositiveInt = 20
    """A learner stops after this many epochs without a lower validation error."""
    seed: NonNegativeInt = 0
    """Fixes every learner's initial weights and order of samples."""
