"""The one reader: files or xarray objects in, a canonical field out."""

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
    """Open a record without reading its values. `preferred` settles a choice of variables.

    With `gaps`, the record may skip time steps, and the caller must allow for that.
    """
    _check_arguments(data, grid, select)
    with ExitStack() as stack:
        if isinstance(data, xr.DataArray | xr.Dataset):
            if isinstance(data, xr.DataArray):
                data = data.to_dataset(name=data.name or "field")
            with reading("the input"):
                pieces = [FileVariable(data, "the input", variable, select, preferred)]
        else:
            pieces = []
            for url in expand(data):
                with reading(label := redact(url)):
                    dataset = stack.enter_context(open_dataset(url))
                    pieces.append(FileVariable(dataset, label, variable, select, preferred))
        yield Record([piece.header for piece in pieces], pieces.__getitem__, grid, gaps=gaps)


def _check_arguments(data: Data, grid: object, select: object) -> None:
    if isinstance(data, np.ndarray) and data.dtype.kind not in "UO":
        raise TradewindError("a bare array has no dates or grid. Give an xarray object or files.")
    if isinstance(data, list | tuple) and not data:
        raise TradewindError("the list of files is empty. Check the pattern that made it.")
    if isinstance(grid, str) and grid not in get_args(Target):
        raise TradewindError(f"there is no grid '{grid}'. Choose {', '.join(get_args(Target))}.")
    if not isinstance(select, Mapping | None):
        raise TradewindError("`select` needs the axis too. Write it as {'level': 500}.")


def read(
    data: Data,
    variable: str | None = None,
    grid: Target | None = None,
    select: Selection | None = None,
) -> xr.DataArray:
    """Load a record as a canonical field.

    Parameters
    ----------
    variable
        Needed only when the data hold several fields.
    grid
        "pacific", "global", "mean" for the global mean, or None for the data's own grid.
    select
        A label for each extra axis, such as ``{"level": 500}``.
    """
    with open_record(data, variable, grid, select) as record:
        return concatenate(list(record.blocks()))
