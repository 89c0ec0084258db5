"""Writing or describing a field that need not fit in memory, one member and block at a time."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import click
import numpy as np
import xarray as xr
from numcodecs import Blosc

from tradewind.climate.record import corrections
from tradewind.store.metadata import HISTORY, describe_field
from tradewind.store.outputs import STORE, Draft

_CODEC = Blosc("lz4", 3, Blosc.SHUFFLE)


@dataclass(frozen=True)
class Block:
    """Some time steps of one member. All but a member's last are equally long."""

    values: xr.DataArray
    member: int
    start: int
    """The position of its first step on the whole time axis."""


class FieldOutput:
    """A field on its way to Zarr or NetCDF, or to a summary on the terminal.

    Parameters
    ----------
    draft
        Where to write. If None, `finish` prints a summary.
    time
        The whole time axis.
    members
        The members' labels. One alone gives no axis.
    """

    def __init__(self, draft: Draft | None, time: np.ndarray, members: Sequence[Any]) -> None:
        self._draft, self._time = draft, time
        self._members = list(members) if len(members) > 1 else []
        self._range = (np.inf, -np.inf)
        self.corrections: set[str] = set()
        """What the reader had to correct in any block."""
        self.last_map = xr.DataArray()
        """The first member's last step that has values."""

    def write(self, blocks: Iterator[Block]) -> None:
        """Store each block while the next is being read.

        Parameters
        ----------
        blocks
            All of them, beginning with the first steps of the first member.
        """
        writing: Future | None = None
        with ThreadPoolExecutor(1) as thread:
            for block in blocks:
                if writing:
                    writing.result()
                else:
                    self._sample, self._chunk = block.values[:1].copy(), len(block.values)
                writing = thread.submit(self._store, block)
        assert writing
        writing.result()

    def finish(self, attrs: Mapping, global_attrs: Mapping) -> None:
        """Write the metadata, once all blocks are written.

        Parameters
        ----------
        attrs
            The field's attributes.
        global_attrs
            The output's attributes.
        """
        name = str(self._sample.name)
        sizes = {"member": len(self._members)} if self._members else {}
        sizes |= {str(dim): size for dim, size in self._sample.sizes.items()}
        if not self._draft:
            sizes["time"] = self._time.size
            click.echo(self._summary(name, sizes, attrs, global_attrs))
        elif self._draft.format == "netcdf":
            from tradewind.store import netcdf

            netcdf.describe(
                self._draft.file, describe_field(name, attrs), {**HISTORY, **global_attrs}
            )
        else:
            from tradewind.store import zarrs

            chunks = sizes | {"time": self._chunk} | ({"member": 1} if self._members else {})
            frame = zarrs.frame(name, self._axes(), chunks, _CODEC, attrs, global_attrs)
            self._draft.put_all(STORE, frame)

    def _axes(self) -> xr.Dataset:
        coords: dict = {name: c.variable for name, c in self._sample.coords.items()}
        coords["time"] = ("time", self._time, self._sample.time.attrs)
        if self._members:
            about = {"long_name": "ensemble member", "standard_name": "realization"}
            coords["member"] = ("member", self._members, about)
        return xr.Dataset(coords=coords)

    def _store(self, block: Block) -> None:
        field = block.values
        self.corrections |= corrections([field.attrs])
        if not block.member:
            steps = reversed(range(len(field)))
            last = next((at for at in steps if not np.isnan(field.values[at]).all()), None)
            self.last_map = self.last_map if last is None else field[last : last + 1].copy()
        if not self._draft:
            low, high = (extreme.reduce(field.values, axis=None) for extreme in (np.fmin, np.fmax))
            self._range = (np.fmin(self._range[0], low), np.fmax(self._range[1], high))
        elif self._draft.format == "netcdf":
            from tradewind.store import netcdf

            if not (block.member or block.start):
                netcdf.write_frame(self._axes(), self._draft.file)
            field = field.expand_dims("member") if self._members else field
            start = {"member": block.member, "time": block.start}
            netcdf.write_block(field.drop_attrs(deep=False), self._draft.file, start)
        else:
            values = np.ascontiguousarray(field.values, "<f4")
            # Zarr stores every chunk at full size, including the last.
            if short := self._chunk - len(values):
                padding = np.full((short, *values.shape[1:]), np.nan, "<f4")
                values = np.concatenate([values, padding])
            place = [block.member] * bool(self._members) + [block.start // self._chunk]
            key = ".".join(map(str, place + [0] * (values.ndim - 1)))
            self._draft.put(f"{STORE}/{field.name}/{key}", _CODEC.encode(values))

    def _summary(self, name: str, sizes: Mapping, attrs: Mapping, global_attrs: Mapping) -> str:
        low, high = self._range
        lines = [
            global_attrs["title"],
            f"{name} ({', '.join(f'{dim}: {size}' for dim, size in sizes.items())})",
            f"values: {low:.6g} to {high:.6g} {attrs.get('units', '')}".rstrip(),
            f"time: {str(self._time[0])[:10]} to {str(self._time[-1])[:10]} ({attrs['frequency']})",
        ]
        for axis, values in self._sample.coords.items():
            if axis != "time":
                lines.append(f"{axis}: {float(values.min()):g} to {float(values.max()):g}")
        if self._members:
            lines.append(f"member: {', '.join(map(str, self._members))}")
        return "\n".join(lines)
