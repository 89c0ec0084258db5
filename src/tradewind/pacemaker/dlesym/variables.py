"""DLESyM's variables, and how its units become ours."""

from typing import NamedTuple

from tradewind.climate.quantities import GRAVITY

KELVIN = 273.15


class Field(NamedTuple):
    """A value in `units` is the model's own, less `offset` and divided by `scale`."""

    long_name: str
    units: str
    rounding: float
    mean: tuple[float, float]
    """Where a global mean lies, in the model's own units."""
    scale: float = 1
    offset: float = 0


FIELDS = {
    "z500": Field("500 hPa geopotential height", "m", 2**-4, (45e3, 65e3), scale=GRAVITY),
    "tau300-700": Field("thickness from 700 to 300 hPa", "m", 2**-4, (50e3, 75e3), scale=GRAVITY),
    "z1000": Field("1000 hPa geopotential height", "m", 2**-4, (200, 6e3), scale=GRAVITY),
    "t2m": Field("2 m air temperature", "degC", 2**-8, (250, 320), offset=KELVIN),
    "tcwv": Field("total column water vapour", "kg m-2", 2**-8, (5, 80)),
    "t850": Field("850 hPa air temperature", "degC", 2**-8, (240, 320), offset=KELVIN),
    "z250": Field("250 hPa geopotential height", "m", 2**-4, (90e3, 120e3), scale=GRAVITY),
    "ws10m": Field("10 m wind speed", "m s-1", 2**-8, (1, 15)),
    "sst": Field("sea surface temperature", "degC", 2**-10, (270, 320), offset=KELVIN),
}
ERA5_PARTS = ("z", "t850", "t2m", "tcwv", "u10m", "v10m", "sst")
"""What the `era5-initial-states` recipe stores for each date."""
