"""One climate model's ensemble of learners."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from tradewind.enso.network.cpu.workers import kernel_session
from tradewind.enso.network.model import AmplitudeNetwork
from tradewind.enso.network.occlusion import Patch, occlusion_changes
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.learning.checkpoint import Checkpoint
from tradewind.learning.devices import choose_device
from tradewind.learning.loop import Progress, train
from tradewind.learning.samples import Samples, checked_maps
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
        run: Callable[..., TrainingState]
        if settings.backend == "tensorflow":
            from tradewind.enso.network.in_keras import train_in_keras

            run = partial(train_in_keras, device=device)
        else:
            run = partial(train, device=where)
        with kernel_session():
            state = run(
                network,
                start,
                training,
                validation,
                settings,
                checkpoint=checkpoint,
                progress=progress,
            )
        return cls.best_of(state, settings, training.grid)

    def predict(self, x: np.ndarray, *, device: str = "cpu") -> np.ndarray:
        """Every learner's amplitude (learner, sample) for maps (sample, lat, lon)."""
        with kernel_session():
            return super().predict(x, device=device)

    def occlusion_changes(self, x: np.ndarray, patch: Patch = 1) -> np.ndarray:
        """How the ensemble mean changes (sample, lat, lon) when the patch about a cell is zeroed.

        A patch is a number of cells, or one for latitude and one for longitude. It is cut at the
        grid's edges, and an even one reaches one cell further toward index 0.
        """
        with kernel_session():
            return occlusion_changes(self.network, self.parts, checked_maps(x, self.grid), patch)

    def occlusion(self, x: np.ndarray, patch: Patch = 1) -> np.ndarray:
        """The root mean square (lat, lon) of `occlusion_changes` over samples, unnormalised."""
        return np.sqrt(np.square(self.occlusion_changes(x, patch), dtype=np.float64).mean(axis=0))

    def export_keras(self, path: str | Path) -> None:
        """Write a `.keras` model from (n, lat, lon, 1) to (n, learner). Needs TensorFlow."""
        from tradewind.enso.network.in_keras import export

        export(self.network, self.weights, self.statistics, Path(path))
