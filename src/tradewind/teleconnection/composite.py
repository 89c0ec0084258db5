"""The ENSO composite of winter means."""

import xarray as xr

from tradewind.errors import TradewindError

FEWEST_EVENTS = 2


def composite(winters: xr.DataArray, phase: xr.DataArray) -> xr.DataArray:
    """The mean of El Nino winters less that of La Nina winters, over the winters that both have.

    The attributes `el_nino` and `la_nina` list the winters used.
    """
    winters, phase = xr.align(winters, phase)
    warm, cold = (winters.isel(winter=phase.values == sign) for sign in (1, -1))
    if min(warm.winter.size, cold.winter.size) < FEWEST_EVENTS:
        raise TradewindError(
            f"{warm.winter.size} El Nino and {cold.winter.size} La Nina winters are too few for a "
            f"composite, which needs {FEWEST_EVENTS} of each. Give a longer record."
        )
    means = [events.astype(float).mean("winter", skipna=False) for events in (warm, cold)]
    return (means[0] - means[1]).assign_attrs(
        el_nino=warm.winter.values.tolist(), la_nina=cold.winter.values.tolist()
    )
