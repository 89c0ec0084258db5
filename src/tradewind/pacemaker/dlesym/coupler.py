"""One 96-hour call of earth2studio's model, on tensors that stay on their device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tradewind.pacemaker.dlesym.padding import replace_padding
from tradewind.pacemaker.dlesym.settings import Precision


class Coupler:
    """Speeds up the `model` in place. By default its results stay the same to the bit on a CPU."""

    def __init__(
        self,
        model: Any,
        device: torch.device,
        precision: Precision = "float32",
        compiled: bool = False,
    ) -> None:
        self._model = model.to(device)
        self._signature = model.input_coords()
        self.names: list[str] = self._signature["variable"].values.tolist()
        replace_padding(model, model.nside, device)
        _share_insolation(model, device)
        atmosphere = model.atmos_model
        if compiled or precision != "float32":
            atmosphere.to(memory_format=torch.channels_last)
        if compiled:
            for half in atmosphere.children():  # one pass: the twelve of a step share its code
                half.compile(dynamic=False)
        if precision != "float32":
            model.atmos_model = _Mixed(atmosphere, getattr(torch, precision))

    def __call__(self, state: Tensor, time: np.datetime64) -> Tensor:
        """From 9 leads up to `time` to the next 16, by (member, lead, variable, *cells)."""
        from earth2studio.utils.coords import coord_array_like
        from earth2studio.utils.cupy import backend, from_torch

        # In seconds: nanoseconds overflow after 2262, and the sun with them.
        axes = {"batch": np.arange(len(state)), "time": np.array([time], "datetime64[s]")}
        with backend("torch"):  # its default on a GPU needs CuPy
            history = from_torch(state[:, None], coord_array_like(self._signature, axes))
            output, _ = self._model.step(history, None)
        if output.sizes["variable"] > len(self.names):
            output = output.sel(variable=self.names)
        return output.e2s.to_torch()[0][:, 0]


def _share_insolation(model: Any, device: torch.device) -> None:
    """Members share their date, and earth2studio would work out the sun for each, on the CPU."""
    each = model._make_insolation_tensor

    def once(anchor_times: np.ndarray, timedeltas: np.ndarray) -> Tensor:
        sun = each(anchor_times[:1], timedeltas).to(device)
        return sun.expand(len(anchor_times), *sun.shape[1:])

    model._make_insolation_tensor = once


class _Mixed(nn.Module):
    """Convolutions at half precision. The state that passes between steps stays in float32."""

    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype = network, dtype

    def forward(self, inputs: list[Tensor]) -> Tensor:
        with torch.autocast(inputs[0].device.type, self.dtype):
            return self.network(inputs).float()
