"""A command's result as a table, for CSV or for the terminal."""

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.errors import TradewindError

_ROWS = ("time", "year", "winter")
_MOST_LISTED = 60


def as_table(result: xr.Dataset) -> pd.DataFrame:
    """Return the series of a result, with a row for each member and time, year or winter.

    Parameters
    ----------
    result
        Variables with any further dimension, such as maps, are left out.

    Raises
    ------
    TradewindError
        If no variable is left.
    """
    if not (series := _series(result)):
        raise TradewindError("the result holds maps, which CSV cannot. Write .nc or .zarr.")
    rows = [dim for dim in ("member", *_ROWS) if dim in series.dims]
    series = series.reset_coords(drop=True)
    if not rows:
        return pd.DataFrame({name: [value.item()] for name, value in series.items()})
    if "time" in rows:
        series["time"] = _dates(series.time.values)
    return series.to_dataframe(rows).reset_index()


def as_text(result: xr.Dataset, table: pd.DataFrame | None = None) -> str:
    """Return the title, the table of a result's series, and a line on each other variable.

    Parameters
    ----------
    result
        Any command's result.
    table
        The table to show in place of all variables.
    """
    lines = [str(result.attrs["title"])] if "title" in result.attrs else []
    if table is None:
        series = _series(result)
        lines += [_describe(result[name], name in series) for name in result]
        table = as_table(result) if series else None
    if table is not None:
        shown = table.to_string(index=False, float_format="{:.3f}".format)
        lines.append(shown if len(table) else "The table has no rows.")
    return "\n".join(lines)


def _series(result: xr.Dataset) -> xr.Dataset:
    dims = {"member", next((dim for dim in _ROWS if dim in result.dims), None)}
    return result[[name for name, values in result.items() if set(values.dims) <= dims]]


def _dates(time: np.ndarray) -> list[str]:
    """Return ISO dates in any calendar and year, cut to months or days if they hold no more."""
    exact = time.astype("datetime64[s]") if time.dtype.kind == "M" else time
    texts = [str(date).replace("T", " ") for date in exact]
    if all(text.endswith("-01 00:00:00") for text in texts):
        return [text[:-12] for text in texts]
    return [text[:-9] for text in texts] if all(t.endswith("00:00:00") for t in texts) else texts


def _describe(values: xr.DataArray, in_table: bool) -> str:
    units = f" ({values.attrs['units']})" if values.attrs.get("units", "1") != "1" else ""
    line = f"{values.name}: {values.attrs.get('long_name', values.name)}{units}"
    if in_table:
        return line
    line += f", along {', '.join(map(str, values.dims))}"
    if values.dtype.kind == "f" and values.ndim == 1 and values.size <= _MOST_LISTED:
        pairs = zip(values[values.dims[0]].values, values.values, strict=True)
        return f"{line}: {', '.join(f'{label} {value:.3g}' for label, value in pairs)}"
    if values.dtype.kind == "f" and values.notnull().any():
        return f"{line}, from {float(values.min()):.4g} to {float(values.max()):.4g}"
    return line
