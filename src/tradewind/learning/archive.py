"""Serialise tensors and their metadata in the safetensors format.

The format needs no pickle, so loading a file runs no code. Equal inputs give equal bytes, which
matters because the hash of stored weights enters the keys of later jobs.
"""

import json
from collections.abc import Mapping
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from tradewind.errors import TradewindError

# All metadata goes under one key, because safetensors writes several keys in a random order.
_KEY = "tradewind"


def pack(tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> bytes:
    """Return the bytes of a safetensors file.

    Parameters
    ----------
    tensors
        The tensors to store, by name. They may be views, and on any device.
    description
        Metadata to store with them. It must be serialisable as JSON.
    """
    # safetensors rejects tensors that share memory, as the views of one weight matrix do.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, {_KEY: json.dumps(description, sort_keys=True)})


def unpack(data: bytes) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors, on the CPU, and the description that `pack` was given.

    Parameters
    ----------
    data
        The bytes that `pack` returned.

    Raises
    ------
    TradewindError
        If the bytes are damaged, or lack Tradewind's metadata.
    """
    try:
        tensors = safetensors.torch.load(data)
        # safetensors reads metadata only from a path. The file begins with the length of its JSON
        # header, in 8 bytes, followed by that header.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return tensors, json.loads(header["__metadata__"][_KEY])
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise TradewindError(
            f"The stored weights are damaged or not a Tradewind file ({error}). Train them again."
        ) from error
