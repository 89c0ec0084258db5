"""HEALPix padding in a few tensor operations, where physicsnemo's takes over 200."""

from functools import cache

import torch
from torch import Tensor, nn


@cache
def _halo(size: int, width: int) -> Tensor:
    """Return the indices of the halo's cells, and of the two cells that each is the mean of.

    The shape is (3, 3, cell): the halo cell and its two sources, then face, row and column. A halo
    cell that is a plain copy has the same source twice. The sources are deduced from physicsnemo's
    own padding, applied to the cells' numbers and to their squares.
    """
    from physicsnemo.nn import HEALPixPadding

    numbers = torch.arange(12 * size * size, dtype=torch.float64).view(12, 1, size, size)
    mean, square = (HEALPixPadding(width)(numbers**power)[:, 0] for power in (1, 2))
    outside = torch.ones_like(mean, dtype=torch.bool)
    outside[:, width:-width, width:-width] = False
    # For cells a and b, the mean of the squares minus the squared mean is ((a - b) / 2)^2.
    half = (square - mean**2).sqrt()
    pair = [(mean + sign * half)[outside].round().long() for sign in (-1, 1)]
    sources = [torch.stack(torch.unravel_index(each, (12, size, size))) for each in pair]
    return torch.stack([outside.nonzero().T, *sources])


class Padding(nn.Module):
    """Pads each HEALPix face with its neighbours' cells, giving exactly physicsnemo's values.

    Parameters
    ----------
    width
        The width of the halo, in cells.
    nside
        The number of cells along a face's edge at the finest level, a power of two.
    device
        The device that holds the index tables.
    """

    def __init__(self, width: int, nside: int, device: torch.device) -> None:
        super().__init__()
        self.width = width
        # Each level of a U-Net halves the size of a face.
        sizes = (nside >> level for level in range(nside.bit_length()))
        self.halos = {size: _halo(size, width).to(device) for size in sizes if size >= width}

    def forward(self, faces: Tensor) -> Tensor:
        """Pad faces of shape (member x 12, channel, row, column), keeping their memory format."""
        halo, a, b = self.halos[faces.shape[-1]]
        padded = nn.functional.pad(faces, (self.width,) * 4)
        source, target = faces.unflatten(0, (-1, 12)), padded.unflatten(0, (-1, 12))
        target[:, halo[0], :, halo[1], halo[2]] = (
            0.5 * source[:, a[0], :, a[1], a[2]] + 0.5 * source[:, b[0], :, b[1], b[2]]
        )
        return padded


def replace_padding(network: nn.Module, nside: int, device: torch.device) -> None:
    """Replace physicsnemo's and earth2grid's padding layers with `Padding`, in place.

    Parameters
    ----------
    network
        The module whose layers are searched, at any depth.
    nside
        The number of cells along a face's edge at the finest level.
    device
        The device that the network runs on.
    """
    from physicsnemo.nn import HEALPixPadding, HEALPixPaddingv2

    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, HEALPixPadding | HEALPixPaddingv2):
                width = child.p if isinstance(child, HEALPixPadding) else child.padding
                setattr(parent, name, Padding(width, nside, device))
