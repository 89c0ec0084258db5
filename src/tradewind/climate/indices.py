"""SST indices: the mean over a box of ocean, or the difference between two boxes."""

from dataclasses import dataclass

import xarray as xr

from tradewind.climate.regions import NINO34, Box, box_mean, require_surface_temperature
from tradewind.errors import TradewindError

Edges = tuple[float, float, float, float]
"""The south, north, west and east edges of a box, in degrees north and east."""


@dataclass(frozen=True)
class SstIndex:
    """The mean SST of a box, minus that of a second box if there is one.

    Parameters
    ----------
    label
        The index's name in prose, such as "Nino3.4".
    box
        The region to average.
    minus
        The region whose mean is subtracted.
    """

    label: str
    box: Box
    minus: Box | None = None

    def of(self, sst: xr.DataArray) -> xr.DataArray:
        """Return the index in degC. No climatology is subtracted from it.

        Parameters
        ----------
        sst
            A canonical surface temperature on any grid. The result keeps its other dimensions.

        Raises
        ------
        TradewindError
            If the field is not a surface temperature, or does not cover the boxes' ocean.
        """
        require_surface_temperature(sst)
        mean = box_mean(sst, self.box, ocean_only=self.box not in _OPEN_OCEAN)
        if self.minus:
            return mean.copy(data=mean.values - box_mean(sst, self.minus, ocean_only=True).values)
        return mean


_NINO3 = Box("Nino3", -5, 5, 210, 270)
_NINO4 = Box("Nino4", -5, 5, 160, 210)
# These boxes hold no land to speak of, which saves loading the land mask.
_OPEN_OCEAN = (NINO34, _NINO3, _NINO4)

INDICES = {
    "nino34": SstIndex("Nino3.4", NINO34),
    "nino3": SstIndex("Nino3", _NINO3),
    "nino4": SstIndex("Nino4", _NINO4),
    # Van Oldenborgh et al. (2021), without their rescaling to the variance of Nino3.4.
    "relative-nino34": SstIndex("relative Nino3.4", NINO34, Box("tropical", -20, 20, 0, 360)),
    # Zebiak (1993).
    "atlantic-nino": SstIndex("Atlantic Nino", Box("ATL3", -3, 3, 340, 360)),
    # Saji et al. (1999).
    "iod": SstIndex(
        "Indian Ocean Dipole",
        Box("western Indian Ocean", -10, 10, 50, 70),
        Box("south-eastern Indian Ocean", -10, 0, 90, 110),
    ),
}


def chosen_index(index: str | None, box: Edges | None) -> SstIndex:
    """Return the index that a command's `--index` or `--box` asks for; by default Nino3.4.

    Parameters
    ----------
    index
        A key of `INDICES`.
    box
        The south, north, west and east edges in degrees north and east.

    Raises
    ------
    TradewindError
        If both are given, or `sst_index` refuses the one that is.
    """
    if index is not None and box is not None:
        raise TradewindError("both an index and a box were given. Choose one of them.")
    return sst_index(box if box is not None else "nino34" if index is None else index)


def sst_index(choice: str | Edges) -> SstIndex:
    """Return the index of a name, or of a box.

    Parameters
    ----------
    choice
        A key of `INDICES`, or the south, north, west and east edges in degrees north and east.

    Raises
    ------
    TradewindError
        If the name is unknown, or the edges are not those of a box.
    """
    if not isinstance(choice, str):
        box = Box.from_edges(choice)
        return SstIndex(f"SST in {box.name}", box)
    if (name := choice.lower().replace(".", "").replace("_", "-")) not in INDICES:
        raise TradewindError(f"there is no index '{choice}'. Choose from {', '.join(INDICES)}.")
    return INDICES[name]
