"""One climate model's ensemble of learners."""

from typing import Self

import numpy as np

from tradewind.enso.network.model import AmplitudeNetwork
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.learning.checkpoint import Checkpoint
from tradewind.learning.devices import choose_device
from tradewind.learning.loop import Progress, train
from tradewind.learning.samples import Samples
from tradewind.learning.state import TrainingState
from tradewind.learning.trained import TrainedEnsemble


class Ensemble(TrainedEnsemble[EnsembleSettings]):
    """Maps a mean state (lat, lon), zero over land, to one amplitude per learner."""

    kind = "enso-amplitude/1"
    settings_type = EnsembleSettings

    @property
    def network(self) -> AmplitudeNetwork:
        """The function that the weights belong to."""
        return AmplitudeNetwork(self.settings, self.grid)

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        x_val: np.ndarray,
        y_val: np.ndarray,
        settings: EnsembleSettings,
        *,
        device: str = "auto",
        checkpoint: Checkpoint | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train on maps (sample, lat, lon) and amplitudes (sample,); stop on the `_val` pair."""
        where = choose_device(device)
        training = Samples.checked(x, y, None, "training")
        validation = Samples.checked(x_val, y_val, training.grid, "validation")
        network = AmplitudeNetwork(settings, training.grid)
        start = TrainingState.start(
            network.weights.initial(settings.learners, settings.seed),
            network.statistics.initial(settings.learners, settings.seed),
        )
        state = train(
            network,
            start,
            training,
            validation,
            settings,
            device=where,
            checkpoint=checkpoint,
            progress=progress,
        )
        return cls.best_of(state, settings, training.grid)
