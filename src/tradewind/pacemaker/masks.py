"""Where SST is nudged: the two Pacific masks, a box, or a user's file."""

from typing import Self

import numpy as np
import xarray as xr
from pydantic import Field, NonNegativeFloat, model_validator

from tradewind.climate.files import open_dataset, reading
from tradewind.climate.grids import Grid, check_map_size
from tradewind.climate.land import is_atlantic
from tradewind.climate.reader import read
from tradewind.errors import TradewindError
from tradewind.pacemaker.emulator import Cells
from tradewind.pacemaker.forcing import bilinear, regular
from tradewind.redaction import redact
from tradewind.settings import Settings


def pacific_mask(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Return the weights of the `paper` mask, after Hua et al.

    They are 1 within 10 degrees of the equator, from 150E to the Americas, and fall linearly to 0
    at 20 degrees and at 130E. Atlantic and Caribbean cells are 0.

    Parameters
    ----------
    lat, lon
        Degrees north, and degrees east from 0 to 360, in arrays of one shape.

    Returns
    -------
    numpy.ndarray
        Weights from 0 to 1, in that shape.

    References
    ----------
    Hua et al., Extratropical Atmospheric Circulation Response to ENSO in Deep Learning Pacific
    Pacemaker Experiments.

    Examples
    --------
    >>> pacific_mask(np.array([0, 15, 0, 0]), np.array([210, 210, 135, 340])).tolist()
    [1.0, 0.5, 0.25, 0.0]
    """
    taper = np.clip((20 - np.abs(lat)) / 10, 0, 1) * np.clip((lon - 130) / 20, 0, 1)
    return taper * ~is_atlantic(lat, lon)


def cesm2_mask(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Return the weights of the `cesm2` mask.

    They are 1 within 15 degrees of the equator, from the date line to the Americas, and fall
    linearly to 0 at 20 degrees. To the west the core narrows to a point at 150E. Atlantic and
    Caribbean cells are 0.

    Parameters
    ----------
    lat, lon
        Degrees north, and degrees east from 0 to 360, in arrays of one shape.
    """
    core = np.minimum((lon - 150) / 2, 15)
    return np.clip((core + 5 - np.abs(lat)) / 5, 0, 1) * ~is_atlantic(lat, lon)


PACIFIC_MASKS = {"paper": pacific_mask, "cesm2": cesm2_mask}


class BoxMask(Settings):
    """A mask that is 1 in a box, in degrees north and east. It may cross any meridian."""

    south: float = Field(ge=-90, le=90)
    """The southern edge, in degrees north."""
    north: float = Field(ge=-90, le=90)
    """The northern edge, in degrees north."""
    west: float = Field(ge=-180, le=360)
    """The western edge, in degrees east."""
    east: float = Field(ge=-180, le=360)
    """The eastern edge, in degrees east."""
    taper: NonNegativeFloat = 0
    """The number of degrees outside the box over which the mask falls linearly to 0. By default the
    edge is sharp."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.south >= self.north or self.west == self.east:
            raise ValueError("`south` must be below `north`, and `west` differ from `east`")
        return self

    def __call__(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return the weights, from 0 to 1, at points in degrees north and east."""
        # Measuring eastward from the western edge handles boxes across Greenwich or the date line.
        width, east = (self.east - self.west) % 360 or 360, (lon - self.west) % 360
        # Degrees outside the box in longitude and in latitude. Both are negative inside it.
        beside = np.minimum(east - width, 360 - east)
        beyond = np.maximum(self.south - lat, lat - self.north)
        if not self.taper:
            return ((beside <= 0) & (beyond <= 0)).astype(float)
        return np.clip(1 - beside / self.taper, 0, 1) * np.clip(1 - beyond / self.taper, 0, 1)


class FileMask(Settings):
    """A mask from a file with weights from 0 to 1. Missing cells and those off the map are 0."""

    file: str
    """The path or URL of the file. Changing its content makes the runs stale."""
    variable: str | None = None
    """The variable with the weights. It is needed only if the file holds several maps."""

    def read(self) -> xr.DataArray:
        """Read the weights, by (lat, lon) on a regular grid.

        Raises
        ------
        TradewindError
            If the file does not hold exactly one such map, or its weights are all 0 or out of
            range.
        """
        with reading(redact(self.file)), open_dataset(self.file) as dataset:
            # An axis of length 2 belongs to cell bounds, not to a map.
            maps = [
                str(name)
                for name, field in dataset.squeeze().data_vars.items()
                if field.ndim == 2 and min(field.shape) > 2 and self.variable in (None, name)
            ]
            if len(maps) != 1:
                raise TradewindError(
                    f"holds {len(maps)} maps that could be the mask. Set `variable` to one that "
                    f"has only latitude and longitude; the file has {', '.join(map(str, dataset))}."
                )
            check_map_size(dataset[maps[0]].squeeze().shape)
            field = dataset[maps[0]].squeeze(drop=True).astype(float).fillna(0)
            if field.min() < 0 or not 0 < field.max() <= 1 + 1e-6:
                raise TradewindError(
                    f"'{maps[0]}' runs from {field.min():g} to {field.max():g}. "
                    "Give weights from 0 to 1, not all 0."
                )
            # The common reader puts the axes in canonical order, but expects a time axis.
            dated = field.drop_attrs(deep=False).expand_dims(time=[np.datetime64("2000-01-01")])
            mask = regular(read(dated.rename("mask")))
        return mask.isel(time=0, drop=True).fillna(0).clip(0, 1).drop_attrs()


def map_on_cells(mask: xr.DataArray, cells: Cells) -> np.ndarray:
    """Interpolate a mask bilinearly to an emulator's cells. Cells off the map get 0.

    Parameters
    ----------
    mask
        Weights by (lat, lon) on a regular grid.
    cells
        The cells, whose shape the result has.
    """
    weights = bilinear(Grid.of(mask), cells) @ mask.values.ravel()
    return weights.reshape(cells.lat.shape).clip(0, 1)
