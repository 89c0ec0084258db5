"""Pre-training the networks on coupled runs, and fine-tuning them on amip-piForcing."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor
from torch.nn import functional

from tradewind.feedback import splits
from tradewind.feedback.first_block import first_block
from tradewind.feedback.network import ResponseEnsemble, ResponseNetwork
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.learning.devices import choose_device
from tradewind.learning.layout import Shape
from tradewind.learning.loop import train
from tradewind.learning.samples import Samples
from tradewind.learning.state import TrainingState

_READOUT_SCALE = 0.01


def pre_train(
    samples: Iterable[xr.Dataset], settings: NetworkSettings, **options: Any
) -> ResponseEnsemble:
    """Train new networks on the models. `options` are those of `ResponseEnsemble.fit`."""
    parts = splits.learning_parts(samples)
    return _go_on(untrained(settings, parts[0].shape[1:]), parts, **options)


def fine_tune(
    start: ResponseEnsemble, samples: Iterable[xr.Dataset], **options: Any
) -> ResponseEnsemble:
    """Go on training all layers on other samples alone, with the same settings."""
    return _go_on(start, splits.learning_parts(samples), **options)


def untrained(settings: NetworkSettings, grid: Shape) -> ResponseEnsemble:
    """Networks whose first dense layer starts near zero.

    It has far more weights than the samples can pin down, and at the usual size their random start
    would stay in the gradient and attribution maps.
    """
    layout = ResponseNetwork(settings, grid).weights
    weights = layout.initial(settings.seeds, settings.seed)
    layout.split(weights)["dense0.kernel"].mul_(_READOUT_SCALE)
    nothing = torch.empty(settings.seeds, 0)
    return ResponseEnsemble(settings, grid, weights, nothing, np.zeros(settings.seeds, int))


def _go_on(
    start: ResponseEnsemble, parts: tuple[np.ndarray, ...], device: str = "auto", **options: Any
) -> ResponseEnsemble:
    x, y, x_val, y_val = parts
    settings, grid, where = start.settings, start.grid, choose_device(device)
    if where.type == "cuda":
        return start.fit(x, y, x_val, y_val, settings, device=device, start=start, **options)
    state = train(
        _OnCpu(settings, grid),
        TrainingState.start(start.weights, start.statistics),
        Samples.checked(x, y, grid, "training"),
        Samples.checked(x_val, y_val, grid, "validation"),
        settings,
        device=where,
        **options,
    )
    return ResponseEnsemble.best_of(state, settings, grid)


class _OnCpu(ResponseNetwork):
    """The same function, with the first block as one kernel."""

    def __init__(self, settings: NetworkSettings, grid: Shape) -> None:
        super().__init__(settings, grid)
        self._activate = getattr(functional, settings.activation)
        self._blocks, self._hidden = len(settings.filters), len(settings.dense)

    def __call__(
        self, weights: Tensor, statistics: Tensor, maps: Tensor, rows: Tensor, *, training: bool
    ) -> Tensor:
        learners = zip(weights, rows.expand(len(weights), -1), strict=True)
        return torch.stack([self._output(self.weights.split(w), maps[r]) for w, r in learners])

    def _output(self, parts: dict[str, Tensor], maps: Tensor) -> Tensor:
        # The activations of eight maps fit in cache; those of a whole batch do not.
        values = torch.cat([self._features(parts, piece) for piece in maps.split(8)])
        for layer in range(self._hidden + 1):
            values = values @ parts[f"dense{layer}.kernel"] + parts[f"dense{layer}.bias"]
            values = self._activate(values) if layer < self._hidden - 1 else values
        return values[:, 0]

    def _features(self, parts: dict[str, Tensor], maps: Tensor) -> Tensor:
        values = self._activate(first_block(maps, parts["conv0.kernel"], parts["conv0.bias"]))
        for block in range(1, self._blocks):
            kernel = parts[f"conv{block}.kernel"].permute(3, 2, 0, 1)
            values = functional.conv2d(values, kernel, parts[f"conv{block}.bias"], padding=1)
            values = self._activate(functional.max_pool2d(values, 2))
        return values.flatten(1)
