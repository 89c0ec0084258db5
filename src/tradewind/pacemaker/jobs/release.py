"""The job that assembles the `pacemaker` release."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import xarray as xr
from pydantic import ConfigDict, Field

from tradewind.climate.calendars import select_years
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box
from tradewind.diagnostics.teleconnection.amplitude import describe_ratio
from tradewind.diagnostics.teleconnection.variables import describe, of_one_record, prefixed
from tradewind.engine.descriptions import headline_numbers, missing_parts
from tradewind.engine.job import Inputs, JobRef, ReleaseJob
from tradewind.pacemaker.jobs import blocking_release, sections
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.diagnosis import Diagnose, pairs
from tradewind.pacemaker.jobs.winters import Events
from tradewind.pacemaker.study_settings import PacemakerStudySettings
from tradewind.phrases import count
from tradewind.store.artifacts import Outputs

_NORTH_PACIFIC = Box("North Pacific", 30, 65, 160, 230)
_MAIN = ("pacemaker", "pacemaker-other", "goga", "free", "control")
"""The first of these that was run is the main experiment."""


class PacemakerRelease(ReleaseJob):
    """Gathers the diagnostics into one dataset, with a headline and a list of what it lacks."""

    model_config = ConfigDict(serialize_by_alias=True)
    version = 3
    study = "pacemaker"
    settings: PacemakerStudySettings
    # The keys of stored releases hold this field as `subjects`. Another name would change them.
    cases: tuple[Case, ...] = Field(serialization_alias="subjects")
    """The observations, then the experiments, then the other models."""
    results: tuple[JobRef, ...]
    """The jobs whose results it gathers."""
    required: tuple[JobRef, ...] = Field(exclude=True)
    """The `results` that it cannot do without. They follow from the fields above."""

    def dependencies(self) -> list[JobRef]:
        return list(self.results)

    def without(self, stopped: Mapping[str, str]) -> Self:
        kept = tuple(job for job in self.results if job in self.required or job not in stopped)
        return self.model_copy(update={"results": kept})

    def run(self, inputs: Inputs) -> Outputs:
        (observed, *wanted), named = self.cases, self.settings.diagnostics.differences
        cases = [case for case in wanted if Diagnose.ref(case=case) in self.results]
        planned = pairs(self.cases, named)
        main = next(c for name in _MAIN for c in cases if c.name == name and c.ensemble)
        emulator = sections.emulator(inputs, main, self.settings)
        response = inputs.dataset(Diagnose.ref(case=observed), "response")
        each = sections.experiments(inputs, cases, response, self.settings, emulator)
        parts = [
            sections.main_run(inputs, main, observed, each.sel(experiment=main.name, drop=True)),
            prefixed(of_one_record(response), observed.name),
            each,
            sections.differences(inputs, cases, [p for p in planned if p.name in self.results]),
            sections.nudging_mask(inputs, cases),
        ]
        events = inputs.dataset(Events.ref(), "events")
        # The events may reach beyond the record, if `event_winters` does.
        events = events.sel(time=select_years(events.observed_nino34, observed.years).time)
        result = xr.merge([events, *parts], join="outer", compat="equals", combine_attrs="override")
        blocks, missing_blocks = blocking_release.section(inputs, self.cases)
        result = describe(result, sections.VARIABLES).assign(blocks).assign_coords(blocks.coords)
        missing = sections.missing(cases, wanted, self.settings) + [
            f"{pair.first.name} minus {pair.second.name} (one of them failed)"
            for pair in planned
            if pair.name not in self.results and (pair.first.name, pair.second.name) in named
        ]
        attrs: dict[str, Any] = {
            "title": "ENSO teleconnections in Pacific pacemaker experiments",
            "references": "Hua et al., Extratropical Atmospheric Circulation Response to ENSO in "
            "Deep Learning Pacific Pacemaker Experiments",
            "main_experiment": main.name,
            **missing_parts(missing + missing_blocks),
            "seed": self.settings.seed,
            "settings": self.settings.model_dump_json(),
        }
        headline = self._headline(result, main, emulator)
        return {"result": result.assign_attrs(attrs | emulator | headline)}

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
            "This is not a forecast."
        )
        numbers = headline_numbers(score, "amplitude_ratio").items()
        # A ratio or a limit that could not be estimated is left out.
        known = {name: n for name, n in numbers if isinstance(n, str) or np.isfinite(n)}
        return {"headline": " ".join(sentences), **known}
