"""`tradewind convert`: the members of an input, on one time axis, to one output."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import xarray as xr

from tradewind.cli_support.fields import Block, FieldOutput
from tradewind.cli_support.output import write
from tradewind.climate.members import open_members, stack_members
from tradewind.climate.reader import Data, Selection, Stamps, open_record, read
from tradewind.climate.record import Record, as_attribute, concatenate
from tradewind.climate.regridding import Target
from tradewind.errors import TradewindError
from tradewind.progress import log, working
from tradewind.store.metadata import describe_field, global_attributes
from tradewind.store.outputs import MARK, Draft
from tradewind.store.provenance import provenance, recorded

convert = recorded("data")(read)
"""`tradewind.convert`."""


def write_converted(
    draft: Draft | None,
    data: Data,
    variable: str | None,
    grid: Target | None,
    select: Selection | None,
    stamps: Stamps | None,
) -> xr.Dataset:
    """Write or print the canonical field of an input. A member's missing steps are NaN.

    Parameters
    ----------
    draft
        Where to write, or None to print.
    data, variable, grid, select, stamps
        As for `tradewind.convert`.

    Returns
    -------
    xarray.Dataset
        What a plot shows: a whole series, or the first member's last map.
    """
    options = {"variable": variable, "grid": grid, "select": select, "stamps": stamps}
    with open_members(data, variable, select, stamps=stamps) as members, ExitStack() as stack:
        # Each record is closed as soon as it has been read, which frees its memory.
        closers = [stack.enter_context(ExitStack()) for _ in members]
        records = [
            closer.enter_context(open_record(member, variable, grid))
            for closer, member in zip(closers, members, strict=True)
        ]
        attrs = {key: value for each in reversed(records) for key, value in each.attrs.items()}
        time, header = _shared_time(records), records[0].headers[0]
        title = global_attributes(header.name, "synthetic" in attrs) | {MARK: "convert"}
        title |= provenance({"data": data}, options)
        if header.grid is None or grid == "mean":
            shown = stack_members([concatenate(list(each.blocks())) for each in records], members)
            stack.close()
            shown.attrs = attrs = describe_field(header.name, attrs | shown.attrs)
            write(draft, shown.to_dataset().assign_attrs(title), "convert")
        elif draft and draft.format == "csv":
            raise TradewindError(
                "CSV cannot hold maps. Write .nc or .zarr, or add --grid mean for the global mean."
            )
        else:
            output = FieldOutput(draft, time, [member.label for member in members])
            output.write(_blocks(records, closers, time))
            output.finish(attrs := attrs | as_attribute(output.corrections), title)
            shown = output.last_map
    if "corrections" in attrs:
        log.warning("Note: %s.", attrs["corrections"])
    return shown.to_dataset().assign_attrs(title)


def _shared_time(records: list[Record]) -> np.ndarray:
    """Return the time axis that spans all members."""
    first = records[0]
    for record in records[1:]:
        if _kind_of_time(record) != _kind_of_time(first):
            raise _mismatch(first, record, "time step or calendar")
    time = np.unique(np.concatenate([record.timeline.time for record in records]))
    for record in records[1:]:
        if np.ptp(time.searchsorted(record.timeline.time)) >= record.timeline.time.size:
            raise _mismatch(first, record, "times of day")
    return time


def _kind_of_time(record: Record) -> tuple[str, str | None]:
    return record.timeline.frequency, getattr(record.timeline.time[0], "calendar", None)


def _blocks(records: list[Record], closers: list[ExitStack], time: np.ndarray) -> Iterator[Block]:
    """Read each member in turn, in blocks of the shared time axis."""
    length, first = min(record.slices()[0].stop for record in records), None
    with working("convert") as report:
        for member, (record, closer) in enumerate(zip(records, closers, strict=True)):
            for start in range(0, time.size, length):
                values = _read(record, time[start : start + length])
                if first is None:
                    first = values[:1].copy()
                elif not start and (difference := _difference(first, values)):
                    raise _mismatch(records[0], record, difference)
                yield Block(values.rename(first.name), member, start)
                report(member * time.size + start + len(values), len(records) * time.size)
            closer.close()


def _read(record: Record, time: np.ndarray) -> xr.DataArray:
    own = record.timeline.time
    start, stop = own.searchsorted(time[0]), own.searchsorted(time[-1], "right")
    start = min(start, own.size - 1)  # outside the record, one step gives the other axes
    values = record.read(slice(int(start), int(max(stop, start + 1))))
    return values if np.array_equal(values.time, time) else values.reindex(time=time)


def _difference(first: xr.DataArray, other: xr.DataArray) -> str | None:
    if first.attrs.get("units") != other.attrs.get("units"):
        return "units"
    axes = (each.drop_vars("time").coords for each in (first, other))
    return None if next(axes).equals(next(axes)) else "grid or levels"


def _mismatch(first: Record, other: Record, what: str) -> TradewindError:
    return TradewindError(
        f"{first.label} and {other.label} differ in their {what}. Give members of one model."
    )
