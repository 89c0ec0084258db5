"""Reading delimited text tables, however a spreadsheet or a provider has saved them."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind.climate.tables import (
    MAX_TITLE_LINES,
    MONTHS,
    bad_row,
    delimiter_of,
    number,
    split,
    text_lines,
)
from tradewind.errors import TradewindError
from tradewind.urls import filesystem
from tradewind_recipes.periods import dated


@dataclass(frozen=True)
class _Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def series(self, name: str, values: np.ndarray, units: str) -> xr.Dataset:
        attrs = {"synthetic": "true"} if "synthetic" in self.title.lower() else {}
        return xr.Dataset({name: ("time", values, {"units": units})}, attrs=attrs)

    def years(self) -> np.ndarray:
        """Read the column `year` or `time`, or else the first filled one. 1750.5 becomes 1750."""
        if not self.rows:
            raise TradewindError("has no rows under its header. Fetch or save it again.")
        named = [self.header.index(name) for name in ("year", "time") if name in self.header]
        column = [*named, next(i for i, field in enumerate(self.rows[0]) if field)][0]
        years = np.array([number("".join(row[column : column + 1]), row) for row in self.rows])
        if years.min() < 1 or years.max() > 9999 or (not named and years.min() < 1000):
            raise TradewindError("has no column of years. Name one `year`.")
        return years.astype(int)


def read_rows(url: str, column: str) -> list[list[str]]:
    """Read a table as rows of text, dropping title lines and blank rows.

    Commas, semicolons, tabs, bars or spaces may separate the fields.

    Parameters
    ----------
    url
        The path or URL of the table.
    column
        The name of any one column, in any case. It identifies the header line.

    Returns
    -------
    list of list of str
        The header, in lower case, and then the rows below it.
    """
    table = _read(url, column)
    return [table.header, *table.rows]


def annual_series(url: str, column: str, units: str) -> xr.Dataset:
    """Read one column of a table that has a row for each year.

    Parameters
    ----------
    url
        The path or URL of the table.
    column
        The column's name, which also names the variable.
    units
        The units to record for it.

    Returns
    -------
    xarray.Dataset
        The variable along an undecoded annual `time` axis.
    """
    table = _read(url, column)
    width = max(i for i, name in enumerate(table.header) if name) + 1
    for row in table.rows:
        if len(row) < width or any(row[width:]):
            raise bad_row(row)
    wanted = table.header.index(column.lower())
    values = np.array([number(row[wanted], row) for row in table.rows])
    return dated(table.series(column, values, units), table.years() * 12, 12)


def monthly_series(url: str, name: str, units: str, missing: float) -> xr.Dataset:
    """Read a table that has a row for each year and the columns Jan to Dec.

    Parameters
    ----------
    url
        The path or URL of the table.
    name, units
        The name and units to give the variable.
    missing
        The positive code for a missing value. Months that hold it, with either sign, or that are
        empty are left out.

    Returns
    -------
    xarray.Dataset
        The variable along an undecoded monthly `time` axis.
    """
    table = _read(url, "jan")
    if any(table.header.count(month) != 1 for month in MONTHS):
        raise TradewindError("its header does not name each of Jan to Dec once. Correct it.")
    columns = [table.header.index(month) for month in MONTHS]
    found = []
    for year, row in zip(table.years(), table.rows, strict=True):
        if any(row[len(table.header) :]):
            raise bad_row(row)
        fields = [(month, row[at]) for month, at in enumerate(columns) if at < len(row)]
        found += [(year * 12 + month, number(text, row)) for month, text in fields if text]
    months, values = np.array(found).reshape(-1, 2).T
    known = np.abs(values) != missing
    return dated(table.series(name, values[known], units), months[known].astype(int))


def _read(url: str, column: str) -> _Table:
    fs, path = filesystem(url)
    lines = text_lines(fs.cat_file(path))
    candidates = []
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        delimiter = delimiter_of(line)
        header, *following = split([line.lower(), *lines[start + 1 : start + 2]], delimiter)
        # A title may contain the column's name too. Prefer the line that has as many fields as the
        # next one, and then the line with the most names.
        if column.lower() in header:  # so might a title, but it names no more than the header
            fits = any(len(row) == len(header) for row in following)
            candidates.append(((fits, sum(map(bool, header))), start, delimiter, header))
    if not candidates:
        raise TradewindError(f"has no column '{column}'. Check its header, and save it as UTF-8.")
    _, start, delimiter, header = max(candidates, key=lambda candidate: candidate[0])
    if header.count(column.lower()) > 1:
        raise TradewindError(f"has several columns '{column}'. Keep one.")
    return _Table("\n".join(lines[:start]), header, split(lines[start + 1 :], delimiter))
