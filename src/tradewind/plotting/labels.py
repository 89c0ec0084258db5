"""What every page and figure of a result must say about it."""

import xarray as xr

from tradewind.store.metadata import SYNTHETIC


def warnings(result: xr.Dataset) -> list[str]:
    lines = [SYNTHETIC] * ("synthetic" in result.attrs)
    reason = result.attrs.get("stand_in")
    return [*lines, f"STAND-IN: {reason}"] if reason else lines
