"""Checked samples. The kernels trust their input, so everything passes through here first."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tradewind.errors import TradewindError
from tradewind.learning.layout import Shape


def _finite(values: np.ndarray, subject: str) -> Tensor:
    values = np.require(np.ma.filled(values, np.nan), np.float32, ["C", "W", "E"])
    if not np.isfinite(values).all():
        raise TradewindError(f"The {subject} hold missing or infinite values. Fill or drop them.")
    return torch.from_numpy(values)


def checked_maps(x: np.ndarray, grid: Shape | None, subject: str = "input") -> Tensor:
    """Finite, contiguous float32 maps (sample, lat, lon), on `grid` if one is given."""
    if x.ndim != 3 or not x.size:
        raise TradewindError(
            f"The {subject} maps have shape {x.shape}. Give at least one, as (sample, lat, lon)."
        )
    if grid is not None and x.shape[1:] != grid:
        raise TradewindError(
            f"The {subject} maps are on a grid of {x.shape[1:]}, the network on {grid}. "
            "Regrid them to the network's."
        )
    return _finite(x, f"{subject} maps")


@dataclass(frozen=True)
class Samples:
    """Maps (sample, lat, lon) and the number that each should give."""

    maps: Tensor
    targets: Tensor

    @classmethod
    def checked(cls, x: np.ndarray, y: np.ndarray, grid: Shape | None, subject: str) -> Self:
        """Raises TradewindError, naming the subject, for a wrong shape or a missing value."""
        maps = checked_maps(x, grid, subject)
        if y.shape != (len(maps),):
            raise TradewindError(
                f"The {subject} targets have shape {y.shape}. Give one for each of {len(x)} maps."
            )
        return cls(maps, _finite(y, f"{subject} targets"))

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def grid(self) -> Shape:
        """(lat, lon) sizes."""
        return tuple(self.maps.shape[1:])

    def to(self, device: torch.device) -> "Samples":
        """The same samples, resident on a device."""
        return Samples(self.maps.to(device), self.targets.to(device))

    def digest(self) -> str:
        """A hash of the values."""
        digest = hashlib.sha256(self.maps.numpy().data)
        digest.update(self.targets.numpy().data)
        return digest.hexdigest()
