"""A scorecard in words and as a table."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.diagnostics.teleconnection.mean_state import ROUNDING
from tradewind.diagnostics.teleconnection.variables import RANGED, Subject


def scored(result: xr.Dataset) -> list[str]:
    """Return the names of the scores that a result has with a perfect model's range.

    Parameters
    ----------
    result
        A scorecard.
    """
    return [name for name in RANGED if f"{name}_perfect_lower" in result]


def departure(result: xr.Dataset, name: str) -> xr.DataArray:
    """Return how far a score lies outside a perfect model's range, in halves of that range.

    It is 0 within the range, negative below it, and missing if the score or the range is.

    Parameters
    ----------
    result
        A scorecard.
    name
        One of its scores.
    """
    value, lower, upper = (result[name + end] for end in ("", "_perfect_lower", "_perfect_upper"))
    beyond = (value - upper).clip(min=0) + (value - lower).clip(max=0)
    # A copy of the reference has a range of no width, which rounding alone would leave.
    beyond = beyond.where(~(abs(beyond) <= ROUNDING * abs(value)), 0)
    return beyond / ((upper - lower) / 2).clip(min=np.finfo(np.float32).tiny)


def short(value: float, like: float | None = None) -> str:
    """Format a number with about three digits, or as "n/a".

    Parameters
    ----------
    value
        The number.
    like
        The size that sets the number of decimals, so that related numbers have the same.
    """
    size = abs(value if like is None else like)
    if not np.isfinite(value):
        return "n/a" if np.isnan(value) else "inf"
    if 0 < size < 1e-4 or size >= 1e5:
        return f"{value:.1e}"
    decimals = int(np.searchsorted([-100, -10, -0.1, -0.01], -size)) if size else 2
    return f"{round(value, decimals) + 0:.{decimals}f}"


def cell(row: xr.Dataset, name: str) -> tuple[str, str, float]:
    """Return one model's score and the range of a perfect model as text, and its `departure`.

    Parameters
    ----------
    row
        The scorecard of one model.
    name
        One of its scores.
    """
    numbers = [float(row[name + end]) for end in ("", "_perfect_lower", "_perfect_upper")]
    lower, upper = (short(end, numbers[2]) for end in numbers[1:])
    span = "" if np.isnan(numbers[1]) else f"{lower} to {upper}"
    return short(numbers[0]), span, float(departure(row, name))


def heading(result: xr.Dataset, name: str) -> str:
    """Return the title of a score, with its units.

    Parameters
    ----------
    result
        A scorecard.
    name
        One of its scores.
    """
    units = result[name].attrs.get("units", "1").replace(" (10 year)-1", " per decade")
    return RANGED[name] + ("" if units == "1" else f" ({units.replace('percent', '%')})")


def summary(result: xr.Dataset) -> str:
    """Return a sentence on what was scored.

    Parameters
    ----------
    result
        A scorecard.
    """
    subject = Subject.recorded_in(result)
    region = "over the globe" if subject.region == "global" else subject.region
    return f"{subject.season} {subject.field} and its response to {subject.sst_index}, {region}."


def basis(row: xr.Dataset) -> str:
    """Return the members, years and SST that one model's scores rest on.

    Parameters
    ----------
    row
        The scorecard of one model.
    """
    members = f"{int(row.members)} member{'s' * (int(row.members) != 1)}"
    sst = "observed SST" if row.forced else "own SST"
    return f"{members}, {int(row.first_winter)}-{int(row.last_winter)}, {sst}"


def as_frame(result: xr.Dataset) -> pd.DataFrame:
    """Return all the scores, with a row for each model.

    Parameters
    ----------
    result
        A scorecard.
    """
    names: list[Hashable] = [name for name in result if result[name].dims in (("model",), ())]
    return result[names].to_dataframe().reset_index()


def as_text(result: xr.Dataset) -> str:
    """Return the scorecard for a terminal, with a paragraph for each model.

    Parameters
    ----------
    result
        A scorecard.
    """
    lines = [f"{result.attrs['title']}: {summary(result)}"]
    for model in result.model.values:
        row = result.sel(model=model)
        lines += ["", f"{model} ({basis(row)})"]
        for name in scored(result):
            value, span, beyond = cell(row, name)
            verdict = (
                "" if np.isnan(beyond) else ("below", "within", "above")[int(np.sign(beyond)) + 1]
            )
            line = f"  {heading(result, name):34}{value:>9}"
            line += f"  {verdict} a perfect model's {span}" if verdict else ""
            lines.append(
                line + f"; its own 90% interval is {interval(row)}" * (name == "amplitude_ratio")
            )
        if "blocking_frequency" in row:
            lines.append(
                f"  {'Blocking frequency (%)':34}{short(float(row.blocking_frequency)):>9}"
            )
    return "\n".join(lines)


def interval(row: xr.Dataset) -> str:
    """Return the amplitude ratio's own 90% interval as text.

    Parameters
    ----------
    row
        The scorecard of one model.
    """
    lower, upper = float(row.amplitude_ratio_lower), float(row.amplitude_ratio_upper)
    if np.isnan(lower):
        return "unknown"
    return f"{lower:.2f} to {upper:.2f}" if np.isfinite(upper) else f"{lower:.2f} or more"
