"""Pre-training the networks on coupled runs, and fine-tuning them on amip-piForcing."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
import xarray as xr

from tradewind.feedback import splits
from tradewind.feedback.network import ResponseEnsemble, ResponseNetwork
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.learning.layout import Shape

_READOUT_SCALE = 0.01


def pre_train(
    samples: Iterable[xr.Dataset], settings: NetworkSettings, **options: Any
) -> ResponseEnsemble:
    """Train new networks on the models. `options` are those of `ResponseEnsemble.fit`."""
    parts = splits.learning_parts(samples)
    start = untrained(settings, parts[0].shape[1:])
    return ResponseEnsemble.fit(*parts, settings, start=start, **options)


def fine_tune(
    start: ResponseEnsemble, samples: Iterable[xr.Dataset], **options: Any
) -> ResponseEnsemble:
    """Go on training all layers on other samples alone, with the same settings."""
    parts = splits.learning_parts(samples)
    return ResponseEnsemble.fit(*parts, start.settings, start=start, **options)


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
