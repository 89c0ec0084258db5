"""Train and apply one climate model's ensemble of networks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from tradewind.enso.network.model import AmplitudeNetwork
from tradewind.enso.network.occlusion import Patch, occlusion_changes
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.learning.checkpoint import Checkpoint
from tradewind.learning.devices import choose_device
from tradewind.learning.loop import Progress, train
from tradewind.learning.samples import Samples, checked_maps
from tradewind.learning.state import TrainingState
from tradewind.learning.trained import TrainedEnsemble
from tradewind.learning.workers import kernel_session


class Ensemble(TrainedEnsemble[EnsembleSettings]):
    """Networks that each predict ENSO amplitude from a mean state (lat, lon), zero over land.

    Create one with `fit` or `from_bytes`.
    """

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
        """Train a new ensemble, and keep each learner's weights of lowest validation error.

        Parameters
        ----------
        x
            The training maps, as (sample, lat, lon), with no missing values.
        y
            Their amplitudes, as (sample,).
        x_val, y_val
            The validation maps and amplitudes, which decide when each learner stops.
        settings
            The architecture, the training settings and the backend.
        device
            `cpu`, `cuda`, or `auto`, which selects a GPU if there is one.
        checkpoint
            Where to save the training at intervals, and to resume it from.
        progress
            Called with the number of epochs done and the maximum number.

        Raises
        ------
        TradewindError
            If the samples are unusable, the device is unavailable, or a learner diverges.
        """
        torch_device = choose_device(device)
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
            run = partial(train, device=torch_device)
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

    def occlusion_changes(self, x: np.ndarray, patch: Patch = 1) -> np.ndarray:
        """Return how the ensemble mean changes when the patch around each cell is set to zero.

        Parameters
        ----------
        x
            Maps (sample, lat, lon) on the ensemble's grid, with no missing values.
        patch
            The patch's size in cells: one number, or a (lat, lon) pair. A patch is clipped at the
            grid's edges, and an even size reaches one cell further toward index 0.

        Returns
        -------
        numpy.ndarray
            The occluded prediction minus the intact one, as (sample, lat, lon), in the units of the
            targets. It is computed on the CPU.
        """
        maps = checked_maps(x, self.grid)
        with kernel_session():
            return occlusion_changes(self.network, self.weights, self.statistics, maps, patch)

    def occlusion(self, x: np.ndarray, patch: Patch = 1) -> np.ndarray:
        """Return the root mean square (lat, lon) of `occlusion_changes` over the samples.

        Unlike the maps of Zhu et al. (2025), it is not divided by its maximum.

        Parameters
        ----------
        x
            Maps (sample, lat, lon) on the ensemble's grid, with no missing values.
        patch
            The patch's size in cells: one number, or a (lat, lon) pair.
        """
        return np.sqrt(np.square(self.occlusion_changes(x, patch), dtype=np.float64).mean(axis=0))

    def export_keras(self, path: str | Path) -> None:
        """Write a Keras model from (n, lat, lon, 1) to (n, learner). This needs TensorFlow.

        Parameters
        ----------
        path
            The file to write. Its name must end in `.keras`.
        """
        from tradewind.enso.network.in_keras import export

        export(self.network, self.weights, self.statistics, Path(path))
