"""Comparing each time step with the rest of its record, to refuse what no climate gives.

Each map is reduced to its mean, its spread and its share of zeros. A change from one step to the
next is a break if it exceeds both a physical floor and many times the record's own changes.
"""

from dataclasses import dataclass

import numpy as np

from tradewind.climate import quantities
from tradewind.climate.quantities import Quantity
from tradewind.climate.time_axis import Frequency
from tradewind.errors import TradewindError

_CELLS = 512
"""The most cells of a map that are looked at."""
_FEW_CELLS, _FEW_STEPS = 20, 12


@dataclass(frozen=True)
class _Floor:
    """The changes between two steps that are never a break, in canonical units."""

    mean: float
    """Above the first year of quadrupled CO2, and above the largest eruptions."""
    seasonal: float
    """The same where the record cannot show its seasons: if it is short, or across a gap."""
    spread: float


_FLOORS = {
    quantities.SST: _Floor(5, 12, 3),
    quantities.TEMPERATURE: _Floor(7, 40, 3),
    quantities.HEIGHT: _Floor(200, 1500, 100),
    quantities.FLUX: _Floor(60, 400, 30),
}


def summarise(values: np.ndarray) -> np.ndarray:
    """Return each step's mean, spread, share of zeros and number of values, on some of its cells.

    Parameters
    ----------
    values
        Canonical values, with time first.

    Returns
    -------
    numpy.ndarray
        Shape (time, 4). A constant map counts as all zeros.
    """
    cells = values.reshape(len(values), -1)
    if cells.shape[1] > _CELLS:  # the golden ratio spreads them over all rows and columns
        cells = cells[:, np.sort(np.arange(_CELLS) * 0.6180339887 % 1 * cells.shape[1]).astype(int)]
    valid = ~np.isnan(cells)
    count = valid.sum(axis=1)
    with np.errstate(invalid="ignore"):
        mean = np.where(valid, cells, 0).sum(axis=1, dtype=float) / count
        spread = np.sqrt((np.where(valid, cells - mean[:, None], 0) ** 2).sum(axis=1) / count)
        zeros = np.where(spread <= 1e-6 * abs(mean), 1, (cells == 0).sum(axis=1) / count)
    return np.column_stack([mean, spread, zeros, count])


def check(
    summary: np.ndarray, time: np.ndarray, frequency: Frequency, quantity: Quantity
) -> tuple[int, TradewindError] | None:
    """Return the position of the first step that breaks with its record, and an error that says so.

    Parameters
    ----------
    summary
        What `summarise` gave for each step of the record. Steps that were not read are NaN.
    time
        The canonical time of each step.
    frequency
        The record's frequency.
    quantity
        What it measures.
    """
    read = np.flatnonzero(summary[:, 3] > 0)
    if read.size < 2:
        return None
    mean, spread, zeros, count = summary[read].T
    apart = np.diff(time[read]).astype("timedelta64[s]").astype(float)
    # The change across a gap, or between maps that cover different areas, may be much larger.
    steady = (apart < 1.5 * np.diff(time[:50]).astype("timedelta64[s]").astype(float).min()) & (
        abs(np.diff(count)) <= 0.1 * count[1:]
    )
    steady &= steady.sum() >= _FEW_STEPS - 1
    month = time[read][1:].astype("datetime64[M]").astype(int) % 12 if frequency == "mon" else None

    def changes(values: np.ndarray) -> tuple[np.ndarray, float]:
        return _changes(np.diff(values), steady, month)

    # Maps of a few cells, of sea ice, or at the start of a trend may rightly be flat.
    has_pattern = (np.fmin(count[1:], count[:-1]) >= _FEW_CELLS) & (
        np.fmax(spread[1:], spread[:-1]) > 0.3 * np.median(spread)
    )
    # Blocks planted on a uniform background, as in a test of a tracker, are flat between events.
    planted = zeros.min() > 0.5 or (spread.max() < 50 and mean.min() > 1000)
    has_pattern &= not (planted and quantity == quantities.HEIGHT)
    if quantity == quantities.SST:
        frozen = (mean > -2.1) & (mean < -1.2) & (spread < 0.3)
        has_pattern &= ~(frozen[1:] | frozen[:-1])
    if quantity == quantities.FLUX:  # so may sunlight, in the polar night and along a latitude
        dim = (mean >= 0.3 * spread) & ((mean < 150) | (spread < 0.1))
        has_pattern &= ~(dim[1:] & dim[:-1])
    jump, usual = changes(zeros)
    faults = {"zeros": has_pattern & (abs(jump) > np.where(steady, max(0.25, 5 * usual), 0.9))}
    if floor := _FLOORS.get(quantity):
        jump, usual = changes(mean)
        least = np.maximum(np.where(steady, floor.mean, floor.seasonal), 8 * usual)
        faults["mean"] = abs(jump) > least
        # A step that leaves the record and comes straight back needs less to be impossible.
        leaves = steady & (abs(jump) > max(0.5 * floor.mean, 8 * usual))
        faults["mean"][:-1] |= leaves[:-1] & leaves[1:] & (jump[:-1] * jump[1:] < 0)
        if month is None:  # without a seasonal cycle, a break must leave the record's other values
            ranked = np.sort(mean)
            level = np.searchsorted(ranked[1:][np.diff(ranked) > floor.mean / 3], mean, "right")
            faults["mean"] &= np.diff(level) != 0
        ratio, usual = changes(np.log(spread + floor.spread / 300))
        least = np.log(np.where(abs(np.diff(spread)) > floor.spread, 4, 7) * np.where(steady, 1, 2))
        faults["spread"] = has_pattern & (abs(ratio) > np.maximum(least, 5 * usual))
    else:  # rain or snow may well be zero everywhere, but then its maps vary a lot
        patterned = spread[zeros < 1]
        faults["zeros"] &= patterned.size > 2 and patterned.min() > 0.5 * np.median(patterned)
    broken = np.any(list(faults.values()), axis=0)
    if not broken.any():
        return None
    before = int(broken.argmax())
    at, beside = before + 1, before
    # If only the first step differs, it is the odd one.
    if before == 0 and (not broken[1] if broken.size > 1 else zeros[0] > zeros[1]):
        at, beside = beside, at
    if faults["zeros"][before] and zeros[at] > zeros[beside]:
        cause = (
            "its map is constant"
            if mean[at] and zeros[at] == 1
            else f"{zeros[at]:.0%} of it is zero"
        )
    else:
        name = "mean" if "mean" in faults and faults["mean"][before] else "spread"
        values = mean if name == "mean" else spread
        cause = f"its {name} is {values[at]:.4g} {quantity.units}, beside {values[beside]:.4g}"
    return int(read[at]), TradewindError(
        f"the step of {str(time[read[at]])[:10]} breaks with the rest of the record: {cause}. No "
        "climate gives that; zeros, other units, or anomalies joined to absolute values do. "
        "Correct the data from that step on, or keep only the steps on one side of it."
    )


def _changes(
    jumps: np.ndarray, steady: np.ndarray, month: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Return the changes less their seasonal cycle, and the size of the larger ordinary ones."""
    if month is not None:
        for rows in (steady & (month == m) for m in range(12)):
            if rows.sum() >= 5:
                jumps[rows] -= np.median(jumps[rows])
    sizes = np.sort(abs(jumps[steady]))
    # The 90th percentile, but never one of the two changes that a single corrupt step makes.
    return jumps, float(sizes[min(int(0.9 * sizes.size), sizes.size - 3)]) if sizes.size else 0.0
