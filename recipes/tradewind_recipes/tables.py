"""Reading delimited text as people save it."""

import csv
import re

import fsspec
import numpy as np
import xarray as xr

from tradewind.errors import TradewindError


def read_rows(url: str, column: str) -> list[list[str]]:
    """The rows from the header, which is the first line that names `column`, in lower case.

    Title lines and blank rows are dropped. Commas, semicolons or tabs separate the fields.
    """
    with fsspec.open(url, "rt", encoding="utf-8-sig", errors="replace") as file:
        lines = file.read().splitlines()
    for start, line in enumerate(lines):
        delimiter = max(",;\t", key=line.count)
        header = [
            name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), [])
        ]
        if column.lower() in header:
            rows = csv.reader(lines[start + 1 :], delimiter=delimiter)
            return [header, *([f.strip() for f in row] for row in rows if "".join(row).strip())]
    raise TradewindError(f"has no column '{column}'. Check its header, and save it as UTF-8.")


def annual_series(url: str, column: str, units: str) -> xr.Dataset:
    """One column against the year, which is the column `year` or `time`, or else the first."""
    header, *rows = read_rows(url, column)
    year = next((header.index(name) for name in ("year", "time") if name in header), 0)
    wanted = header.index(column.lower())
    for row in rows:
        if len(row) <= max(year, wanted) or any(row[len(header) :]):
            raise TradewindError(f"the row '{','.join(row)[:60]}' does not fit the header.")
    years, values = (np.array([_number(row[i]) for row in rows]) for i in (year, wanted))
    if not rows or years.min() < 1 or years.max() > 9999:
        raise TradewindError("has no column of years. Name one `year`.")
    start = (years.astype(int) - 1970).astype("datetime64[Y]")
    bounds = np.c_[start, start + 1].astype("datetime64[s]")
    return xr.Dataset(
        {column: ("time", values, {"units": units})},
        {"time": bounds[:, 0], "time_bnds": (("time", "bound"), bounds)},
    )


def _number(text: str) -> float:
    """A comma inside a field is a decimal comma: no value here reaches the thousands."""
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text):
        raise TradewindError(f"holds '{text}' where a number belongs. Mend or remove that row.")
    return float(text.replace(",", "."))
