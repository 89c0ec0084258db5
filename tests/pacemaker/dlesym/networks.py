"""Stand-ins for DLESyM's networks. None has been trained."""

import warnings

import torch

from tradewind.pacemaker.dlesym import library

library.model_class()

from physicsnemo import Module  # noqa: E402
from physicsnemo.models.dlwp_healpix import HEALPixRecUNet, HEALPixUNet  # noqa: E402


class Atmosphere(Module):
    """Relaxes to its constants, pushed by SST, the sun and all four leads. Stable for ever."""

    input_time_dim, output_time_dim = 2, 16

    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Conv2d(32, 8, 3, padding=1)

    def forward(self, inputs):
        state, sun, constants, sst = inputs
        weather = self.mix(state.flatten(2, 3).flatten(0, 1)).unflatten(0, (-1, 12))
        rest = constants + 0.1 * torch.sin(4 * weather) + 0.1 * sst[0].transpose(1, 2)
        memory = 0.9 ** torch.arange(1, 17).view(16, 1, 1, 1)
        return memory * state[:, :, -1:] + (1 - memory) * (rest[:, :, None] + 0.1 * sun[:, :, 4:])


class Ocean(Module):
    """Relaxes to its constant from both leads, pushed by the wind."""

    input_time_dim, output_time_dim = 2, 2

    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Conv2d(4, 2, 1)

    def forward(self, inputs):
        state, _, constant, air = inputs
        push = self.mix(air[0].transpose(1, 2).flatten(0, 1)).unflatten(0, (-1, 12))
        kept = 0.8 * state[:, :, 1:] + 0.1 * state[:, :, :1] + 0.1 * constant[:, None]
        return kept + 0.005 * push[:, :, :, None]


def simple():
    return Atmosphere(), Ocean()


def u_nets(width=90):
    """At a width of 90, these are the original model's networks without its radiation channel."""
    with warnings.catch_warnings(action="ignore"):  # of hydra, for each layer
        atmosphere = HEALPixRecUNet(
            **_u_net([2 * width, width, width], [1, 2, 4], [1, 2, 4], recurrent=True),
            **_channels(8, constants=2, coupled=["sst"], hours=["0h"]),
            output_time_dim=16,
        )
        half = max(width // 2, 1)
        ocean = HEALPixUNet(
            **_u_net([width, half, half], [1, 1, 2], [2, 1, 1], recurrent=False),
            **_channels(1, constants=1, coupled=["z1000", "ws10m"], hours=["48h", "96h"]),
            output_time_dim=2,
            residual_prediction=True,
        )
    return atmosphere, ocean


def _channels(variables, constants, coupled, hours):
    return {
        "input_channels": variables,
        "output_channels": variables,
        "n_constants": constants,
        "decoder_input_channels": 1,
        "input_time_dim": 2,
        "couplings": [{"params": {"variables": coupled, "input_times": hours}}],
    }


def _u_net(widths, down, up, recurrent):
    def layer(name, **settings):
        return {"_target_": f"physicsnemo.models.dlwp_healpix.layers.{name}", **settings}

    gelu = {"_target_": "physicsnemo.nn.CappedGELU", "cap_value": 10}
    both = {"conv_block": layer("SymmetricConvNeXtBlock", activation=gelu), "_recursive_": False}
    return {
        "encoder": layer(
            "UNetEncoder",
            down_sampling_block=layer("HEALPixAvgPool", pooling=2),
            n_channels=widths,
            dilations=down,
            **both,
        ),
        "decoder": layer(
            "UNetDecoder",
            up_sampling_block=layer("TransposedConvUpsample", activation=gelu),
            output_layer=layer("BasicConvBlock", kernel_size=1),
            recurrent_block=layer("ConvGRUBlock") if recurrent else None,
            n_channels=widths[::-1],
            dilations=up[::-1],
            **both,
        ),
    }
