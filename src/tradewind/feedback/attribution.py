"""Attribute the networks' radiative response to grid cells, by SHAP values and by gradients.

All of this is plain torch, and uses none of the Numba kernels.
"""

import warnings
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
"""The most, in W m-2, by which the sum of a year's SHAP values may differ from its response."""


class _PooledConvolution:
    """A convolution and its 2x2 max pooling, with DeepExplainer's rule for the pair.

    DeepExplainer runs a map and the background through the network as a batch of two. It then
    backpropagates *multipliers*, finite-difference slopes between the two, in place of gradients.
    For max pooling, it assigns a window's change to the largest cell of the map or of the
    background, whichever is larger. shap's own rule takes a dozen passes over the unpooled
    activations of both, for every map. This class gives the same result, and computes the
    background only once.
    """

    def __init__(self, convolution: nn.Conv2d, background: Tensor) -> None:
        self._convolution = convolution
        self._cells, self.background, self._argmax = self._pool(background)

    def _pool(self, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values = self._convolution(maps)
        pooled, argmax = functional.max_pool2d(values, 2, return_indices=True)
        return _rows(values), pooled, _rows(argmax)

    def forward(self, pair: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """Return the output for a map and the background, and its backpropagation function."""
        cells, pooled, argmax = self._pool(pair[:1])
        pooled_change = _rows(pooled - self.background)
        # The map's largest cell where pooling rose above the background, else the background's.
        winner = self._argmax + (argmax - self._argmax) * (pooled_change > 0)
        cell_change = (cells - self._cells).gather(0, winner)
        # Where the cell hardly changed the quotient would be noise, so the multiplier is zero.
        ratio = (pooled_change / cell_change).masked_fill_(cell_change.abs() < 1e-7, 0)

        def backward(multipliers: Tensor) -> Tensor:
            # DeepExplainer reads the multipliers from the background's half alone.
            unpooled = cells.zero_().scatter_(0, winner, _rows(multipliers[1:]) * ratio)
            kernel, grid = self._convolution.weight, pair.shape[2:]
            if kernel.shape[1] == 1:  # a transposed convolution to one channel is slow
                half = functional.fold(kernel.flatten(1).T @ unpooled.T, grid, 3, padding=1)[None]
            else:
                maps = unpooled.view(1, *grid, -1).permute(0, 3, 1, 2)
                half = functional.conv_transpose2d(maps, kernel, padding=1)
            return half.expand_as(pair)

        return torch.cat([pooled, self.background]), backward


def _rows(one_map: Tensor) -> Tensor:
    """Return a batch of one map as a view (cell, channel)."""
    return one_map[0].flatten(1).T


class _PoolingRule(torch.autograd.Function):
    """Makes autograd use the backpropagation of a `_PooledConvolution`."""

    @staticmethod
    def forward(context: Any, pair: Tensor, block: _PooledConvolution) -> Tensor:
        output, context.propagate = block.forward(pair)
        return output

    @staticmethod
    def backward(context: Any, *multipliers: Tensor) -> tuple[Tensor, None]:
        return context.propagate(multipliers[0]), None


def _channels_last(network: nn.Sequential) -> nn.Sequential:
    """Return a frozen copy of each layer, in the memory order in which a CPU pools fastest."""
    layers = nn.Sequential(*map(deepcopy, network))
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.clone(memory_format=torch.channels_last)
    return layers.requires_grad_(False)


class _ExplainableNetwork(nn.Module):
    """A network prepared for DeepExplainer, with the faster rule for its pooled convolutions.

    Every layer is a separate copy. DeepExplainer stores activations on the layer, so a layer that
    is used twice would corrupt the SHAP values.
    """

    def __init__(self, network: nn.Sequential, background: Tensor) -> None:
        super().__init__()
        self.layers = _channels_last(network)
        self._blocks = {
            index: _PooledConvolution(layer, self.layers[:index](background))
            for index, (layer, following) in enumerate(pairwise(self.layers))
            if isinstance(layer, nn.Conv2d) and isinstance(following, nn.MaxPool2d)
        }

    def forward(self, values: Tensor) -> Tensor:
        # Without gradients this is an ordinary prediction, for a batch of any size.
        if not values.requires_grad:
            return self.layers(values)
        for index, layer in enumerate(self.layers):
            if index in self._blocks:
                values = _PoolingRule.apply(values, self._blocks[index])
            elif index - 1 not in self._blocks:
                values = layer(values)
        return values


def shap_values(
    networks: Sequence[nn.Sequential],
    maps: xr.DataArray,
    progress: Callable[[int, int], None] | None = None,
) -> xr.DataArray:
    """Return each cell's contribution to the radiative response R, by shap's DeepExplainer.

    The background is one map of zeros, so a year's values sum to R(map) - R(0).

    Parameters
    ----------
    networks
        Modules from (n, 1, lat, lon) to (n, 1), such as `ResponseEnsemble.networks`.
    maps
        Temperature anomalies, as (year, lat, lon), in K.
    progress
        Called after each network, with the number done and the total.

    Returns
    -------
    xarray.DataArray
        The mean over the networks, in W m-2, with the coordinates and attributes of `maps`.

    Raises
    ------
    TradewindError
        If a year's values differ from that sum by more than 0.001 W m-2.
    """
    # shap is slow to import, and nothing else needs it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # its bars are not used
        import shap

    inputs = torch.from_numpy(np.array(maps.values, np.float32))[:, None]
    background = torch.zeros_like(inputs[:1])
    total = np.zeros(maps.shape)
    for done, network in enumerate((_ExplainableNetwork(n, background) for n in networks), 1):
        with torch.no_grad():
            expected = torch.cat([network(b) for b in inputs.split(8)]) - network(background)
        explainer = shap.DeepExplainer(network, background)
        values = explainer.shap_values(inputs, check_additivity=False).reshape(maps.shape)
        # Stricter than shap's own check, which allows 0.01.
        error = np.abs(values.sum(axis=(1, 2)) - expected.numpy()[:, 0]).max()
        if not error <= _TOLERANCE:
            raise TradewindError(
                f"The SHAP values' sum differs from the network's response by {error:.2g} W m-2. "
                "Install the versions of shap and torch in constraints.txt."
            )
        total += values
        if progress:
            progress(done, len(networks))
    return maps.copy(data=total / len(networks))


def gradient(networks: Sequence[nn.Sequential], maps: np.ndarray) -> np.ndarray:
    """Return the derivative of the response with respect to each cell's temperature.

    Parameters
    ----------
    networks
        Modules from (n, 1, lat, lon) to (n, 1), such as `ResponseEnsemble.networks`.
    maps
        The temperature anomalies at which to differentiate: float32 (sample, lat, lon), in K.

    Returns
    -------
    numpy.ndarray
        The mean (lat, lon) over the networks and the maps, in W m-2 K-1.
    """
    total = np.zeros(maps.shape[1:])
    for network in networks:
        network = _channels_last(network)
        for batch in torch.from_numpy(maps)[:, None].split(8):
            inputs = batch.clone().requires_grad_()
            total += torch.autograd.grad(network(inputs).sum(), inputs)[0].sum((0, 1)).numpy()
    return total / (len(networks) * len(maps))
