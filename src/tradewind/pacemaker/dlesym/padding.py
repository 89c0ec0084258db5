"""HEALPix padding in a few tensor operations, where physicsnemo's takes over 200."""

from functools import cache

import torch
from torch import Tensor, nn


@cache
def _halo(size: int, width: int) -> Tensor:
    """The face, row and column of each cell of the halo, and of the two that it is the mean of.

    They are read off physicsnemo's padding: that of the cells' numbers gives the mean of each
    pair, and that of their squares gives the difference.
    """
    from physicsnemo.nn import HEALPixPadding

    numbers = torch.arange(12 * size * size, dtype=torch.float64).view(12, 1, size, size)
    mean, square = (HEALPixPadding(width)(numbers**power)[:, 0] for power in (1, 2))
    outside = torch.ones_like(mean, dtype=torch.bool)
    outside[:, width:-width, width:-width] = False
    half = (square - mean**2).sqrt()
    pair = [(mean + sign * half)[outside].round().long() for sign in (-1, 1)]
    sources = [torch.stack(torch.unravel_index(each, (12, size, size))) for each in pair]
    return torch.stack([outside.nonzero().T, *sources])


class Padding(nn.Module):
    """Surrounds each face with its neighbours' cells. The values are exactly physicsnemo's."""

    def __init__(self, width: int, nside: int, device: torch.device) -> None:
        super().__init__()
        self.width = width
        sizes = (nside >> level for level in range(nside.bit_length()))
        self.halos = {size: _halo(size, width).to(device) for size in sizes if size >= width}

    def forward(self, faces: Tensor) -> Tensor:
        """By (member and face, channel, row, column), in the memory order that it is given."""
        halo, a, b = self.halos[faces.shape[-1]]
        padded = nn.functional.pad(faces, (self.width,) * 4)
        source, target = faces.unflatten(0, (-1, 12)), padded.unflatten(0, (-1, 12))
        target[:, halo[0], :, halo[1], halo[2]] = (
            0.5 * source[:, a[0], :, a[1], a[2]] + 0.5 * source[:, b[0], :, b[1], b[2]]
        )
        return padded


def replace_padding(network: nn.Module, nside: int, device: torch.device) -> None:
    """In every layer, whether it had physicsnemo's own padding or earth2grid's."""
    from physicsnemo.nn import HEALPixPadding, HEALPixPaddingv2

    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, HEALPixPadding | HEALPixPaddingv2):
                width = child.p if isinstance(child, HEALPixPadding) else child.padding
                setattr(parent, name, Padding(width, nside, device))
