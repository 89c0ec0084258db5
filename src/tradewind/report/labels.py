"""What every page and figure of a result must say about it."""

import xarray as xr

from tradewind.store.metadata import SYNTHETIC


def warnings(result: xr.Dataset) -> list[str]:
    lines = [SYNTHETIC] * ("synthetic" in result.attrs)
    if stand_in := result.attrs.get("stand_in"):
        lines.append(f"STAND-IN: {stand_in}")
    return lines
