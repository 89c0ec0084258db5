"""Model output under `runs/`: plain Zarr that is filled a chunk at a time and read by its hashes.

A chunk holds one member's maps of 12 months or of 32 days. A run that was extended has a segment,
in a folder of its own, for each job that worked on it.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import xarray as xr
from numcodecs import Blosc
from pydantic import BaseModel

from tradewind.climate.calendars import Years
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.store import zarrs
from tradewind.store.manifests import digest
from tradewind.store.root import Root, concurrently

_CODEC = Blosc("zstd", 1, Blosc.SHUFFLE)
_HASH = 16
"""Bytes kept of a chunk's SHA-256."""


class Series(BaseModel):
    """One variable at one frequency."""

    variable: str
    frequency: Literal["daily", "monthly"]
    attrs: dict[str, str]
    lat: list
    lon: list

    @property
    def name(self) -> str:
        return f"{self.variable}-{self.frequency}"

    @property
    def grid(self) -> Grid:
        return Grid(np.array(self.lat, float), np.array(self.lon, float))

    @property
    def chunk(self) -> int:
        return 32 if self.frequency == "daily" else 12

    def times(self, years: Years) -> np.ndarray:
        first, end = np.array([years[0] - 1970, years[1] - 1969]).astype("datetime64[Y]")
        return np.arange(first, end, dtype=f"datetime64[{self.frequency[0].upper()}]")

    def path(self, folder: str, member: int, chunk: int) -> str:
        return f"{folder}/{self.name}.zarr/{self.variable}/{member}.{chunk}.0.0"


class Segment(BaseModel):
    folder: str
    years: Years
    """From its first, up to the last that is in use."""
    hashes: dict[str, list[str]]
    """For each series and member, its chunks' hashes joined."""


class Index(BaseModel):
    """Where a batch's output lies. Its artifact holds this."""

    members: list[int]
    provenance: dict[str, str]
    series: dict[str, Series]
    segments: list[Segment]


class Writer:
    """Fills one series of one segment in time order. Maps beyond the segment are dropped."""

    def __init__(
        self, root: Root, folder: str, series: Series, years: Years, members: list[int]
    ) -> None:
        self._root, self._folder, self._series, self._members = root, folder, series, members
        self._times, self._shape = series.times(years), series.grid.shape
        self._last_year = self._times.size - series.times((years[1], years[1])).size
        self._waiting: list[np.ndarray] = []
        self._hashes = np.empty((len(members), 0), np.uint8)

    def create(self, attrs: Mapping[str, str]) -> None:
        """Lay out the empty Zarr store, in place of any unfinished one."""
        series, grid = self._series, self._series.grid
        self._root.delete(path := f"{self._folder}/{series.name}.zarr")
        time = self._times.astype("datetime64[s]")
        member = ("member", self._members, {"long_name": "ensemble member"})
        axes = xr.Dataset(coords={"member": member, "time": time} | grid.coords)
        chunks = {"member": 1, "time": series.chunk} | dict(zip(grid.dims, grid.shape, strict=True))
        frame = zarrs.frame(series.variable, axes, chunks, _CODEC, series.attrs, attrs)
        self._root.put_all(path, frame)

    def append(self, times: np.ndarray, maps: np.ndarray) -> None:
        """Take the next maps, by (member, time), and write the chunks that they complete.

        In the last year chunks wait for one more call, so that the restart at its beginning holds
        all that has been made of it, and another segment can begin there.
        """
        filled = self._written + sum(block.shape[1] for block in self._waiting)
        positions = (times - self._times[0]).astype(int)
        if (gaps := positions != filled + np.arange(times.size)).any():
            raise TradewindError(
                f"the emulator gave no {self._series.variable} for "
                f"{self._times[0] + filled + gaps.argmax()}. Keep it at a lower frequency."
            )
        self._waiting.append(maps)
        self._flush(min(filled + times.size, max(filled, self._last_year), self._times.size))

    def finish(self) -> list[str]:
        """Write the rest, and give each member's hashes."""
        waiting = sum(block.shape[1] for block in self._waiting)
        if self._written + waiting < self._times.size:
            raise TradewindError(f"the emulator's {self._series.variable} ends early. Mend it.")
        maps = self._joined()[:, : self._times.size - self._written]
        padding = ((0, 0), (0, -maps.shape[1] % self._series.chunk), (0, 0), (0, 0))
        self._waiting = [np.pad(maps, padding, constant_values=np.nan)]
        self._flush(self._written + self._waiting[0].shape[1])
        return [row.tobytes().hex() for row in self._hashes]

    def save(self) -> dict[str, np.ndarray]:
        first = np.array((self._times[0] + self._written).astype(int))
        return {"first": first, "waiting": self._joined(), "hashes": self._hashes}

    def restore(self, saved: Mapping[str, np.ndarray], same_segment: bool) -> None:
        if same_segment:
            self._waiting, self._hashes = [saved["waiting"]], saved["hashes"]
        else:
            self._waiting = [saved["waiting"][:, self._times[0].astype(int) - saved["first"] :]]

    @property
    def _written(self) -> int:
        return self._hashes.shape[1] // _HASH * self._series.chunk

    def _joined(self) -> np.ndarray:
        none = np.empty((len(self._members), 0, *self._shape), np.float32)
        return np.concatenate([none, *self._waiting], axis=1)

    def _flush(self, until: int) -> None:
        size, done = self._series.chunk, self._written // self._series.chunk
        if (count := until // size - done) <= 0:
            return
        maps = self._joined()

        def put(place: tuple[int, ...]) -> bytes:
            member, chunk = place
            data = _CODEC.encode(maps[member, chunk * size : (chunk + 1) * size])
            self._root.replace(self._series.path(self._folder, member, done + chunk), data)
            return _hash(data)

        hashes = b"".join(concurrently(put, np.ndindex(len(maps), count)))
        self._hashes = np.c_[self._hashes, np.frombuffer(hashes, np.uint8).reshape(len(maps), -1)]
        self._waiting = [maps[:, count * size :].copy()]


def load(root: Root, index: Index, name: str, member: int, years: Years) -> xr.DataArray:
    """Some years of one member's series, as a canonical field."""
    series, row = index.series[name], index.members.index(member)
    grid, times, size = series.grid, series.times(years), series.chunk
    held = index.segments[0].years[0], index.segments[-1].years[1]
    if years[0] < held[0] or years[1] > held[1]:
        raise TradewindError(
            f"the run holds {held[0]}-{held[1]}, not {years[0]}-{years[1]}. Ask for those years."
        )
    values = np.empty((times.size, *grid.shape), np.float32)

    def get(segment: Segment, chunk: int, first: int, stop: int) -> None:
        data = root.read(path := series.path(segment.folder, row, chunk))
        wanted = segment.hashes[name][row][2 * _HASH * chunk : 2 * _HASH * (chunk + 1)]
        if data is None or _hash(data).hex() != wanted:
            raise TradewindError(
                f"{root}/{path} is lost or damaged. Restore it, or delete "
                f"{root}/artifacts/{segment.folder.split('/', 1)[1].rpartition('/')[0]} "
                "and run again."
            )
        maps = np.frombuffer(_CODEC.decode(data), "<f4").reshape(size, *grid.shape)
        values[max(first, 0) : stop] = maps[max(-first, 0) : stop - first]

    chunks = []
    for segment in index.segments:
        own = (series.times(segment.years) - times[0]).astype(int)
        for chunk, first in enumerate(own[::size]):
            if max(first, 0) < (stop := min(first + size, own[-1] + 1, times.size)):
                chunks.append((segment, chunk, first, stop))
    concurrently(lambda place: get(*place), chunks)
    frequency = {"daily": "day", "monthly": "mon"}[series.frequency]
    return xr.DataArray(
        values,
        {"time": times.astype("datetime64[s]")} | grid.coords,
        ("time", *grid.dims),
        series.variable,
        series.attrs | {"frequency": frequency},
    )


def _hash(data: bytes) -> bytes:
    return bytes.fromhex(digest(data))[:_HASH]
