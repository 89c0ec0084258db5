"""One 96-hour call of earth2studio's model, on tensors that stay on their device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tradewind.pacemaker.dlesym.library import model_class
from tradewind.pacemaker.dlesym.padding import replace_padding
from tradewind.pacemaker.dlesym.spec import DLESyMSpec


class Coupler:
    """Runs earth2studio's coupled model for 96 hours at a time.

    The model is modified in place to make it faster. With the default options, its results on a
    CPU stay bit-identical.

    Parameters
    ----------
    model
        An instance of earth2studio's `DLESyM`, or of its subclass for v0.
    device
        The device that the model is moved to.
    spec
        Gives the atmosphere's `precision`, and whether to `compile` it.
    """

    def __init__(self, model: Any, device: torch.device, spec: DLESyMSpec) -> None:
        self._model = model.to(device)
        self._ocean = model.ocean_model
        # The subclass for v0 would ask for ERA5's radiation, which only a first state has.
        self._signature = model_class().input_coords(model)
        self.names: list[str] = self._signature["variable"].values.tolist()
        replace_padding(model, model.nside, device)
        _share_insolation(model, device)
        atmosphere = model.atmos_model
        if spec.compile or spec.precision != "float32":
            atmosphere.to(memory_format=torch.channels_last)
        if spec.compile:
            # Compile the encoder and the decoder, not the whole network: the twelve passes of a
            # step then share the same compiled code.
            for part in atmosphere.children():
                part.compile(dynamic=False)
        if spec.precision != "float32":
            model.atmos_model = _MixedPrecision(atmosphere, getattr(torch, spec.precision))

    def __call__(self, state: Tensor, time: np.datetime64, coupled: bool = True) -> Tensor:
        """Advance a batch of states by 96 hours.

        Parameters
        ----------
        state
            The 9 six-hourly lead times that end at `time`, of shape (member, lead, variable, face,
            row, column), with the variables in the order of `names`.
        time
            The time of the last of them.
        coupled
            False skips the ocean's network, and leaves the SST of the result for the caller to set.

        Returns
        -------
        torch.Tensor
            The next 16 lead times, with the same axes.
        """
        from earth2studio.utils.coords import coord_array_like
        from earth2studio.utils.cupy import backend, from_torch

        self._model.ocean_model = self._ocean if coupled else _NoOcean()
        # Times are in seconds. Nanoseconds overflow after 2262, which would corrupt the insolation.
        axes = {"batch": np.arange(len(state)), "time": np.array([time], "datetime64[s]")}
        with backend("torch"):  # the default backend on a GPU needs CuPy
            history = from_torch(state[:, None], coord_array_like(self._signature, axes))
            output, _ = self._model.step(history, None)
        if output.sizes["variable"] > len(self.names):
            output = output.sel(variable=self.names)
        return output.e2s.to_torch()[0][:, 0]


def _share_insolation(model: Any, device: torch.device) -> None:
    """Compute the insolation once for a batch, whose members all have the same date.

    earth2studio would compute it for each member, on the CPU.
    """
    original = model._make_insolation_tensor

    def once(anchor_times: np.ndarray, timedeltas: np.ndarray) -> Tensor:
        sun = original(anchor_times[:1], timedeltas).to(device)
        return sun.expand(len(anchor_times), *sun.shape[1:])

    model._make_insolation_tensor = once


class _NoOcean(nn.Module):
    """Returns the two SST maps that it is given, in place of the next two."""

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return inputs[0]


class _MixedPrecision(nn.Module):
    """Runs a network's convolutions in half precision, and returns its output in float32."""

    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype = network, dtype

    def forward(self, inputs: list[Tensor]) -> Tensor:
        with torch.autocast(inputs[0].device.type, self.dtype):
            return self.network(inputs).float()
