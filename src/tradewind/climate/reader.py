"""The reader that commands and recipes share: it turns files or xarray into a canonical field."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

import xarray as xr

from tradewind.climate.file_variable import FileVariable
from tradewind.climate.files import reading
from tradewind.climate.members import Data, Member, map_members, open_members
from tradewind.climate.record import Record, concatenate
from tradewind.climate.regions import Box
from tradewind.climate.regridding import Target
from tradewind.climate.selection import Selection
from tradewind.climate.time_axis import Stamps
from tradewind.errors import TradewindError
from tradewind.phrases import some

__all__ = ["Data", "Selection", "Stamps", "open_record", "read"]


@contextmanager
def open_record(
    data: Data,
    variable: str | None = None,
    grid: Target | None = None,
    select: Selection | None = None,
    preferred: tuple[str, ...] = (),
    gaps: bool = False,
    stamps: Stamps | None = None,
    boxes: Sequence[Box] = (),
) -> Iterator[Record]:
    """Open the record of one run without reading its values, and close its files on exit.

    Parameters
    ----------
    data
        An xarray object, the paths, URLs and patterns of the record's files, or a `Member`.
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
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.
    boxes
        The only regions that the caller needs, if any. Rows outside them may then be left out.
    """
    _check_grid(grid)
    with open_members(data, variable, select, preferred, stamps) as (member, *others):
        if others:
            names = some([str(each.label) for each in (member, *others)], 4)
            raise TradewindError(
                f"{member.files[0][0]}: the data hold several members ({names}), but one run is "
                f"needed here. Pick one with --select member={member.label}, or `select`."
            )
        variables = []
        for label, dataset in member.files:
            with reading(label):
                variables.append(FileVariable(dataset, label, variable, member.select, preferred))
        headers = [each.header for each in variables]
        record = Record(headers, variables.__getitem__, grid, None, gaps, member.stamps, boxes)
        # Looking for the padding would compute a dask array.
        if member.padded and not member.files[0][1][headers[0].name].chunks:
            record.trim(most=None)
        yield record
        record.check()


def _check_grid(grid: object) -> None:
    if isinstance(grid, str) and grid not in get_args(Target):
        raise TradewindError(f"there is no grid '{grid}'. Choose {', '.join(get_args(Target))}.")


def read(
    data: Data,
    variable: str | None = None,
    grid: Target | None = None,
    select: Selection | None = None,
    stamps: Stamps | None = None,
) -> xr.DataArray:
    """Read one run or an ensemble, and give it standard dates, coordinates and units.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs and patterns of the record's files, in any order.
    variable
        The variable's name. It is needed only if the data hold several fields.
    grid
        "pacific", "global", "mean" for the global mean, or None for the data's own grid.
    select
        A label for each axis to pick along, such as `{"level": 500, "member": "r2i1p1f1"}`.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.

    Returns
    -------
    xarray.DataArray
        float32, with `member` first if there are several, then `time` in order, `lat` ascending and
        `lon` from 0 to 360. Temperature is in degC, height in m and flux in W m-2. The attribute
        `corrections`, if present, says what the reader had to correct. Dask input gives a lazy
        result, whose values are checked when they are computed; all else is loaded.

    Raises
    ------
    TradewindError
        If a file cannot be read, a time step is missing, empty or corrupt, values are outside
        their physical range, or the stamps are ambiguous.

    Examples
    --------
    >>> sst = tradewind.convert("sst.nc", grid="pacific")
    >>> sst.dims, sst.units
    (('time', 'lat', 'lon'), 'degC')
    """

    def read_member(member: Member) -> xr.DataArray:
        with open_record(member, variable, grid) as record:
            if member.files[0][1][record.headers[0].name].chunks:
                return record.lazy()
            return concatenate(list(record.blocks()))

    _check_grid(grid)
    return map_members(read_member, data, variable, select, stamps=stamps)
