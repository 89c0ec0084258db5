"""Reading a time series from a text table, however a spreadsheet or a provider has saved it."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import cftime
import numpy as np
import xarray as xr

from tradewind.climate.calendars import month_starts
from tradewind.climate.selection import MEMBER_NAMES
from tradewind.errors import TradewindError
from tradewind.urls import file_name

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MAX_TITLE_LINES = 100
_SEASONS = ("djf", "jfm", "fma", "mam", "amj", "mjj", "jja", "jas", "aso", "son", "ond", "ndj")
"""Each stands for its middle month, as in NOAA's table of the ONI."""
_YEAR, _MONTH, _DAY = ("year", "yr", "yyyy"), ("month", "mon", "mm", "mo", "seas"), ("day", "dd")
_DATE = ("time", "date", "datetime", "valid_time", "yyyymm", "month", "t", "step")
_TIME_NAMES = {*_YEAR, *_MONTH, *_DATE, "jan"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MISSING = re.compile(r"|nan?|#?n/a|null|none|\*+|-+|(-99|999)9*(\.[09]*)?|(-9|99)\.9+0*")
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[ t](\d\d?):(\d\d).*)?)?")
_LOCAL_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: (\d\d?):(\d\d).*)?")
_NAMED_DATE = re.compile(r"(?:(\d\d?)[- ])?([a-z]{3})[a-z]*[- ](\d{4})")

Rows = list[list[str]]


def is_table(url: str, path: str) -> bool:
    """Tell whether a file is named as a text table, and is not NetCDF under such a name.

    Parameters
    ----------
    url
        A path or URL. The file may be compressed.
    path
        A local, uncompressed copy of it.
    """
    if not re.search(r"\.(csv|tsv|txt|dat|data)(\.(gz|bz2|xz|zip))?$", file_name(url).lower()):
        return False
    with Path(path).open("rb") as file:
        return not file.read(4).startswith((b"CDF", b"\x89HDF"))


def open_table(path: str) -> xr.Dataset:
    """Read the series of a table, each along `time`, and `member` if the table has members.

    A row holds a date and a value of each series, or a year and its twelve months. Rows without
    any value are dropped.

    Parameters
    ----------
    path
        A local file. Title lines may come before the table, and notes after it.

    Raises
    ------
    TradewindError
        If it has no such rows, a row does not fit the others, or its dates are ambiguous.
    """
    title, header, rows = _find_table(text_lines(Path(path).read_bytes()))
    if set(MONTHS) <= {name[:3] for name in header}:
        header, rows = _one_row_a_month(header, rows)
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    # In a table, a column `m` is more likely a month than a member.
    members = _take(columns, (name for name in MEMBER_NAMES if name != "m"))
    columns = {name: tuple(map(str.lower, texts)) for name, texts in columns.items()}
    synthetic = "true" in columns.pop("synthetic", ()) or "synthetic" in title.lower()
    time = _take_time(columns)
    # A column without a name counts the rows, and one of words describes them.
    series = {
        name: np.array([_value(text, row) for text, row in zip(texts, rows, strict=True)])
        for name, texts in columns.items()
        if not name.startswith("unnamed") and any(map(_is_number, texts))
    }
    if not series:
        raise TradewindError("has no column of values beside its dates. Check its header.")
    table = xr.Dataset({name: ("time", values) for name, values in series.items()}, {"time": time})
    if members:
        table = _unstack(table, np.array(members))
    elif len(series) > 1 and all(re.fullmatch(r"r\d+i\d+p\d+(f\d+)?", name) for name in series):
        table = table.to_dataarray("member").to_dataset(name="index")
    return table.dropna("time", how="all").assign_attrs({"synthetic": "true"} if synthetic else {})


def text_lines(data: bytes) -> list[str]:
    """Return the lines of a table that are not blank.

    Parameters
    ----------
    data
        The file's content, in UTF-8 or, as some spreadsheets save it, UTF-16.
    """
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    lines = data.decode(encoding, errors="replace").splitlines()
    return [line for line in lines if line.strip(' \t,;|"')]


def delimiter_of(line: str) -> str:
    """Return what separates a line's fields: a comma, semicolon, tab, bar or space.

    Parameters
    ----------
    line
        A header or a row. Where there are as many commas as others, they are decimal commas.
    """
    return max(";\t|,", key=line.count) if re.search("[,;\t|]", line) else " "


def split(lines: list[str], delimiter: str) -> Rows:
    """Return the fields of each line, without quotes or surrounding space.

    Parameters
    ----------
    lines
        The lines of a table.
    delimiter
        What `delimiter_of` returned.
    """
    if delimiter == " ":
        return [[field.strip('"') for field in line.split()] for line in lines]
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[field.strip() for field in row] for row in rows]


def number(text: str, row: list[str]) -> float:
    """Parse a number. A comma is a decimal comma, as no value here has a thousands separator.

    Parameters
    ----------
    text
        One field.
    row
        Its row, for the message if it is no number.
    """
    if not _is_number(text):
        raise TradewindError(
            f"the row '{','.join(row)[:30]}' holds '{text}' where a number belongs. "
            "Correct or remove that row."
        )
    return float(_plain(text))


def bad_row(row: list[str]) -> TradewindError:
    """Return the error for a row that has too few or too many fields.

    Parameters
    ----------
    row
        Its fields.
    """
    return TradewindError(
        f"the row '{','.join(row)[:60]}' does not fit the header. Correct or remove that row."
    )


def _plain(text: str) -> str:
    return text.replace("\N{MINUS SIGN}", "-").replace(",", ".")


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def _value(text: str, row: list[str]) -> float:
    return np.nan if _MISSING.fullmatch(_plain(text)) else number(text, row)


def _is_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_ISO_DATE, _LOCAL_DATE, _NAMED_DATE))


def _holds_data(row: list[str]) -> bool:
    """Whether half of a row is numbers or dates, which a title, a header or a note is not."""
    filled = [field.lower() for field in row if field]
    known = [_is_number(f) or _is_date(f) or bool(_MISSING.fullmatch(f)) for f in filled]
    return len(row) > 1 and 2 * sum(known) >= max(len(known), 3)


def _extent(fields: Rows) -> tuple[int, int]:
    """Return the positions of the first and the last row of values."""
    data = [at for at, row in enumerate(fields) if _holds_data(row) and row[0][:1] != "#"]
    # NOAA's tables of twelve months begin with a line of their first and last year.
    years = [sum(map(bool, fields[at])) for at in data[:2]] == [2, 13]
    if not data or data[0] > MAX_TITLE_LINES:
        raise TradewindError("is not a table of dates and values. Save it as CSV, with a header.")
    # A damaged row at either end must be refused, and not be taken for a title or a note.
    forms = [re.sub(r"\d", "0", row[0]) for row in fields]
    first, last = data[years], data[-1]
    while first and not years and "0" in forms[first] and forms[first - 1] == forms[first]:
        first -= 1
    while "0" in forms[last] and forms[last + 1 : last + 2] == [forms[last]]:
        last += 1
    return first, last


def _find_table(lines: list[str]) -> tuple[str, list[str], Rows]:
    """Return the title, a distinct name for each column in lower case, and the rows."""
    middle = lines[len(lines) // 2 :][:50]
    delimiters = [delimiter_of(line) for line in middle] or [" "]
    delimiter = max(delimiters, key=delimiters.count)
    fields = split(lines, delimiter)
    first, last = _extent(fields)
    rows = [row for row in fields[first : last + 1] if row[0][:1] != "#"]
    # The header is the line above the rows or, if that gives the units, the one before it.
    headers = [[name.lstrip("# ").lower() for name in row if name != "#"] for row in fields[:first]]
    named = [row for row in headers[-2:] if _TIME_NAMES & set(row) and len(row) >= len(rows[0])]
    above = (named or headers or [[]])[-1]
    dated = {*_TIME_NAMES, ""} & set(above)
    if len(above) == len(rows[0]) and (dated or delimiter != " "):
        header = above
    elif dated and len(above) > len(rows[0]) and not any(above[len(rows[0]) :]):
        header = above[: len(rows[0])]
    elif not (header := [] if dated - {""} and delimiter != " " else _usual_header(len(rows[0]))):
        raise TradewindError("has no header that fits its rows. Name each column, such as `time`.")
    for row in rows:
        # The last year of a table of twelve months may be unfinished.
        unfinished = row is rows[-1] and "jan" in header
        if any(row[len(header) :]) or (len(row) < len(header) and not unfinished):
            raise bad_row(row)
    names = [name or "unnamed" for name in header]
    names = [f"{n}_{at + 1}" if names.count(n) > 1 else n for at, n in enumerate(names)]
    width = len(names)
    return "\n".join(lines[:first]), names, [(row + [""] * width)[:width] for row in rows]


def _usual_header(width: int) -> list[str]:
    usual = {2: ["time", "index"], 3: ["year", "month", "index"], 13: ["year", *MONTHS]}
    return usual.get(width, [])


def _one_row_a_month(header: list[str], rows: Rows) -> tuple[list[str], Rows]:
    year = next((header.index(name) for name in _YEAR if name in header), 0)
    starts = [name[:3] for name in header]
    monthly = [[row[year], month, row[starts.index(month)]] for row in rows for month in MONTHS]
    return ["year", "month", "index"], monthly


def _take(columns: dict[str, tuple[str, ...]], names: Iterable[str]) -> tuple[str, ...]:
    """Remove and return the first column that has one of these names, if any has."""
    return next((columns.pop(name) for name in names if name in columns), ())


def _take_time(columns: dict[str, tuple[str, ...]]) -> np.ndarray | xr.Variable:
    """Remove the columns that date the rows, and return dates, or numbers such as 1950.042."""
    dates = _take(columns, [name for name, texts in columns.items() if _is_date(texts[0])])
    year, month, day = (_take(columns, names) for names in (_YEAR, _MONTH, _DAY))
    if dates:
        return _dates(_date_parts(dates))
    if year and month:
        parts = zip(year, map(_month_number, month), day or [""] * len(year), strict=True)
        return _dates([(_whole(y), m, _whole(d) if d else None, 0, 0) for y, m, d in parts])
    numbers = year or _take(columns, _DATE) or month or _take(columns, list(columns))
    if not all(map(_is_number, numbers)):
        raise _bad_date(next(text for text in numbers if not _is_number(text)))
    if all(re.fullmatch(r"\d{6}", text) for text in numbers):
        return _dates([(int(text[:4]), int(text[4:]), None, 0, 0) for text in numbers])
    values = np.array([float(_plain(text)) for text in numbers])
    # Row numbers and a spreadsheet's serial dates are neither years nor written as 19500115.
    if (values.min() < 1500 and not year) or ((values > 9999) & (values < 1e7)).any():
        raise TradewindError("has no column of dates. Add one called `time`, such as 1950-01.")
    # The reader takes unlabelled numbers for years only from 1500 on.
    return xr.Variable("time", values, {"units": "year"} if values.max() < 1e4 else {})


def _whole(text: str) -> int:
    if not re.fullmatch(r"\d{1,4}(\.0*)?", _plain(text)):
        raise _bad_date(text)
    return int(float(_plain(text)))


def _month_number(text: str) -> int:
    names = next((names for names in (MONTHS, _SEASONS) if text[:3] in names), None)
    return names.index(text[:3]) + 1 if names else _whole(text)


def _bad_date(text: str) -> TradewindError:
    return TradewindError(f"'{text}' is not a date. Write dates as 1950-01 or 1950-01-15.")


def _date_parts(texts: tuple[str, ...]) -> list[tuple]:
    """Return the year, month, day (or None), hour and minute of each date."""
    form = next(f for f in (_ISO_DATE, _LOCAL_DATE, _NAMED_DATE) if f.fullmatch(texts[0]))
    found = []
    for text in texts:
        if not (match := form.fullmatch(text)):
            raise _bad_date(text)
        found.append(match.groups())
    if form is _NAMED_DATE:
        return [(int(y), _month_number(m), d and int(d), 0, 0) for d, m, y in found]
    if form is _LOCAL_DATE:
        # The month is the part that takes all twelve values and no others.
        fits = [{int(date[at]) for date in found} == set(range(1, 13)) for at in (0, 1)]
        if sum(fits) != 1:
            raise TradewindError("its dates do not show which part is the month. Write 1950-01-15.")
        found = [(y, *((a, b) if fits[0] else (b, a)), *clock) for a, b, y, *clock in found]
    return [(int(y), int(m), d and int(d), int(h or 0), int(n or 0)) for y, m, d, h, n in found]


def _dates(parts: list[tuple]) -> np.ndarray:
    """Return the dates. A month without a day is dated in its middle, which is unambiguous."""
    table = np.array([(y, m, 15 if d is None else d, h, n) for y, m, d, h, n in parts])
    year, month, day, hour, minute = table.T
    if (wrong := (month < 1) | (month > 12) | (day < 1) | (day > 31)).any():
        raise _bad_date("-".join(map(str, table[wrong][0, :3])))
    if ((month == 2) & (day == 30)).any():
        return np.array([cftime.Datetime360Day(*row) for row in table.tolist()])
    seconds = ((day - 1) * 24 + hour) * 3600 + minute * 60
    return month_starts(year * 12 + month - 1) + seconds.astype("timedelta64[s]")


def _unstack(table: xr.Dataset, members: np.ndarray) -> xr.Dataset:
    """Turn a row for each member and date into the axes `member` and `time`."""
    labels = list(dict.fromkeys(members.tolist()))
    parts = [table.isel(time=members == label) for label in labels]
    for label, part in zip(labels, parts, strict=True):
        if np.unique(part.time).size < part.time.size:
            raise TradewindError(f"member {label} has a date twice. Remove one of the rows.")
    return xr.concat(parts, "member", join="outer").assign_coords(member=labels)
