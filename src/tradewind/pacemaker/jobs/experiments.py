"""The job that runs one batch of members of one experiment, and what its key depends on."""

from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr
from pydantic import Field
from safetensors.numpy import save

from tradewind import plugins
from tradewind.climate.calendars import Years
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources, Start
from tradewind.pacemaker.dlesym.spec import DLESyMSpec
from tradewind.pacemaker.emulator import EmulatorSettings, Frequency, Member, Setup, is_fitted
from tradewind.pacemaker.files import sha256
from tradewind.pacemaker.jobs.costs import Measurement
from tradewind.pacemaker.jobs.forcing import Forcing
from tradewind.pacemaker.jobs.preparation import Fit
from tradewind.pacemaker.jobs.segments import Recording
from tradewind.pacemaker.other_forcings import OtherForcing
from tradewind.pacemaker.recorder import Run
from tradewind.pacemaker.runner import simulate
from tradewind.pacemaker.settings import EXPERIMENTS, AnyEmulator, Drift, Experiment
from tradewind.settings import FILE_KEYS, Period, identity
from tradewind.store import artifacts
from tradewind.store.artifacts import Artifact, Outputs
from tradewind.store.manifests import digest
from tradewind.store.root import Root

CLIMATOLOGY_YEARS = 110
"""The most years in the free run's climatology, so that extending that run reruns no other."""
_DLESYM_VERSION = "2"
"""Raise it when DLESyM would give other results. Unlike the job's version, it marks DLESyM's runs
stale and leaves those of other emulators alone."""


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
    baseline: Period | None = Field(None, exclude=True)
    """The years of the other forcings' climatology, if not the emulator's choice. They enter the
    key through the data that are read."""
    measured: Measurement | None = Field(None, exclude=True)

    def reads(self) -> list[Read]:
        years, purpose = self._forcing_years, "`pacemaker.record` with its `adjustment`"
        if not self._transient:
            purpose = "`pacemaker.baseline`"
        sst = self.forcing.sst if self.forcing else None
        forcings = [*self.emulator.traits().forcings.values(), sst]
        own = self.emulator.datasets(self.numbers)
        others = [name for name in dict.fromkeys(forcings) if name and name not in own]
        return [Read(name, part_years=True) for name in own] + [
            Read(name, years, years, purpose) for name in others
        ]

    def dependencies(self) -> list[JobRef]:
        fit = [Fit.ref()] * is_fitted(self.emulator)
        return fit + (self.forcing.dependencies() if self.forcing else [])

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
        members, years = len(self.numbers), self.record[1] + 1 - self.record[0]
        sizes = dict.fromkeys(self.output, self.emulator.cost(members).map_bytes)
        sizes |= self.measured.map_bytes if self.measured else {}
        maps = {name: 12 + 365 * (each == "daily") for name, each in self.output.items()}
        return members * years * sum(count * sizes[name] for name, count in maps.items())

    def seconds(self) -> float:
        members, years = len(self.numbers), self.record[1] + 1 - self.first_year
        if self.measured and self.measured.representative:
            return members * years * self.measured.seconds
        return members * years * self.emulator.cost(members).seconds

    def calibrated(self, root: Root) -> Self:
        return self.model_copy(update={"measured": Measurement.load(root, self.emulator)})

    def remainder(self, inputs: Inputs) -> Self:
        if not (shorter := self._shorter_run(inputs)):
            return self
        first = self._last_year(shorter)  # an extension repeats that year
        return self.model_copy(update={"first_year": first, "record": (first, self.record[1])})

    def run(self, inputs: Inputs) -> Outputs:
        emulator, traits = self.emulator.build(self.setup(inputs)), self.emulator.traits()
        nudging, span = None, (self.first_year, self.record[1])
        if self.forcing:
            nudging = self.forcing.nudging(inputs, emulator, span, traits.atmosphere_only)
        run = Run(
            members=tuple(map(self.member, self.numbers)),
            start=self.first_year,
            record=self.record,
            nudging=nudging,
            output=self.output,
            max_drift=self.max_drift.model_dump(),
            climatology_years=0 if self.forcing else CLIMATOLOGY_YEARS,
            calendar=traits.calendar,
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

    def setup(self, inputs: Inputs) -> Setup:
        """Return what the emulator is built from.

        Parameters
        ----------
        inputs
            This job's inputs.
        """
        fitted = inputs.file(Fit.ref(), "emulator") if is_fitted(self.emulator) else b""
        years, repeating = self._forcing_years, not self._transient
        forcings = {
            name: OtherForcing(source, partial(inputs.field, source, None), years, repeating)
            for name, source in self.emulator.traits().forcings.items()
        }
        return Setup(tuple(self.output), inputs.device, inputs.steps, fitted, forcings)

    @property
    def _transient(self) -> bool:
        """Whether its forcings follow the years, and not a repeating seasonal cycle."""
        return self.experiment not in ("free", "control")

    @property
    def _forcing_years(self) -> Years:
        if self._transient:
            return self.first_year, self.record[1]
        return self.baseline or self.emulator.baseline()

    @property
    def _linear(self) -> bool:
        return self.emulator.kind == "linear"

    @property
    def numbers(self) -> range:
        """The numbers of the batch's members, counted from 1."""
        return range(self.members[0], self.members[1] + 1)

    def member(self, number: int) -> Member:
        """Return a member of this experiment with its seed.

        Parameters
        ----------
        number
            Counted from 1.
        """
        # A member's seed does not depend on its batch, so `members_per_job` changes no weather.
        entropy = [self.seed, EXPERIMENTS.index(self.experiment), number]
        return Member(number, int(np.random.default_rng(entropy).integers(2**63)))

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
        Each hash, under the name that a message uses for it when it has changed. A built-in
        emulator has at most its version there.
    """
    kind = type(emulator)
    found = {"Tradewind's use of DLESyM": _DLESYM_VERSION} if issubclass(kind, DLESyMSpec) else {}
    if not plugins.is_plugin(kind):
        return found
    settings = identity(emulator)
    # These names are part of a run's key, so rewording one would make stored runs stale.
    found[f"the code of {kind.__module__}"] = plugins.source_digest(kind)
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
