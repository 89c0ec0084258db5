"""Running a pacemaker ensemble, and reducing its output as it is made."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from tradewind.climate.calendars import climatology, month_numbers
from tradewind.climate.regions import NINO34
from tradewind.climate.regridding import regrid
from tradewind.errors import TradewindError
from tradewind.pacemaker.emulator import Emulator
from tradewind.pacemaker.nudging import Nudging, pacific_mask


def pacific_nudging(emulator: Emulator, observed: xr.DataArray, days: float) -> Nudging:
    """Toward the emulator's climatology plus the monthly anomalies of `observed` from its own."""
    observed = regrid(observed, emulator.ocean)
    shift = emulator.climatology - climatology(observed)
    values, first = observed.values, observed.time.values[0].astype("datetime64[M]")
    season = month_numbers(observed) % 12

    def target(time: np.datetime64) -> np.ndarray:
        step = (time.astype("datetime64[M]") - first).astype(int)
        return values[step] + shift[season[step]]

    return Nudging(pacific_mask(*emulator.ocean.points), target, days)


def simulate(
    emulator: Emulator,
    nudging: Nudging,
    months: np.ndarray,
    first_year: int,
    members: int,
    seed: int,
    progress: Callable[[int, int], None] | None = None,
) -> xr.Dataset:
    """Run through whole years of `months`, and keep those from `first_year`.

    Returns
    -------
    Monthly `nino34` (member, time) in degC, and December-February `height` in m
    (member, winter, lat, lon).
    """
    ocean, air = emulator.ocean, emulator.air
    box = NINO34.contains(ocean) & ~np.isnan(emulator.climatology[0])
    skipped = int(np.searchsorted(months, np.datetime64(f"{first_year:04d}")))
    winters = first_year + np.arange((months.size - skipped) // 12 - 1)
    index = np.empty((members, months.size))
    heights = np.zeros((members, winters.size, *air.shape), np.float32)

    state = emulator.start([np.random.SeedSequence([seed, m]) for m in range(members)])
    for step, month in enumerate(months):
        state, sst, height = emulator.advance(state, month, nudging)
        index[:, step] = np.average(sst[:, box], axis=1, weights=ocean.areas[box])
        if not (np.isfinite(index[:, step]).all() and np.isfinite(height).all()):
            raise TradewindError(f"the emulator's state is not finite in {str(month)[:7]}.")
        winter, position = divmod(step - skipped - 11, 12)
        if position < 3 and 0 <= winter < winters.size:
            heights[:, winter] += height / 3
        if progress:
            progress(step + 1, months.size)
    return xr.Dataset(
        {
            "nino34": (("member", "time"), index[:, skipped:]),
            "height": (("member", "winter", *air.dims), heights),
        },
        {"member": np.arange(members) + 1, "time": months[skipped:], "winter": winters}
        | air.coords,
    )
