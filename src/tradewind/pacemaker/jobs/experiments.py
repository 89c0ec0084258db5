"""The job that runs one batch of members of one experiment, and what its key depends on."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import xarray as xr
from pydantic import Field
from safetensors.numpy import save

from tradewind import plugins
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources, Start
from tradewind.pacemaker.emulator import EmulatorSettings, Frequency, Member, Setup
from tradewind.pacemaker.files import sha256
from tradewind.pacemaker.jobs.forcing import Forcing
from tradewind.pacemaker.jobs.preparation import Fit
from tradewind.pacemaker.jobs.segments import Recording
from tradewind.pacemaker.recorder import Run
from tradewind.pacemaker.runner import simulate
from tradewind.pacemaker.settings import EXPERIMENTS, AnyEmulator, Drift, Experiment
from tradewind.settings import FILE_KEYS, Period, identity
from tradewind.store import artifacts
from tradewind.store.artifacts import Artifact, Outputs
from tradewind.store.manifests import digest

CLIMATOLOGY_YEARS = 110
"""The most years in the free run's climatology, so that extending that run reruns no other."""


class Simulate(Job):
    """Runs a batch of members, resuming from a checkpoint or extending a shorter run if it can.

    The maps go to Zarr stores under `runs/`, which its output `index` locates. A forced run also
    outputs its `mask`, and the free run its SST `climatology`.
    """

    name_format = "pacemaker/run/{experiment}/{members[0]}-{members[1]}"
    version = 2
    experiment: Experiment
    members: Period
    """The first and last member of the batch."""
    seed: int
    first_year: int
    """The year that the spin-up or the adjustment starts in."""
    record: Period
    """The years that are stored."""
    emulator: AnyEmulator
    forcing: Forcing | None
    output: dict[str, Frequency]
    max_drift: Drift = Field(Drift(), exclude=True)
    """Left out of the key: it cannot change a result, and a run must resume under a wider limit."""
    plugin: dict[str, str] = Field({}, exclude=True)
    """Hashes of a plug-in emulator's code and files."""

    def reads(self) -> list[Read]:
        reads = [Read(name, part_years=True) for name in self.emulator.datasets(self.numbers)]
        if self.forcing and (sst := self.forcing.sst) and sst not in (r.dataset for r in reads):
            years = self.first_year, self.record[1]
            reads.append(Read(sst, years, years, "`pacemaker.record` with its `adjustment`"))
        return reads

    def dependencies(self) -> list[JobRef]:
        return [Fit.ref()] * self._linear + (self.forcing.dependencies() if self.forcing else [])

    def external_inputs(self) -> dict[str, str]:
        return self.plugin

    def start(self) -> Start:
        return "by hand" if self._linear else "on request"

    def resources(self) -> Resources | None:
        if self._linear and "daily" not in self.output.values():
            return None
        cost = self.emulator.cost(len(self.numbers))
        # The estimate is rough, so the time-out allows three times as long.
        return Resources(cost.gpu, cost.memory_gb, hours=2 + 3 * self.seconds() / 3600)

    def stored_bytes(self) -> int:
        maps = sum(12 + 365 * (each == "daily") for each in self.output.values())
        members, years = len(self.numbers), self.record[1] + 1 - self.record[0]
        return members * years * maps * self.emulator.cost(members).map_bytes

    def seconds(self) -> float:
        members, years = len(self.numbers), self.record[1] + 1 - self.first_year
        return members * years * self.emulator.cost(members).seconds

    def remainder(self, inputs: Inputs) -> Self:
        if not (shorter := self._shorter_run(inputs)):
            return self
        first = self._last_year(shorter)  # an extension repeats that year
        return self.model_copy(update={"first_year": first, "record": (first, self.record[1])})

    def run(self, inputs: Inputs) -> Outputs:
        fitted = inputs.file(Fit.ref(), "emulator") if self._linear else b""
        setup = Setup(tuple(self.output), inputs.device, load=inputs.steps, fitted=fitted)
        emulator = self.emulator.build(setup)
        span = self.first_year, self.record[1]
        run = Run(
            members=tuple(Member(number, self._seed(number)) for number in self.numbers),
            start=self.first_year,
            record=self.record,
            nudging=self.forcing.nudging(inputs, emulator.cells, span) if self.forcing else None,
            output=self.output,
            max_drift=self.max_drift.model_dump(),
            climatology_years=0 if self.forcing else CLIMATOLOGY_YEARS,
        )
        recording = Recording(inputs, emulator, run, self._shorter_run(inputs))
        recorder = simulate(
            emulator, run, recording.write, recording.save, recording.restart, inputs.progress
        )
        if run.nudging:
            sst = emulator.variables["sst"]
            mask = sst.to_grid(run.nudging.mask[None, None].astype(np.float32))[0, 0]
            weights = xr.Dataset({"mask": (sst.grid.dims, mask)}, sst.grid.coords)
            return {**recording.finish(), "mask": weights}
        climatology = save({"sst": np.ascontiguousarray(recorder.climatology())})
        return {**recording.finish(), "climatology": climatology}

    @property
    def _linear(self) -> bool:
        return self.emulator.kind == "linear"

    @property
    def numbers(self) -> range:
        """The numbers of the batch's members, counted from 1."""
        return range(self.members[0], self.members[1] + 1)

    def _seed(self, member: int) -> int:
        # A member's seed does not depend on its batch, so `members_per_job` changes no weather.
        entropy = [self.seed, EXPERIMENTS.index(self.experiment), member]
        return int(np.random.default_rng(entropy).integers(2**63))

    def _shorter_run(self, inputs: Inputs) -> Artifact | None:
        """Find the longest finished run that differs from this one only by ending earlier."""
        upstream = {name: artifact.content() for name, artifact in inputs.upstream.items()}
        finished = artifacts.every(inputs.root, self.name)
        for artifact in sorted(finished, key=self._last_year, reverse=True):
            last = self._last_year(artifact)
            job = self.model_copy(update={"record": (self.record[0], last)})
            if last < self.record[1] and artifact.settings == job.model_dump(mode="json"):
                # Its inputs must be unchanged too: a run under a revised forcing starts afresh.
                read = [(inputs.periods[r.dataset][0], r.within) for r in job.reads()]
                content = {dataset.name: dataset.content(years) for dataset, years in read}
                changed = artifacts.changed(content | upstream | self.plugin, artifact.inputs)
                if artifact.job_version == self.version and not changed:
                    return artifact
        return None

    @staticmethod
    def _last_year(artifact: Artifact) -> int:
        record: Any = artifact.settings["record"]
        return int(record[1])


def plugin_inputs(emulator: EmulatorSettings) -> dict[str, str]:
    """Hash a plug-in emulator's code, its files and the queries of its URLs.

    Parameters
    ----------
    emulator
        The `emulator` section.

    Returns
    -------
    dict
        Each hash, under the name that a message uses for it when it has changed. It is empty for a
        built-in emulator.
    """
    kind = type(emulator)
    if not plugins.is_plugin(kind):
        return {}
    settings = identity(emulator)
    # These names are part of a run's key, so rewording one would make stored runs stale.
    found = {f"the code of {kind.__module__}": plugins.source_digest(kind)}
    if kind.pinned is EmulatorSettings.pinned:  # otherwise the plug-in hashes its own files
        for name in FILE_KEYS:
            if locations := getattr(emulator, name, None) if name in settings else None:
                address, content = digest(settings.pop(name)), _content_hash(locations)
                found[f"`emulator.{name}`"] = artifacts.external_file(address, content)
    return found | {"`emulator`": digest(settings)}


def _content_hash(locations: object) -> str | None:
    """Hash the content of some files, or return None if they cannot be read from here.

    A signature may have expired, or only the plug-in may know how to log in.
    """
    with suppress(Exception):  # each file system has errors of its own
        each = locations if isinstance(locations, list | tuple) else [locations]
        return digest([sha256(str(location)) for location in each])
    return None
