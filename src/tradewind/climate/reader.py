"""The reader that commands and recipes share: it turns files or xarray into a canonical field."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import get_args

import numpy as np
import xarray as xr

from tradewind.climate.file_variable import FileVariable, Selection
from tradewind.climate.files import open_dataset, reading
from tradewind.climate.record import Record, concatenate
from tradewind.climate.regridding import Target
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.urls import Location, expand

Data = xr.DataArray | xr.Dataset | Location | Sequence[Location]
"""An xarray object, or the paths, URLs and patterns of one record's files."""


@contextmanager
def open_record(
    data: Data,
    variable: str | None = None,
    grid: Target | None = None,
    select: Selection | None = None,
    preferred: tuple[str, ...] = (),
    gaps: bool = False,
) -> Iterator[Record]:
    """Open a record without reading its values, and close its files on exit.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs and patterns of the record's files.
    variable
        The variable's name. It is needed only if the data hold several fields.
    grid
        "pacific", "global", "mean" for the global mean, or None for the data's own grid.
    select
        A label for each extra axis, such as ``{"level": 500}``.
    preferred
        Lower-case names that settle a choice among several fields.
    gaps
        Whether the record may skip time steps. The caller must then allow for that.
    """
    _check_arguments(data, grid, select)
    with ExitStack() as stack:
        if isinstance(data, xr.DataArray | xr.Dataset):
            if isinstance(data, xr.DataArray):
                data = data.to_dataset(name=data.name or "field")
            with reading("the input"):
                variables = [FileVariable(data, "the input", variable, select, preferred)]
        else:
            variables = []
            for url in expand(data):
                with reading(label := redact(url)):
                    dataset = stack.enter_context(open_dataset(url))
                    variables.append(FileVariable(dataset, label, variable, select, preferred))
        yield Record([each.header for each in variables], variables.__getitem__, grid, gaps=gaps)


def _check_arguments(data: Data, grid: object, select: object) -> None:
    if isinstance(data, np.ndarray) and data.dtype.kind not in "UO":
        raise TradewindError("a bare array has no dates or grid. Give an xarray object or files.")
    if isinstance(data, list | tuple) and not data:
        raise TradewindError("the list of files is empty. Check the pattern that made it.")
    if isinstance(grid, str) and grid not in get_args(Target):
        raise TradewindError(f"there is no grid '{grid}'. Choose {', '.join(get_args(Target))}.")
    if not isinstance(select, Mapping | None):
        raise TradewindError("`select` needs the axis name too. Write it as {'level': 500}.")


def read(
    data: Data,
    variable: str | None = None,
    grid: Target | None = None,
    select: Selection | None = None,
) -> xr.DataArray:
    """Load a record into memory as a canonical field.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs and patterns of the record's files, in any order.
    variable
        The variable's name. It is needed only if the data hold several fields.
    grid
        "pacific", "global", "mean" for the global mean, or None for the data's own grid.
    select
        A label for each extra axis, such as ``{"level": 500}``.

    Returns
    -------
    xarray.DataArray
        float32, with `time` first and in order, `lat` ascending and `lon` from 0 to 360.
        Temperature is in degC, height in m and flux in W m-2. The attribute `corrections`, if
        present, says what the reader had to correct.

    Raises
    ------
    TradewindError
        If a file cannot be read, a time step is missing, repeated or empty, or values are outside
        their physical range.
    """
    with open_record(data, variable, grid, select) as record:
        return concatenate(list(record.blocks()))
