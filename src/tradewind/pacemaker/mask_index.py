"""The SST index that a nudging mask controls, on which a pacemaker is composited."""

import numpy as np

from tradewind.climate.grids import Grid
from tradewind.climate.indices import INDICES, Edges, SstIndex
from tradewind.climate.land import is_ocean
from tradewind.pacemaker.emulator import Cells
from tradewind.pacemaker.masks import PACIFIC_MASKS, BoxMask, FileMask, map_on_cells
from tradewind.pacemaker.settings import Mask

_DEGREES = Grid(np.arange(180) - 89.5, np.arange(360) + 0.5)
_CANDIDATES = ("nino34", "nino3", "nino4", "atlantic-nino", "iod")
_CONTROLLED = 0.5
"""An index is under a mask's control if its boxes have this share of the largest weight."""


def index_of(mask: Mask) -> dict[str, str | Edges]:
    """Return the setting `index` or `box` that follows a mask.

    It is the named index that the mask covers best, or else the box around the mask's core.

    Parameters
    ----------
    mask
        The setting `mask`.
    """
    if isinstance(mask, str):
        return {"index": "nino34"}
    weights = _weights(mask)
    # Rounding lets the order of the candidates decide among those that are covered about equally.
    best = max(_CANDIDATES, key=lambda name: round(_share(weights, INDICES[name]), 1))
    if _share(weights, INDICES[best]) >= _CONTROLLED:
        return {"index": best}
    if isinstance(mask, BoxMask):
        return {"box": (mask.south, mask.north, mask.west, mask.east)}
    lat, lon = (np.unique(axis[weights >= _CONTROLLED]) for axis in _DEGREES.points)
    # The box begins just east of the widest gap in its longitudes.
    gap = int(np.diff(lon, append=lon[0] + 360).argmax())
    edges = lat[0] - 0.5, lat[-1] + 0.5, lon[(gap + 1) % lon.size] - 0.5, lon[gap] + 0.5
    return {"box": (float(edges[0]), float(edges[1]), float(edges[2]), float(edges[3]))}


def controls(mask: Mask, index: SstIndex) -> bool:
    """Return whether a mask nudges the SST that an index is made of.

    Parameters
    ----------
    mask
        The setting `mask`.
    index
        Only the first of its boxes is looked at.
    """
    return _share(_weights(mask), SstIndex(index.label, index.box)) >= _CONTROLLED


def _weights(mask: Mask) -> np.ndarray:
    """Return the mask on a grid of one degree, as a share of its largest weight."""
    if isinstance(mask, FileMask):
        weights = map_on_cells(mask.read(), Cells(*_DEGREES.points, sea=is_ocean(_DEGREES)))
    else:
        weights = (PACIFIC_MASKS[mask] if isinstance(mask, str) else mask)(*_DEGREES.points)
    return weights / (weights.max() or 1)


def _share(weights: np.ndarray, index: SstIndex) -> float:
    """Return the mean weight over the ocean of an index's box, or the smaller of its two."""
    cells = [box.contains(_DEGREES) & is_ocean(_DEGREES) for box in (index.box, index.minus) if box]
    return min(weights[inside].sum() / max(inside.sum(), 1) for inside in cells)
