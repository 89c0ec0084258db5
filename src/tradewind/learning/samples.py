"""Validation of a network's inputs.

The kernels check neither bounds nor types, so every array passes through here before it reaches
one.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tradewind.errors import TradewindError
from tradewind.learning.layout import Shape


def _finite(values: np.ndarray, label: str) -> Tensor:
    # Masked values become NaN. torch needs a writable array, and the kernels a contiguous one.
    values = np.require(np.ma.filled(values, np.nan), np.float32, ["C", "W", "E"])
    if not np.isfinite(values).all():
        raise TradewindError(f"The {label} have missing or infinite values. Fill or drop them.")
    return torch.from_numpy(values)


def checked_maps(x: np.ndarray, grid: Shape | None, label: str = "input") -> Tensor:
    """Return maps as a finite, contiguous float32 tensor, which may share memory with `x`.

    Parameters
    ----------
    x
        At least one map, as (sample, lat, lon).
    grid
        The required (lat, lon) size, or None to accept any.
    label
        What error messages call the maps, such as "training".

    Raises
    ------
    TradewindError
        If the shape is wrong, or a value is masked, NaN or infinite.
    """
    if x.ndim != 3 or not x.size:
        raise TradewindError(
            f"The {label} maps have shape {x.shape}. Pass at least one, as (sample, lat, lon)."
        )
    if grid is not None and x.shape[1:] != grid:
        raise TradewindError(
            f"The {label} maps are on a grid of {x.shape[1:]}, but the network expects {grid}. "
            "Regrid them to the network's grid."
        )
    return _finite(x, f"{label} maps")


@dataclass(frozen=True)
class Samples:
    """Input maps and the value that the network should predict for each.

    Parameters
    ----------
    maps
        (sample, lat, lon), in float32.
    targets
        (sample,), in float32.
    """

    maps: Tensor
    targets: Tensor

    @classmethod
    def checked(cls, x: np.ndarray, y: np.ndarray, grid: Shape | None, label: str) -> Self:
        """Validate two arrays, and return them as samples on the CPU.

        Parameters
        ----------
        x
            The maps, as (sample, lat, lon).
        y
            The targets, as (sample,).
        grid
            The required (lat, lon) size, or None to accept any.
        label
            What error messages call the samples, such as "training".

        Raises
        ------
        TradewindError
            If a shape is wrong, or a value is masked, NaN or infinite.
        """
        maps = checked_maps(x, grid, label)
        if y.shape != (len(maps),):
            raise TradewindError(
                f"The {label} targets have shape {y.shape}. Pass one for each of the {len(x)} maps."
            )
        return cls(maps, _finite(y, f"{label} targets"))

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def grid(self) -> Shape:
        """The (lat, lon) size of a map."""
        return tuple(self.maps.shape[1:])

    def to(self, device: torch.device) -> "Samples":
        """Return the same samples on a device.

        Parameters
        ----------
        device
            Where to copy them. Samples that are already there are not copied.
        """
        return Samples(self.maps.to(device), self.targets.to(device))

    def digest(self) -> str:
        """Return the SHA-256 of the maps and targets, which must be on the CPU."""
        digest = hashlib.sha256(self.maps.numpy().data)
        digest.update(self.targets.numpy().data)
        return digest.hexdigest()
