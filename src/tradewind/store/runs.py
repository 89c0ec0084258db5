"""Model output under `runs/`: plain Zarr that is filled a chunk at a time and verified by hashes.

A chunk holds one member's maps for 12 months or 32 days. A run that was extended has one segment,
in its own folder, for each job that worked on it, so a committed segment stays immutable.
"""

from collections.abc import Mapping
from typing import Literal

import cftime
import numpy as np
import xarray as xr
from numcodecs import Blosc
from pydantic import BaseModel

from tradewind.climate.calendars import Years, day_numbers
from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.store import zarrs
from tradewind.store.manifests import digest
from tradewind.store.root import Root, concurrently

_CODEC = Blosc("zstd", 1, Blosc.SHUFFLE)
_HASH_BYTES = 16
"""How much of a chunk's SHA-256 is kept."""


class Series(BaseModel):
    """One output variable at one frequency, with its attributes and its grid."""

    variable: str
    frequency: Literal["daily", "monthly"]
    attrs: dict[str, str]
    lat: list
    lon: list
    calendar: str = "standard"
    """That of a daily series, as CF names it. "standard" is the proleptic Gregorian calendar."""

    @property
    def name(self) -> str:
        """Its key in an `Index` and the name of its Zarr store, such as "z500-daily"."""
        return f"{self.variable}-{self.frequency}"

    @property
    def grid(self) -> Grid:
        """The grid of its maps."""
        return Grid(np.array(self.lat, float), np.array(self.lon, float))

    @property
    def chunk(self) -> int:
        """The number of time steps in a chunk."""
        return 32 if self.frequency == "daily" else 12

    def times(self, years: Years) -> np.ndarray:
        """Return the start of each time step, as `datetime64` in days or in months.

        On another calendar than the standard one, the days only count from 1970: `dates` has their
        dates.

        Parameters
        ----------
        years
            The first and last year, both included.
        """
        if self.calendar != "standard":
            ends = [cftime.datetime(years[n] + n, 1, 1, calendar=self.calendar) for n in (0, 1)]
            return np.arange(*day_numbers(np.array(ends))).astype("datetime64[D]")
        first, end = np.array([years[0] - 1970, years[1] - 1969]).astype("datetime64[Y]")
        return np.arange(first, end, dtype=f"datetime64[{self.frequency[0].upper()}]")

    def dates(self, times: np.ndarray) -> np.ndarray:
        """Return time steps as `datetime64[s]`, or as cftime dates on another calendar.

        Parameters
        ----------
        times
            Some of the result of `times`.
        """
        if self.calendar == "standard":
            return times.astype("datetime64[s]")
        return cftime.num2date(times.astype(int), "days since 1970-01-01", self.calendar)

    def path(self, folder: str, member: int, chunk: int) -> str:
        """Return the path of one chunk, relative to the root.

        Parameters
        ----------
        folder
            The segment's folder.
        member
            The member's position in the batch, which is not its number.
        chunk
            The chunk's position along the segment's time axis.
        """
        return f"{folder}/{self.name}.zarr/{self.variable}/{member}.{chunk}.0.0"


class Segment(BaseModel):
    """The years of a run that one job wrote, and the folder that holds them."""

    folder: str
    years: Years
    """Its first year, and the last that is in use."""
    hashes: dict[str, list[str]]
    """For each series and each member, the hexadecimal hashes of its chunks, concatenated."""


class Index(BaseModel):
    """Where the output of a batch of members is stored. The batch's artifact holds this."""

    members: list[int]
    provenance: dict[str, str]
    series: dict[str, Series]
    segments: list[Segment]


class Writer:
    """Fills one series of one segment in time order. Maps beyond the segment are dropped.

    Parameters
    ----------
    root
        The store.
    folder
        The segment's folder, relative to the root.
    series
        The variable and frequency to write.
    years
        The segment's first and last year.
    members
        The numbers of the batch's members.
    """

    def __init__(
        self, root: Root, folder: str, series: Series, years: Years, members: list[int]
    ) -> None:
        self._root, self._folder, self._series, self._members = root, folder, series, members
        self._times, self._shape = series.times(years), series.grid.shape
        # The position of the first time step of the last year.
        self._last_year = self._times.size - series.times((years[1], years[1])).size
        self._pending: list[np.ndarray] = []
        self._hashes = np.empty((len(members), 0), np.uint8)

    def create(self, attrs: Mapping[str, str]) -> None:
        """Write the metadata of an empty Zarr store, after deleting any unfinished one.

        Parameters
        ----------
        attrs
            The store's global attributes.
        """
        series, grid = self._series, self._series.grid
        self._root.delete(path := f"{self._folder}/{series.name}.zarr")
        time = series.dates(self._times)
        member = ("member", self._members, {"long_name": "ensemble member"})
        axes = xr.Dataset(coords={"member": member, "time": time} | grid.coords)
        chunks = {"member": 1, "time": series.chunk} | dict(zip(grid.dims, grid.shape, strict=True))
        frame = zarrs.frame(series.variable, axes, chunks, _CODEC, series.attrs, attrs)
        self._root.put_all(path, frame)

    def append(self, times: np.ndarray, maps: np.ndarray) -> None:
        """Take the next maps, and write the chunks that they complete.

        In the last year, chunks are held back for one more call. The restart at the beginning of
        that year then holds all of the year's maps so far, so another segment can begin there.

        Parameters
        ----------
        times
            The maps' time steps, in the units of `Series.times`.
        maps
            float32, with the shape (member, time, *grid).

        Raises
        ------
        TradewindError
            If the steps do not follow the previous ones without a gap.
        """
        filled = self._written + sum(block.shape[1] for block in self._pending)
        positions = (times - self._times[0]).astype(int)
        if (gaps := positions != filled + np.arange(times.size)).any():
            step = self._times[0] + filled + gaps.argmax()
            date = str(self._series.dates(step))[: len(str(step))]
            raise TradewindError(
                f"the emulator gave no {self._series.variable} for {date}. "
                "Lower its frequency in `output`."
            )
        self._pending.append(maps)
        self._flush(min(filled + times.size, max(filled, self._last_year), self._times.size))

    def finish(self) -> list[str]:
        """Write the remaining chunks, and return each member's entry of `Segment.hashes`."""
        waiting = sum(block.shape[1] for block in self._pending)
        if self._written + waiting < self._times.size:
            raise TradewindError(
                f"the emulator's {self._series.variable} ends early. Fix the emulator so that it "
                "returns every time step of the run."
            )
        maps = self._pending_maps()[:, : self._times.size - self._written]
        # Zarr stores every chunk at full size, including the last.
        padding = ((0, 0), (0, -maps.shape[1] % self._series.chunk), (0, 0), (0, 0))
        self._pending = [np.pad(maps, padding, constant_values=np.nan)]
        self._flush(self._written + self._pending[0].shape[1])
        return [row.tobytes().hex() for row in self._hashes]

    def save(self) -> dict[str, np.ndarray]:
        """Return the state for a checkpoint: the maps not yet written, and the hashes so far."""
        # The date of the first pending map, by which a later segment finds its own start.
        first = np.array((self._times[0] + self._written).astype(int))
        return {"first": first, "waiting": self._pending_maps(), "hashes": self._hashes}

    def restore(self, saved: Mapping[str, np.ndarray], same_segment: bool) -> None:
        """Continue from a checkpoint.

        Parameters
        ----------
        saved
            The state that `save` returned.
        same_segment
            Whether this segment saved it. If an earlier segment did, only the pending maps that
            fall in this segment are taken over.
        """
        if same_segment:
            self._pending, self._hashes = [saved["waiting"]], saved["hashes"]
        else:
            self._pending = [saved["waiting"][:, self._times[0].astype(int) - saved["first"] :]]

    @property
    def _written(self) -> int:
        return self._hashes.shape[1] // _HASH_BYTES * self._series.chunk

    def _pending_maps(self) -> np.ndarray:
        none = np.empty((len(self._members), 0, *self._shape), np.float32)
        return np.concatenate([none, *self._pending], axis=1)

    def _flush(self, until: int) -> None:
        """Write the complete chunks before the time step at position `until`."""
        size, done = self._series.chunk, self._written // self._series.chunk
        if (count := until // size - done) <= 0:
            return
        maps = self._pending_maps()

        def put(position: tuple[int, ...]) -> bytes:
            member, chunk = position
            data = _CODEC.encode(maps[member, chunk * size : (chunk + 1) * size])
            self._root.replace(self._series.path(self._folder, member, done + chunk), data)
            return _hash(data)

        hashes = b"".join(concurrently(put, np.ndindex(len(maps), count)))
        self._hashes = np.c_[self._hashes, np.frombuffer(hashes, np.uint8).reshape(len(maps), -1)]
        self._pending = [maps[:, count * size :].copy()]


def load(root: Root, index: Index, name: str, member: int, years: Years) -> xr.DataArray:
    """Read some years of one member's output, and verify each chunk's hash.

    Parameters
    ----------
    root
        The store.
    index
        The index of the batch that has the member.
    name
        The `Series.name` to read.
    member
        The member's number.
    years
        The first and last year, both included.

    Returns
    -------
    xarray.DataArray
        A canonical field, with `time` first.

    Raises
    ------
    TradewindError
        If the run does not cover `years`, or a chunk is lost or damaged.
    """
    series, row = index.series[name], index.members.index(member)
    grid, times, size = series.grid, series.times(years), series.chunk
    stored = index.segments[0].years[0], index.segments[-1].years[1]
    if years[0] < stored[0] or years[1] > stored[1]:
        raise TradewindError(
            f"the run holds {stored[0]}-{stored[1]}, not {years[0]}-{years[1]}. "
            "Choose years within the run."
        )
    values = np.empty((times.size, *grid.shape), np.float32)

    def get(segment: Segment, chunk: int, first: int, stop: int) -> None:
        data = root.read(path := series.path(segment.folder, row, chunk))
        # The hashes are hexadecimal, with two characters for each byte.
        wanted = segment.hashes[name][row][2 * _HASH_BYTES * chunk : 2 * _HASH_BYTES * (chunk + 1)]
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
        # The positions of the segment's steps in `values`. They are negative before `years`.
        own = (series.times(segment.years) - times[0]).astype(int)
        for chunk, first in enumerate(own[::size]):
            if max(first, 0) < (stop := min(first + size, own[-1] + 1, times.size)):
                chunks.append((segment, chunk, first, stop))
    concurrently(lambda position: get(*position), chunks)
    frequency = {"daily": "day", "monthly": "mon"}[series.frequency]
    return xr.DataArray(
        values,
        {"time": series.dates(times)} | grid.coords,
        ("time", *grid.dims),
        series.variable,
        series.attrs | {"frequency": frequency},
    )


def _hash(data: bytes) -> bytes:
    return bytes.fromhex(digest(data))[:_HASH_BYTES]
