"""The base class of trained ensembles: prediction and serialisation."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from tradewind import limits
from tradewind.errors import TradewindError
from tradewind.learning.archive import pack, unpack
from tradewind.learning.devices import choose_device, using
from tradewind.learning.layout import Shape
from tradewind.learning.network import Network, evaluate
from tradewind.learning.samples import checked_maps
from tradewind.learning.settings import TrainingSettings
from tradewind.learning.state import TrainingState
from tradewind.learning.workers import kernel_session

S = TypeVar("S", bound=TrainingSettings)


class TrainedEnsemble(ABC, Generic[S]):
    """The best weights of every learner, held on the CPU.

    Parameters
    ----------
    settings
        The settings that the ensemble was trained with.
    grid
        The (lat, lon) size of an input map.
    weights, statistics
        One row per learner, in the layouts of `network`.
    epochs
        The epoch, counted from 1, that gave each learner its weights.
    """

    kind: ClassVar[str]
    """Identifies the network, and the version of its layout, in stored bytes."""
    settings_type: type[S]

    def __init__(
        self, settings: S, grid: Shape, weights: Tensor, statistics: Tensor, epochs: np.ndarray
    ) -> None:
        self.settings = settings
        self.grid = grid
        self.weights = weights
        self.statistics = statistics
        self.epochs = epochs

    @property
    @abstractmethod
    def network(self) -> Network:
        """The function that the weights belong to."""

    @property
    def parts(self) -> dict[str, Tensor]:
        """Named views of the weights and statistics, in Keras's shapes with the learner first."""
        network = self.network
        return network.weights.split(self.weights) | network.statistics.split(self.statistics)

    @property
    def still_improving(self) -> np.ndarray:
        """Whether `max_epochs` stopped each learner before its `patience` had run out."""
        return self.epochs + self.settings.patience > self.settings.max_epochs

    @classmethod
    def best_of(cls, state: TrainingState, settings: S, grid: Shape) -> Self:
        """Return the ensemble of each learner's best weights.

        Parameters
        ----------
        state
            The state at the end of a training, on the CPU.
        settings
            The settings of that training.
        grid
            The (lat, lon) size of its maps.
        """
        epochs = state.best_epoch.numpy()
        return cls(settings, grid, state.best_weights, state.best_statistics, epochs)

    def predict(self, x: np.ndarray, *, device: str = "cpu") -> np.ndarray:
        """Return every learner's output, as (learner, sample).

        Parameters
        ----------
        x
            Maps (sample, lat, lon) on the ensemble's grid, with no missing values.
        device
            `cpu`, `cuda` or `auto`.

        Raises
        ------
        TradewindError
            If the maps are unusable, or an output is not finite.
        """
        torch_device = choose_device(device)
        tensors = (self.weights, self.statistics, checked_maps(x, self.grid))
        with using(torch_device), kernel_session():
            outputs = evaluate(self.network, *(tensor.to(torch_device) for tensor in tensors)).cpu()
        if not outputs.isfinite().all():
            raise TradewindError("The network's output is not finite. Check the maps' units.")
        return outputs.numpy()

    def to_bytes(self) -> bytes:
        """Return a safetensors file of `parts` and `epochs`, with settings and grid as metadata."""
        return pack(
            self.parts | {"epochs": torch.from_numpy(self.epochs)},
            {
                "kind": self.kind,
                "settings": self.settings.model_dump(mode="json"),
                "grid": self.grid,
            },
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Load a stored ensemble.

        Parameters
        ----------
        data
            The bytes that `to_bytes` returned.

        Raises
        ------
        TradewindError
            If the bytes are damaged, or hold another kind of network.
        """
        tensors, description = unpack(data)
        if description.get("kind") != cls.kind:
            raise TradewindError(
                f"The stored weights are of kind {description.get('kind')!r}, not {cls.kind!r}. "
                "Load the right file, or train again."
            )
        epochs = tensors["epochs"].numpy().copy()
        settings = cls.settings_type.model_validate(description["settings"], context=limits.STORED)
        # The layouts come from `network`, which needs an instance, so the rows are filled in
        # afterwards.
        empty = torch.empty(len(epochs), 0)
        self = cls(settings, tuple(description["grid"]), empty, empty, epochs)
        self.weights, self.statistics = (
            torch.cat([empty, *(tensors[name].flatten(1) for name in layout.shapes)], dim=1)
            for layout in (self.network.weights, self.network.statistics)
        )
        return self
