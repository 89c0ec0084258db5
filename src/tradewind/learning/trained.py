"""What every trained ensemble can do: predict, and go to and from bytes."""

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

S = TypeVar("S", bound=TrainingSettings)


class TrainedEnsemble(ABC, Generic[S]):
    """Each learner's best weights, as one row of `weights` and `statistics`, on the CPU."""

    kind: ClassVar[str]
    """Names the network, and the version of its layout, in stored bytes."""
    settings_type: type[S]

    def __init__(
        self, settings: S, grid: Shape, weights: Tensor, statistics: Tensor, epochs: np.ndarray
    ) -> None:
        self.settings = settings
        self.grid = grid
        self.weights = weights
        self.statistics = statistics
        self.epochs = epochs
        """The epoch, counted from 1, that gave each learner its weights."""

    @property
    @abstractmethod
    def network(self) -> Network:
        """The function that the weights belong to."""

    @property
    def parts(self) -> dict[str, Tensor]:
        """Named views of the weights and statistics, in Keras's shapes with the learner first."""
        network = self.network
        return network.weights.split(self.weights) | network.statistics.split(self.statistics)

    @classmethod
    def best_of(cls, state: TrainingState, settings: S, grid: Shape) -> Self:
        """The result of a finished training."""
        epochs = state.best_epoch.numpy()
        return cls(settings, grid, state.best_weights, state.best_statistics, epochs)

    def predict(self, x: np.ndarray, *, device: str = "cpu") -> np.ndarray:
        """Every learner's output (learner, sample) for maps (sample, lat, lon)."""
        where = choose_device(device)
        tensors = (self.weights, self.statistics, checked_maps(x, self.grid))
        with using(where):
            outputs = evaluate(self.network, *(tensor.to(where) for tensor in tensors)).cpu()
        if not outputs.isfinite().all():
            raise TradewindError("The network's output is not finite. Check the maps' units.")
        return outputs.numpy()

    def to_bytes(self) -> bytes:
        """A safetensors file of `parts` and `epochs`, with the settings and grid as metadata."""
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
        """The inverse of `to_bytes`."""
        tensors, description = unpack(data)
        if description.get("kind") != cls.kind:
            raise TradewindError(
                f"The stored weights are of kind {description.get('kind')!r}, not {cls.kind!r}. "
                "Load the right file, or train again."
            )
        epochs = tensors["epochs"].numpy().copy()
        settings = cls.settings_type.model_validate(description["settings"], context=limits.STORED)
        nothing = torch.empty(len(epochs), 0)
        self = cls(settings, tuple(description["grid"]), nothing, nothing, epochs)
        self.weights, self.statistics = (
            torch.cat([nothing, *(tensors[name].flatten(1) for name in layout.shapes)], dim=1)
            for layout in (self.network.weights, self.network.statistics)
        )
        return self
