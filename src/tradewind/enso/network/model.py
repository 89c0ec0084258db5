"""The ENSO network, defined once for every device and implementation of its block."""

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
"""The constant added to the variance in batch normalisation: Keras's default."""

_SETTLED = 1e-3
"""Running statistics count as settled once their initial values have this little weight."""

Parts = Mapping[str, Tensor]
"""Weights and statistics by name, such as `conv0.kernel`, each with the learner axis first."""


class AmplitudeNetwork:
    """Blocks of convolution, batch normalisation, LeakyReLU and max pooling, then dense layers.

    Two rearrangements save work without changing the function:

    - Pooling comes straight after the convolution, so that normalisation and activation see a
      quarter of the cells. That is exact if normalisation increases with its input, so a filter
      with a negative scale is negated together with its scale.
    - The convolution's bias is not added. In training, normalisation subtracts it again, so it only
      shifts the running mean and has no gradient.

    Parameters
    ----------
    settings
        Supplies the widths of the layers and the momentum of the running statistics.
    grid
        The (lat, lon) size of an input map.
    block
        The implementation of a block. By default `block_for` chooses one at each call.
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
        # Each block applies the normalisation of the one before it, so the first has none.
        scale = shift = None
        moments = []
        for number in range(len(self.settings.filters)):
            name = f"conv{number}"
            if training:
                kernel, sign = _sign_flipped_kernel(parts, name)
                maps, mean, variance = block(maps, rows, scale, shift, kernel)
                scale, shift = _normalisation(parts, name, sign, mean, variance)
                with torch.no_grad():
                    # The running mean is stored as Keras has it: with the bias, and unflipped.
                    moments += [torch.addcmul(parts[f"{name}.bias"], mean, sign), variance]
            else:
                kernel, *normalisation = frozen_block(parts, name)
                maps = block(maps, rows, scale, shift, kernel).peaks
                scale, shift = normalisation
        if training:
            with torch.no_grad():
                statistics.lerp_(torch.cat(moments, dim=1), 1 - self.settings.momentum)
        assert scale is not None and shift is not None
        # Reorder to (learner, cell, channel, sample), because Keras flattens with the channel last,
        # and drop the padding lanes.
        cells = maps.permute(0, 3, 4, 2, 1, 5).flatten(4).flatten(1, 2)[..., : rows.shape[1]]
        # No block follows the last one, so its normalisation and activation are applied here.
        cells = torch.addcmul(shift[:, None, :, None], cells, scale[:, None, :, None])
        features = functional.leaky_relu(cells, SLOPE).flatten(1, 2)
        return self.head(parts, _dense(parts, 0, features))

    def head(self, parts: Parts, hidden: Tensor) -> Tensor:
        """Apply the layers after the first dense layer, and return outputs (learner, sample).

        Parameters
        ----------
        parts
            The learners' named weights.
        hidden
            The first dense layer's output before activation, as (learner, unit, sample).
        """
        for layer in range(1, len(self.settings.dense) + 1):
            hidden = _dense(parts, layer, functional.leaky_relu(hidden, SLOPE))
        return hidden.squeeze(1)


def frozen_block(parts: Parts, name: str) -> tuple[Tensor, Tensor, Tensor]:
    """Return a block's operands for inference, where the running statistics normalise.

    Parameters
    ----------
    parts
        The learners' named weights and statistics.
    name
        The block's name, such as `conv0`.

    Returns
    -------
    kernel
        (learner, 3, 3, inputs, outputs), with the filters of negative scale negated.
    scale, shift
        Each (learner, output), such that `peaks * scale + shift` is the normalised output.
    """
    kernel, sign = _sign_flipped_kernel(parts, name)
    mean = (parts[f"{name}.mean"] - parts[f"{name}.bias"]) * sign
    return kernel, *_normalisation(parts, name, sign, mean, parts[f"{name}.variance"])


def _sign_flipped_kernel(parts: Parts, name: str) -> tuple[Tensor, Tensor]:
    """Return the kernel multiplied by the sign of each filter's scale, and those signs."""
    gamma = parts[f"{name}.gamma"].detach()
    # `sign()` would give 0 for a scale of 0, and so erase the filter.
    sign = torch.ones_like(gamma).copysign_(gamma)
    return parts[f"{name}.kernel"] * sign[:, None, None, None], sign


def _normalisation(
    parts: Parts, name: str, sign: Tensor, mean: Tensor, variance: Tensor
) -> tuple[Tensor, Tensor]:
    """Return batch normalisation as a scale, which is never negative, and a shift."""
    scale = parts[f"{name}.gamma"] * sign * (variance + EPSILON).rsqrt()
    return scale, torch.addcmul(parts[f"{name}.beta"], mean, scale, value=-1)


def _dense(parts: Parts, layer: int, inputs: Tensor) -> Tensor:
    name = f"dense{layer}"
    return torch.baddbmm(parts[f"{name}.bias"][..., None], parts[f"{name}.kernel"].mT, inputs)
