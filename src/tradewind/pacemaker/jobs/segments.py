"""Storing one job's segment of a run: its Zarr stores, its restarts and the run it extends."""

import numpy as np
from safetensors import numpy as safetensors

from tradewind.engine.job import Inputs
from tradewind.errors import TradewindError
from tradewind.pacemaker.emulator import Arrays, Emulator, Frequency
from tradewind.pacemaker.recorder import Run, nest, part
from tradewind.progress import log
from tradewind.redaction import redact_settings
from tradewind.store import artifacts, runs
from tradewind.store.artifacts import Artifact, Folders, Outputs
from tradewind.store.manifests import digest
from tradewind.store.metadata import global_attributes

_LAST_YEAR = "last-year.restart"
"""The restart that an extension begins from. The last year is run again, because its target SST
was interpolated without the months after it."""


class Recording:
    """Writes a run's maps and restarts to the store.

    It resumes from the job's own checkpoint, or else from the last year of a shorter run, or else
    starts afresh. Its attribute `restart` holds the arrays to resume from, or None.

    Parameters
    ----------
    inputs
        The inputs of the `Simulate` job.
    emulator
        Gives the variables' grids and the provenance.
    run
        The members, years and variables to store.
    shorter
        A finished run that this one extends, if there is one.

    Raises
    ------
    TradewindError
        If the run was begun by an emulator with another provenance.
    """

    def __init__(
        self, inputs: Inputs, emulator: Emulator, run: Run, shorter: Artifact | None
    ) -> None:
        self._inputs, self._last = inputs, run.record[1]
        self._folder = f"runs/{inputs.checkpoint.job}/{inputs.checkpoint.key}"
        self._index = runs.Index(
            members=[member.number for member in run.members],
            provenance=redact_settings(dict(emulator.provenance)),
            series={
                s.name: s for s in (series_of(emulator, *each, run.calendar) for each in run.series)
            },
            segments=[],
        )
        self._first, inherited = run.record[0], None
        if shorter:
            inherited = self._inherit(shorter)
        self._writers = {
            name: runs.Writer(
                inputs.root, self._folder, series, (self._first, self._last), self._index.members
            )
            for name, series in self._index.series.items()
        }
        own = _unpack(inputs.checkpoint.load())
        # A checkpoint is useless if its output is gone, or if the segment now starts elsewhere.
        if own and (own["segment/first"] != self._first or not inputs.root.list(self._folder)):
            own = None
        self.restart = own or inherited
        if self.restart and self.restart["segment/emulator"].tobytes() != self._emulator_hash:
            raise TradewindError(
                "the emulator's version or weights are not those that began this run. "
                "Restore the earlier ones, or set another `seed` to start a new run."
            )
        for name, writer in self._writers.items():
            if not own:
                writer.create(self._attributes(name))
            if self.restart:
                writer.restore(part(self.restart, f"series/{name}"), same_segment=bool(own))

    def write(self, name: str, frequency: Frequency, times: np.ndarray, maps: np.ndarray) -> None:
        """Append maps to one variable's store.

        Parameters
        ----------
        name, frequency
            The variable, and whether these are daily or monthly means.
        times
            The days or months, which follow those already written.
        maps
            The means, by (member, time, lat, lon).
        """
        self._writers[f"{name}-{frequency}"].append(times, maps)

    def save(self, restart: Arrays, new_year: int | None) -> None:
        """Store a checkpoint, together with the maps that do not yet fill a chunk.

        Parameters
        ----------
        restart
            The state of the emulator and of the recorder.
        new_year
            The year that has just begun, if any. The last year's restart is also stored
            permanently, so that the run can be extended.
        """
        segment = {
            "first": np.array(self._first),
            "emulator": np.frombuffer(self._emulator_hash, "u1"),
        }
        series = {f"series/{name}": writer.save() for name, writer in self._writers.items()}
        data = _pack(restart | nest({"segment": segment} | series))
        if new_year == self._last:
            self._inputs.root.replace(f"{self._folder}/{_LAST_YEAR}", data)
        self._inputs.checkpoint.save(data)

    def finish(self) -> Outputs:
        """Write the remaining chunks, and return the job's outputs `index` and `folders`."""
        hashes = {name: writer.finish() for name, writer in self._writers.items()}
        own = runs.Segment(folder=self._folder, years=(self._first, self._last), hashes=hashes)
        index = self._index.model_copy(update={"segments": [*self._index.segments, own]})
        return {
            "index": index.model_dump_json().encode(),
            "folders": Folders([segment.folder for segment in index.segments]),
        }

    @property
    def _emulator_hash(self) -> bytes:
        return digest(self._index.provenance).encode()

    def _inherit(self, shorter: Artifact) -> Arrays | None:
        root = self._inputs.root
        index = runs.Index.model_validate_json(artifacts.load_bytes(root, shorter, "index"))
        *earlier, last = index.segments
        restart = _unpack(root.read(f"{last.folder}/{_LAST_YEAR}"))
        if restart:
            # This segment replaces the shorter run's last year.
            first, self._first = last.years
            cut = last.model_copy(update={"years": (first, self._first - 1)})
            self._index.segments = [*earlier, cut] if first < self._first else earlier
        return restart

    def _attributes(self, series: str) -> dict[str, str]:
        inputs, provenance = self._inputs, self._index.provenance
        read = [*(dataset for dataset, _ in inputs.periods.values()), *inputs.upstream.values()]
        title = f"{inputs.checkpoint.job}: {series}"
        if "stand_in" in provenance:
            title += " (STAND-IN EMULATOR, not for citation)"
        return provenance | global_attributes(title, any(each.synthetic for each in read))


def series_of(emulator: Emulator, name: str, frequency: Frequency, calendar: str) -> runs.Series:
    """Describe one of a run's Zarr stores.

    Parameters
    ----------
    emulator
        Gives the variable's grid and attributes.
    name, frequency
        The variable, and whether the store holds its daily or its monthly means.
    calendar
        The emulator's calendar. Months are the same in all.
    """
    variable = emulator.variables[name]
    return runs.Series(
        variable=name,
        frequency=frequency,
        attrs={"long_name": variable.long_name, "units": variable.units},
        lat=variable.grid.lat.tolist(),
        lon=variable.grid.lon.tolist(),
        calendar=calendar if frequency == "daily" else "standard",
    )


def _pack(arrays: Arrays) -> bytes:
    data = safetensors.save({name: np.asarray(a, order="C") for name, a in arrays.items()})
    # The SHA-256 in front, 64 hex digits, lets `_unpack` detect a damaged restart.
    return digest(data).encode() + data


def _unpack(data: bytes | None) -> Arrays | None:
    if data is None:
        return None
    if digest(data[64:]).encode() != data[:64]:
        log.warning("A restart is damaged: the years before it will be run again.")
        return None
    return safetensors.load(data[64:])
