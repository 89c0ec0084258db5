"""One job's share of a stored run: its Zarr stores, its restarts, and the run that it extends."""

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
"""The restart that an extension begins from. The last year is run again, because its target was
interpolated without the months after it."""


class Recording:
    """Opens where the job left off, else where a `shorter` run did, else at the start."""

    def __init__(
        self, inputs: Inputs, emulator: Emulator, run: Run, shorter: Artifact | None
    ) -> None:
        self._inputs, self._last = inputs, run.record[1]
        self._folder = f"runs/{inputs.checkpoint.job}/{inputs.checkpoint.key}"
        self._index = runs.Index(
            members=[member.number for member in run.members],
            provenance=redact_settings(dict(emulator.provenance)),
            series={s.name: s for s in (_series(emulator, *each) for each in run.series)},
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
        if own and (own["segment/first"] != self._first or not inputs.root.list(self._folder)):
            own = None
        self.restart = own or inherited
        if self.restart and self.restart["segment/emulator"].tobytes() != self._emulator:
            raise TradewindError(
                "the emulator's version or weights are not those that began this run. "
                "Go back to those, or begin another run with another `seed`."
            )
        for name, writer in self._writers.items():
            if not own:
                writer.create(self._attributes(name))
            if self.restart:
                writer.restore(part(self.restart, f"series/{name}"), same_segment=bool(own))

    def write(self, name: str, frequency: Frequency, times: np.ndarray, maps: np.ndarray) -> None:
        self._writers[f"{name}-{frequency}"].append(times, maps)

    def save(self, restart: Arrays, new_year: int | None) -> None:
        segment = {"first": np.array(self._first), "emulator": np.frombuffer(self._emulator, "u1")}
        series = {f"series/{name}": writer.save() for name, writer in self._writers.items()}
        data = _pack(restart | nest({"segment": segment} | series))
        if new_year == self._last:
            self._inputs.root.replace(f"{self._folder}/{_LAST_YEAR}", data)
        self._inputs.checkpoint.save(data)

    def finish(self) -> Outputs:
        hashes = {name: writer.finish() for name, writer in self._writers.items()}
        own = runs.Segment(folder=self._folder, years=(self._first, self._last), hashes=hashes)
        index = self._index.model_copy(update={"segments": [*self._index.segments, own]})
        return {
            "index": index.model_dump_json().encode(),
            "folders": Folders([segment.folder for segment in index.segments]),
        }

    @property
    def _emulator(self) -> bytes:
        return digest(self._index.provenance).encode()

    def _inherit(self, shorter: Artifact) -> Arrays | None:
        root = self._inputs.root
        index = runs.Index.model_validate_json(artifacts.load_bytes(root, shorter, "index"))
        *earlier, last = index.segments
        restart = _unpack(root.read(f"{last.folder}/{_LAST_YEAR}"))
        if restart:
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


def _series(emulator: Emulator, name: str, frequency: Frequency) -> runs.Series:
    variable = emulator.variables[name]
    return runs.Series(
        variable=name,
        frequency=frequency,
        attrs={"long_name": variable.long_name, "units": variable.units},
        lat=variable.grid.lat.tolist(),
        lon=variable.grid.lon.tolist(),
    )


def _pack(arrays: Arrays) -> bytes:
    data = safetensors.save({name: np.asarray(a, order="C") for name, a in arrays.items()})
    return digest(data).encode() + data


def _unpack(data: bytes | None) -> Arrays | None:
    if data is None:
        return None
    if digest(data[64:]).encode() != data[:64]:
        log.warning("A restart is damaged: the years before it will be run again.")
        return None
    return safetensors.load(data[64:])
