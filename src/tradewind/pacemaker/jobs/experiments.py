"""The job that runs one batch of members of one experiment."""

from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from pydantic import Field
from safetensors.numpy import save

from tradewind.engine.job import Inputs, Job, Read, Resources, Start
from tradewind.pacemaker.emulator import Frequency, Member, Setup
from tradewind.pacemaker.jobs.ensembles import job_name
from tradewind.pacemaker.jobs.forcing import Forcing
from tradewind.pacemaker.jobs.preparation import FIT
from tradewind.pacemaker.jobs.segments import Recording
from tradewind.pacemaker.recorder import Run
from tradewind.pacemaker.runner import simulate
from tradewind.pacemaker.settings import EXPERIMENTS, AnyEmulator, Drift, Experiment
from tradewind.settings import Period
from tradewind.store import artifacts, datasets
from tradewind.store.artifacts import Artifact, Outputs

CLIMATOLOGY_YEARS = 110
"""The free run's climatology takes no more, so that extending it touches no other run."""


class Simulate(Job):
    version: ClassVar[int] = 2
    experiment: Experiment
    members: Period
    seed: int
    first_year: int
    record: Period
    emulator: AnyEmulator
    forcing: Forcing | None
    output: dict[str, Frequency]
    max_drift: Drift = Field(Drift(), exclude=True)
    """It cannot change a result, so a stopped run resumes under a wider limit."""
    plugin: dict[str, str] = Field({}, exclude=True)
    """Hashes of a plug-in emulator's code and files."""

    @property
    def name(self) -> str:
        return job_name(self.experiment, self.members)

    def reads(self) -> list[Read]:
        reads = [Read(name, part_years=True) for name in self.emulator.datasets(self._numbers)]
        if self.forcing and (sst := self.forcing.sst) and sst not in (r.dataset for r in reads):
            years = self.first_year, self.record[1]
            reads.append(Read(sst, years, years, "`pacemaker.record` with its `adjustment`"))
        return reads

    def after(self) -> list[str]:
        return [FIT] * self._linear + (self.forcing.after() if self.forcing else [])

    def external(self) -> dict[str, str]:
        return self.plugin

    def start(self) -> Start:
        return "by hand" if self._linear else "on request"

    def needs(self) -> Resources | None:
        if self._linear and "daily" not in self.output.values():
            return None
        cost = self.emulator.cost(len(self._numbers))
        return Resources(cost.gpu, cost.memory_gb, hours=2 + 3 * self.seconds() / 3600)

    def stored_bytes(self) -> int:
        maps = sum(12 + 365 * (each == "daily") for each in self.output.values())
        members, years = len(self._numbers), self.record[1] + 1 - self.record[0]
        return members * years * maps * self.emulator.cost(members).map_bytes

    def seconds(self) -> float:
        members, years = len(self._numbers), self.record[1] + 1 - self.first_year
        return members * years * self.emulator.cost(members).seconds

    def remainder(self, inputs: Inputs) -> Self:
        if not (shorter := self._shorter(inputs)):
            return self
        first = self._end(shorter)
        return self.model_copy(update={"first_year": first, "record": (first, self.record[1])})

    def run(self, inputs: Inputs) -> Outputs:
        emulator = self.emulator.build(
            Setup(
                variables=tuple(self.output),
                device=inputs.device,
                load=lambda name: datasets.load(inputs.root, inputs.periods[name][0]),
                fitted=inputs.file(FIT, "emulator") if self._linear else b"",
            )
        )
        span = self.first_year, self.record[1]
        run = Run(
            members=tuple(Member(number, self._seed(number)) for number in self._numbers),
            start=self.first_year,
            record=self.record,
            nudging=self.forcing.nudging(inputs, emulator.cells, span) if self.forcing else None,
            output=self.output,
            max_drift=self.max_drift.model_dump(),
            climatology_years=0 if self.forcing else CLIMATOLOGY_YEARS,
        )
        recording = Recording(inputs, emulator, run, self._shorter(inputs))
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
    def _numbers(self) -> range:
        return range(self.members[0], self.members[1] + 1)

    def _seed(self, member: int) -> int:
        entropy = [self.seed, EXPERIMENTS.index(self.experiment), member]
        return int(np.random.default_rng(entropy).integers(2**63))

    def _shorter(self, inputs: Inputs) -> Artifact | None:
        """The longest finished run that is this one but for an earlier end."""
        upstream = {name: artifact.content() for name, artifact in inputs.upstream.items()}
        for last, artifact in sorted(
            ((self._end(a), a) for a in artifacts.every(inputs.root, self.name)),
            key=lambda pair: -pair[0],
        ):
            job = self.model_copy(update={"record": (self.record[0], last)})
            if last < self.record[1] and artifact.settings == job.model_dump(mode="json"):
                read = [(inputs.periods[r.dataset][0], r.within) for r in job.reads()]
                content = {dataset.name: dataset.content(years) for dataset, years in read}
                changed = artifacts.changed(content | upstream | self.plugin, artifact.inputs)
                if artifact.job_version == self.version and not changed:
                    return artifact
        return None

    @staticmethod
    def _end(artifact: Artifact) -> int:
        record: Any = artifact.settings["record"]
        return int(record[1])
