"""Pre-train the networks on coupled runs, and fine-tune them on amip-piForcing."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
import xarray as xr

from tradewind.feedback import splits
from tradewind.feedback.baselines import Linear
from tradewind.feedback.monitor import respond
from tradewind.feedback.network import ResponseEnsemble, ResponseNetwork
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.learning.layout import Shape

_READOUT_SCALE = 0.01
"""The initial weights of the first dense layer, as a fraction of Keras's default."""


def pre_train(
    samples: Iterable[xr.Dataset], settings: NetworkSettings, **options: Any
) -> ResponseEnsemble:
    """Train new networks, starting from the weights of `untrained`.

    Parameters
    ----------
    samples
        Datasets of `maps` (year, lat, lon), `response` (year) and `role` (year), which says whether
        a year is for training or validation.
    settings
        The architecture and the training settings.
    **options
        `device`, `checkpoint` and `progress`, as for `ResponseEnsemble.fit`.
    """
    parts = splits.training_arrays(samples)
    start = untrained(settings, parts[0].shape[1:])
    return ResponseEnsemble.fit(*parts, settings, start=start, **options)


def fine_tune(
    start: ResponseEnsemble,
    samples: Iterable[xr.Dataset],
    scenario: Mapping[str, xr.Dataset],
    **options: Any,
) -> ResponseEnsemble:
    """Continue training all layers on new samples, with the same settings.

    The new samples end in 2014, so scenario years are repeated beside them. Where the two sets
    disagree on the response, the networks would bend from one to the other after 2014, and that
    bend would read as a change of the feedback. So what the new samples correct is fitted by ridge
    regression, and the same linear correction is added to the scenario's response.

    Parameters
    ----------
    start
        The pre-trained networks, which are left unchanged.
    samples
        The amip-piForcing runs, in the form that `pre_train` takes.
    scenario
        Each model's scenario samples. It may be empty.
    **options
        `device`, `checkpoint` and `progress`, as for `ResponseEnsemble.fit`.
    """
    samples = list(samples)
    if scenario:
        x, y, x_val, y_val = splits.training_arrays(samples)
        device = options.get("device", "auto")
        error, error_val = (
            truth - start.predict(maps, device=device).mean(axis=0)
            for maps, truth in ((x, y), (x_val, y_val))
        )
        correction = Linear.ridge(x, error, x_val, error_val)
        samples += [
            runs.assign(response=runs.response + respond(correction, runs.maps).squeeze("seed"))
            for runs in splits.rehearsed(scenario, samples).values()
        ]
    parts = splits.training_arrays(samples)
    return ResponseEnsemble.fit(*parts, start.settings, start=start, **options)


def untrained(settings: NetworkSettings, grid: Shape) -> ResponseEnsemble:
    """Return randomly initialised networks whose first dense layer starts near zero.

    That layer has far more weights than the samples can constrain. At their usual size, the random
    initial values would remain visible in the gradient and attribution maps.

    Parameters
    ----------
    settings
        Supplies the architecture, the number of networks and the seed.
    grid
        The (lat, lon) size of an input map.
    """
    layout = ResponseNetwork(settings, grid).weights
    weights = layout.initial(settings.seeds, settings.seed)
    layout.split(weights)["dense0.kernel"].mul_(_READOUT_SCALE)
    empty = torch.empty(settings.seeds, 0)
    return ResponseEnsemble(settings, grid, weights, empty, np.zeros(settings.seeds, int))
