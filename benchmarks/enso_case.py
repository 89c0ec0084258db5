"""The samples and networks that the ENSO benchmarks share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.settings import EnsembleSettings

VALIDATION_SAMPLES = 250


@dataclass
class Case:
    """The paper's sizes unless told otherwise. No learner stops early, so all do the same work."""

    learners: int = 50
    epochs: int = 2
    grid: tuple[int, int] = (50, 165)
    filters: tuple[int, ...] = (2, 4, 4, 8)
    dense: tuple[int, ...] = (8, 8, 4)
    samples: int = 2500

    @property
    def settings(self) -> EnsembleSettings:
        """Momentum costs no time; this one settles within an epoch."""
        return EnsembleSettings(
            learners=self.learners,
            filters=self.filters,
            dense=self.dense,
            max_epochs=self.epochs,
            patience=self.epochs,
            momentum=0.9,
        )

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Training and validation pairs. There is no land, which occlusion would skip."""
        shape = (self.samples + VALIDATION_SAMPLES, *self.grid)
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        y = 1 + x[:, :5, :5].mean(axis=(1, 2))
        return x[: self.samples], y[: self.samples], x[self.samples :], y[self.samples :]

    def fit(self, device: str = "cpu") -> Ensemble:
        """Train the tuned way."""
        return Ensemble.fit(*self.data, self.settings, device=device)

    def keras_learner(self) -> Any:
        """One untrained learner, compiled."""
        from tradewind.enso.network import in_keras
        from tradewind.enso.network.model import AmplitudeNetwork

        network = AmplitudeNetwork(self.settings, self.grid)
        rows = network.weights.initial(1, 0)[0], network.statistics.initial(1, 0)[0]
        return in_keras.compiled(in_keras.learner_model(network, *rows), 1e-3)
