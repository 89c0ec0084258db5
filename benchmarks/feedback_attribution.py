"""The SHAP values of one network over a record of 176 years."""

from collections.abc import Iterator

import numpy as np
import shap
import torch
import xarray as xr
from torch import nn

from benchmarks.timing import Row, side_by_side
from tradewind.climate.grids import GLOBAL
from tradewind.feedback.attribution import shap_values
from tradewind.feedback.network import ResponseNetwork
from tradewind.feedback.network_settings import NetworkSettings

YEARS = 176


def activation_first(network: nn.Sequential) -> nn.Sequential:
    """The same layers in the authors' order."""
    layers = list(network)
    for place, layer in enumerate(network):
        if isinstance(layer, nn.MaxPool2d):
            layers[place : place + 2] = network[place + 1], layer
    return nn.Sequential(*layers)


def run() -> Iterator[Row]:
    """Random maps and weights: the time depends on neither. The values must agree."""
    random = np.random.default_rng(0)
    maps = random.normal(0.3, 0.5, (YEARS, *GLOBAL.shape)).astype("float32")
    shape = ResponseNetwork(NetworkSettings(), GLOBAL.shape)
    weights = shape.weights.initial(1, seed=0)[0]
    network = shape.module(
        weights + torch.from_numpy(random.normal(0, 0.003, len(weights))).float()
    )
    authors, inputs = activation_first(network), torch.from_numpy(maps)[:, None]
    found = {}

    def ours() -> None:
        found["ours"] = shap_values([network], xr.DataArray(maps)).values

    def plain() -> None:
        explainer = shap.DeepExplainer(authors, torch.zeros_like(inputs[:1]))
        found["plain"] = explainer.shap_values(inputs).reshape(maps.shape)

    row = side_by_side(
        "feedback-attribution", ours, "DeepExplainer on the authors' layer order", plain
    )
    # Rounding can move a contribution between two cells that tie for a window's maximum.
    difference = abs(found["ours"] - found["plain"]).sum() / abs(found["plain"]).sum()
    if not difference < 1e-4:
        raise AssertionError(f"the values differ by {difference:.1e} of their size")
    baseline = f"{row.baseline}; the values differ by {difference:.0e} of their size"
    yield Row(row.name, row.seconds, baseline, row.baseline_seconds)
