"""SHAP values, each cell's share of the radiative response, and the networks' gradient."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor, nn
from torch.nn import functional

from tradewind.errors import TradewindError

_TOLERANCE = 1e-3
"""W m-2 by which a year's values may miss their sum."""


class _Block:
    """A convolution and its 2x2 max pooling, with DeepExplainer's rule for the two.

    A pooled change goes to the largest cell of the map or of the background, whichever is larger.
    shap would find that with a dozen passes over the unpooled activations of both, for every map.
    """

    def __init__(self, convolution: nn.Conv2d, background: Tensor) -> None:
        self._convolution = convolution
        self._cells, self.background, self._places = self._pool(background)

    def _pool(self, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values = self._convolution(maps)
        pooled, places = functional.max_pool2d(values, 2, return_indices=True)
        return _rows(values), pooled, _rows(places)

    def forward(self, pair: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The output for a map and the background, and what carries multipliers back through it."""
        cells, pooled, places = self._pool(pair[:1])
        rise = _rows(pooled - self.background)
        place = self._places + (places - self._places) * (rise > 0)
        step = (cells - self._cells).gather(0, place)
        ratio = (rise / step).masked_fill_(step.abs() < 1e-7, 0)

        def backward(slope: Tensor) -> Tensor:
            # DeepExplainer reads the multipliers from the background's half alone.
            spread = cells.zero_().scatter_(0, place, _rows(slope[1:]) * ratio)
            kernel, grid = self._convolution.weight, pair.shape[2:]
            if kernel.shape[1] == 1:  # a transposed convolution to one channel is slow
                half = functional.fold(kernel.flatten(1).T @ spread.T, grid, 3, padding=1)[None]
            else:
                maps = spread.view(1, *grid, -1).permute(0, 3, 1, 2)
                half = functional.conv_transpose2d(maps, kernel, padding=1)
            return half.expand_as(pair)

        return torch.cat([pooled, self.background]), backward


def _rows(one_map: Tensor) -> Tensor:
    """A view (cell, channel)."""
    return one_map[0].flatten(1).T


class _Through(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, pair: Tensor, block: _Block) -> Tensor:
        output, context.carry = block.forward(pair)
        return output

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None]:
        return context.carry(slopes[0]), None


def _channels_last(network: nn.Sequential) -> nn.Sequential:
    """A copy of each layer, in the memory order in which a CPU pools fastest."""
    layers = nn.Sequential(*map(deepcopy, network))
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.clone(memory_format=torch.channels_last)
    return layers.requires_grad_(False)


class _Explained(nn.Module):
    """A network as DeepExplainer wants it: no layer is used twice, which would corrupt its sums."""

    def __init__(self, network: nn.Sequential, background: Tensor) -> None:
        super().__init__()
        self.layers = _channels_last(network)
        self._blocks = {
            place: _Block(layer, self.layers[:place](background))
            for place, (layer, following) in enumerate(pairwise(self.layers))
            if isinstance(layer, nn.Conv2d) and isinstance(following, nn.MaxPool2d)
        }

    def forward(self, values: Tensor) -> Tensor:
        if not values.requires_grad:
            return self.layers(values)
        for place, layer in enumerate(self.layers):
            if place in self._blocks:
                values = _Through.apply(values, self._blocks[place])
            elif place - 1 not in self._blocks:
                values = layer(values)
        return values


def shap_values(
    networks: Sequence[nn.Sequential],
    maps: xr.DataArray,
    progress: Callable[[int, int], None] | None = None,
) -> xr.DataArray:
    """The mean over `networks` of DeepExplainer's values for `maps` (year, lat, lon).

    The background is one map of zeros, so a year's values sum to R less R of no anomaly.
    """
    import shap

    inputs = torch.from_numpy(np.array(maps.values, np.float32))[:, None]
    background = torch.zeros_like(inputs[:1])
    total = np.zeros(maps.shape)
    for done, network in enumerate((_Explained(n, background) for n in networks), 1):
        with torch.no_grad():
            expected = torch.cat([network(b) for b in inputs.split(8)]) - network(background)
        explainer = shap.DeepExplainer(network, background)
        values = explainer.shap_values(inputs, check_additivity=False).reshape(maps.shape)
        # Stricter than shap's own check, which allows 0.01.
        error = np.abs(values.sum(axis=(1, 2)) - expected.numpy()[:, 0]).max()
        if not error <= _TOLERANCE:
            raise TradewindError(
                f"the SHAP values miss the network's response by {error:.2g} W m-2. "
                "Install the versions of shap and torch in constraints.txt."
            )
        total += values
        if progress:
            progress(done, len(networks))
    return maps.copy(data=total / len(networks))


def gradient(networks: Sequence[nn.Sequential], maps: np.ndarray) -> np.ndarray:
    """The mean over networks and maps of the response's derivative by each cell, in W m-2 K-1."""
    total = np.zeros(maps.shape[1:])
    for network in networks:
        network = _channels_last(network)
        for batch in torch.from_numpy(maps)[:, None].split(8):
            inputs = batch.clone().requires_grad_()
            total += torch.autograd.grad(network(inputs).sum(), inputs)[0].sum((0, 1)).numpy()
    return total / (len(networks) * len(maps))
