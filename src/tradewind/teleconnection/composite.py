"""The events behind a composite: enough of them, and their years."""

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
