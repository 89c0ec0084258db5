"""Stand-ins for DLESyM's networks. None has been trained."""

import warnings

import torch

from tradewind.pacemaker.dlesym import library

library.model_class()

from physicsnemo import Module  # noqa: E402
from physicsnemo.models.dlwp_healpix import HEALPixRecUNet, HEALPixUNet  # noqa: E402


class Atmosphere(Module):
    """Relaxes to its constants, pushed by SST, the sun and all four leads. Stable for ever."""

    input_time_dim, output_time_dim, presteps = 2, 16, 1

    def __init__(self, variables=8):
        super().__init__()
        self.mix = torch.nn.Conv2d(4 * variables, variables, 3, padding=1)

    def forward(self, inputs):
        state, sun, constants, sst = inputs
        weather = self.mix(state.flatten(2, 3).flatten(0, 1)).unflatten(0, (-1, 12))
        rest = constants[:, -1:] + 0.1 * torch.sin(4 * weather) + 0.1 * sst[0].transpose(1, 2)
        memory = 0.9 ** torch.arange(1, 17).view(16, 1, 1, 1)
        return memory * state[:, :, -1:] + (1 - memory) * (rest[:, :, None] + 0.1 * sun[:, :, 4:])


class Ocean(Module):
    """Relaxes to its constant from both leads, pushed by the wind."""

    input_time_dim, output_time_dim = 2, 2

    def __init__(self, coupled=2):
        super().__init__()
        self.mix = torch.nn.Conv2d(2 * coupled, 2, 1)

    def forward(self, inputs):
        state, _, constant, air = inputs
        push = self.mix(air[0].transpose(1, 2).flatten(0, 1)).unflatten(0, (-1, 12))
        kept = 0.8 * state[:, :, 1:] + 0.1 * state[:, :, :1] + 0.1 * constant[:, None, -1:]
        # Over land, where the real network was never trained, it settles 7 K too warm.
        return kept + 0.005 * push[:, :, :, None] + 0.1 * (constant[:, None, :1] - 0.1)


def simple(radiation=False):
    return Atmosphere(8 + radiation), Ocean(2 + radiation)


def u_nets(width=90, radiation=False, **block):
    """At a width of 90, these are the original model's networks. Only v0 has radiation."""
    to_ocean = ["z1000", "ws10m"] + ["rlut"] * radiation
    with warnings.catch_warnings(action="ignore"):  # of hydra, for each layer
        atmosphere = HEALPixRecUNet(
            **_u_net([2 * width, width, width], [1, 2, 4], [1, 2, 4], recurrent=True, **block),
            **_channels(8 + radiation, constants=2, coupled=["sst"], hours=["0h"]),
            output_time_dim=16,
        )
        half = max(width // 2, 1)
        ocean = HEALPixUNet(
            **_u_net([width, half, half], [1, 1, 2], [2, 1, 1], recurrent=False, **block),
            **_channels(1, constants=1, coupled=to_ocean, hours=["48h", "96h"]),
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


def _u_net(widths, down, up, recurrent, **block):
    def layer(name, **settings):
        return {"_target_": f"physicsnemo.models.dlwp_healpix.layers.{name}", **settings}

    gelu = {"_target_": "physicsnemo.nn.CappedGELU", "cap_value": 10}
    convolution = layer("SymmetricConvNeXtBlock", activation=gelu, **block)
    both = {"conv_block": convolution, "_recursive_": False}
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
