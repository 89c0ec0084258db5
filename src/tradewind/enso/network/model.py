"""The ENSO network, defined once for every device."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from tradewind.enso.network.block import SLOPE, Block
from tradewind.enso.network.dispatch import block_for
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.learning.layout import Layout, Shape, convolutional_layout

EPSILON = 1e-3
"""Added to the variance in batch normalisation: Keras's default."""

_SETTLED = 1e-3
"""The share of their initial values at which running statistics count as settled."""

Parts = Mapping[str, Tensor]


class AmplitudeNetwork:
    """Blocks of convolution, batch normalisation, LeakyReLU and max pooling, then dense layers.

    Pooling is done first, on a quarter of the cells. That is exact where normalisation rises with
    its input, so a filter whose scale is negative is negated together with its scale. A bias before
    normalisation cancels in training: it only shifts the running mean, and has no gradient.
    """

    evaluation_batch = 3200

    def __init__(self, settings: EnsembleSettings, grid: Shape, block: Block | None = None) -> None:
        self.settings = settings
        self.grid = grid
        self.weights = convolutional_layout(
            grid, settings.filters, settings.dense, ("bias", "gamma", "beta")
        )
        self.statistics = Layout(
            {
                f"conv{number}.{name}": (channels,)
                for number, channels in enumerate(settings.filters)
                for name in ("mean", "variance")
            }
        )
        self.settling_steps = math.ceil(math.log(_SETTLED) / math.log(settings.momentum))
        self._block = block

    def __call__(
        self, weights: Tensor, statistics: Tensor, maps: Tensor, rows: Tensor, *, training: bool
    ) -> Tensor:
        """See `tradewind.learning.network.Network`."""
        parts = self.weights.split(weights) | self.statistics.split(statistics)
        block = self._block or block_for(maps.device)
        scale = shift = None
        moments = []
        for number in range(len(self.settings.filters)):
            name = f"conv{number}"
            if training:
                kernel, sign = _oriented(parts, name)
                maps, mean, variance = block(maps, rows, scale, shift, kernel)
                scale, shift = _normalisation(parts, name, sign, mean, variance)
                with torch.no_grad():
                    moments += [torch.addcmul(parts[f"{name}.bias"], mean, sign), variance]
            else:
                kernel, *normalisation = frozen_block(parts, name)
                maps = block(maps, rows, scale, shift, kernel).peaks
                scale, shift = normalisation
        if training:
            with torch.no_grad():
                statistics.lerp_(torch.cat(moments, dim=1), 1 - self.settings.momentum)
        assert scale is not None and shift is not None
        # To (learner, cell, channel, sample): Keras flattens with the channel last.
        cells = maps.permute(0, 3, 4, 2, 1, 5).flatten(4).flatten(1, 2)[..., : rows.shape[1]]
        cells = torch.addcmul(shift[:, None, :, None], cells, scale[:, None, :, None])
        features = functional.leaky_relu(cells, SLOPE).flatten(1, 2)
        return self.head(parts, _dense(parts, 0, features))

    def head(self, parts: Parts, hidden: Tensor) -> Tensor:
        """Outputs (learner, sample) from the first dense layer's (learner, unit, sample)."""
        for layer in range(1, len(self.settings.dense) + 1):
            hidden = _dense(parts, layer, functional.leaky_relu(hidden, SLOPE))
        return hidden.squeeze(1)


def frozen_block(parts: Parts, name: str) -> tuple[Tensor, Tensor, Tensor]:
    """A block's kernel, and the scale and shift of its peaks, from the running statistics."""
    kernel, sign = _oriented(parts, name)
    mean = (parts[f"{name}.mean"] - parts[f"{name}.bias"]) * sign
    return kernel, *_normalisation(parts, name, sign, mean, parts[f"{name}.variance"])


def _oriented(parts: Parts, name: str) -> tuple[Tensor, Tensor]:
    gamma = parts[f"{name}.gamma"].detach()
    sign = torch.ones_like(gamma).copysign_(gamma)
    return parts[f"{name}.kernel"] * sign[:, None, None, None], sign


def _normalisation(
    parts: Parts, name: str, sign: Tensor, mean: Tensor, variance: Tensor
) -> tuple[Tensor, Tensor]:
    scale = parts[f"{name}.gamma"] * sign * (variance + EPSILON).rsqrt()
    return scale, torch.addcmul(parts[f"{name}.beta"], mean, scale, value=-1)


def _dense(parts: Parts, layer: int, inputs: Tensor) -> Tensor:
    name = f"dense{layer}"
    return torch.baddbmm(parts[f"{name}.bias"][..., None], parts[f"{name}.kernel"].mT, inputs)
