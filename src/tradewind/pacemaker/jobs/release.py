"""The `pacemaker` release. Its periods are pinned: new months touch nothing."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr

from tradewind.climate.calendars import select_years
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box
from tradewind.diagnostics.teleconnection.amplitude import describe_ratio
from tradewind.diagnostics.teleconnection.variables import describe
from tradewind.engine.descriptions import headline_numbers, missing_parts
from tradewind.engine.job import Inputs, Job, ReleaseJob
from tradewind.pacemaker.jobs import blocking, blocking_release, sections
from tradewind.pacemaker.jobs.cases import EVENTS_JOB, Case, subjects
from tradewind.pacemaker.jobs.diagnosis import Diagnose, pairs
from tradewind.pacemaker.jobs.ensembles import Ensemble
from tradewind.pacemaker.jobs.winters import Events, Reduce
from tradewind.pacemaker.study_settings import PacemakerStudySettings
from tradewind.phrases import count
from tradewind.store.artifacts import Outputs

_NORTH_PACIFIC = Box("North Pacific", 30, 65, 160, 230)
_MAIN = ("pacemaker", "pacemaker-other", "goga", "free", "control")
"""The first of these that was run is the main experiment."""


def jobs(
    settings: PacemakerStudySettings, ensembles: list[Ensemble], datasets: Collection[str]
) -> list[Job]:
    (first, last), wanted = settings.record, settings.diagnostics
    everything = subjects(settings, ensembles, datasets)
    baseline = settings.event_winters or (first, max(last - 1, first))
    found: list[Job] = [
        Events(sst=settings.sst, record=settings.record, baseline=baseline),
        *(Reduce(subject=subject) for subject in everything),
        *(
            Diagnose(subject=subject, observed=everything[0], statistics=wanted.statistics)
            for subject in everything
        ),
        *pairs(everything, wanted.differences),
        *blocking.jobs(everything, wanted.blocking),
    ]
    results = tuple(job.name for job in found)
    return [
        *found,
        PacemakerRelease(settings=settings, subjects=tuple(everything), results=results),
    ]


class PacemakerRelease(ReleaseJob):
    version: ClassVar[int] = 3
    study = "pacemaker"
    settings: PacemakerStudySettings
    subjects: tuple[Case, ...]
    results: tuple[str, ...]
    """The jobs whose results it gathers."""

    def after(self) -> list[str]:
        return list(self.results)

    def without(self, stopped: Mapping[str, str]) -> Self:
        """Other models and blocking are optional. The observations and experiments are not."""
        models = self.settings.diagnostics.models.keys()

        def is_optional(job: str) -> bool:
            _, step, *names = job.split("/")
            return step.startswith("blocking") or not models.isdisjoint(names)

        kept = tuple(job for job in self.results if not (job in stopped and is_optional(job)))
        return self.model_copy(update={"results": kept})

    def run(self, inputs: Inputs) -> Outputs:
        observed, *wanted = self.subjects
        made = [s for s in wanted if f"pacemaker/diagnose/{s.name}" in self.results]
        main = next(s for name in _MAIN for s in made if s.name == name and s.ensemble)
        emulator = sections.emulator(inputs, main, self.settings)
        each = sections.experiments(inputs, made, self.settings, emulator)
        parts = [
            sections.main_run(inputs, main, observed, each.sel(experiment=main.name, drop=True)),
            sections.observations(inputs),
            each,
            sections.differences(inputs, made, self.results),
            sections.nudging_mask(inputs, made),
        ]
        events = inputs.dataset(EVENTS_JOB, "events")
        events = events.sel(time=select_years(events.observed_nino34, observed.years).time)
        result = xr.merge([events, *parts], join="outer", compat="equals", combine_attrs="override")
        blocks, no_blocks = blocking_release.section(inputs, self.subjects)
        result = describe(result, sections.VARIABLES).assign(blocks).assign_coords(blocks.coords)
        lacks = sections.lacks(made, wanted, self.results, self.settings) + no_blocks
        attrs: dict[str, Any] = {
            "title": "ENSO teleconnections in Pacific pacemaker experiments",
            "references": "Hua et al., Extratropical Atmospheric Circulation Response to ENSO in "
            "Deep Learning Pacific Pacemaker Experiments",
            "main_experiment": main.name,
            **missing_parts(lacks),
            "seed": self.settings.seed,
            "settings": self.settings.model_dump_json(),
        }
        return {
            "result": result.assign_attrs(attrs | emulator | self._headline(result, main, emulator))
        }

    def _headline(self, result: xr.Dataset, main: Case, emulator: Mapping) -> dict[str, Any]:
        score, (first, last) = result.sel(experiment=main.name), main.years
        ratio = [float(score[f"amplitude_ratio{end}"]) for end in ("", "_lower", "_upper")]
        stand_in = f" (stand-in: {emulator['stand_in']})" if "stand_in" in emulator else ""
        members = count(len(main.members), "member")
        sentences = [
            f"Against {self.settings.height} north of {self.settings.diagnostics.north_of:g}N"
            f"{', in sample' * int(score.in_sample)}, the Z500 composite's amplitude ratio "
            f"{describe_ratio(*ratio)} and its pattern correlates {result.pattern_correlation:.2f}."
        ]
        pacific = result.composite.values[_NORTH_PACIFIC.contains(Grid.of(result.composite))]
        if np.isfinite(pacific).any():
            low = np.nanmin(pacific)
            sentences.append(f"Its North Pacific low over {first}-{last} is {low:.0f} m.")
        sentences.append(
            f"From {members} of the {main.name} run of the {emulator['emulator']}{stand_in}. "
            "This is no forecast."
        )
        numbers = headline_numbers(score, "amplitude_ratio").items()
        known = {name: n for name, n in numbers if isinstance(n, str) or np.isfinite(n)}
        return {"headline": " ".join(sentences), **known}
