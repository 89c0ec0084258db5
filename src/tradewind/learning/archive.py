"""Tensors and a description of them as safetensors bytes: no pickle, and always the same bytes."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from tradewind.errors import TradewindError

# One key only: safetensors writes several in a random order.
_KEY = "tradewind"


def pack(tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> bytes:
    """The description must be JSON."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, {_KEY: json.dumps(description, sort_keys=True)})


def unpack(data: bytes) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, on the CPU, and the description that `pack` was given."""
    try:
        tensors = safetensors.torch.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return tensors, json.loads(header["__metadata__"][_KEY])
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise TradewindError(
            f"The stored weights are damaged or not Tradewind's ({error}). Train them again."
        ) from error
