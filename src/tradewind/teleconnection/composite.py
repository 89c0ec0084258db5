"""The ENSO composite of winter means."""

import numpy as np
import xarray as xr

from tradewind.errors import TradewindError

FEWEST_EVENTS = 2


def require_events(phase: np.ndarray) -> None:
    warm, cold = (int((phase == sign).sum()) for sign in (1, -1))
    if min(warm, cold) < FEWEST_EVENTS:
        raise TradewindError(
            f"{warm} El Nino and {cold} La Nina winters are too few events for a composite, "
            f"which needs {FEWEST_EVENTS} of each. Give a longer record."
        )


def event_years(phase: xr.DataArray) -> dict[str, list[int]]:
    """The attributes `el_nino` and `la_nina` of a composite."""
    signs = {"el_nino": 1, "la_nina": -1}
    return {name: phase.winter.values[phase.values == s].tolist() for name, s in signs.items()}


def composite(winters: xr.DataArray, phase: xr.DataArray) -> xr.DataArray:
    """The mean of El Nino winters less that of La Nina winters, over the winters that both have.

    The attributes `el_nino` and `la_nina` list the winters used.
    """
    winters, phase = xr.align(winters, phase)
    require_events(phase.values)
    warm, cold = (
        winters.isel(winter=phase.values == sign).astype(float).mean("winter", skipna=False)
        for sign in (1, -1)
    )
    return (warm - cold).assign_attrs(event_years(phase))
