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
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.variables import (
    Subject,
    describe,
    of_one_record,
    prefixed,
)
from tradewind.engine.descriptions import headline_numbers, missing_parts
from tradewind.engine.job import Inputs, JobRef, ReleaseJob
from tradewind.pacemaker.jobs import blocking_release, sections
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.cross_validation import CrossValidate
from tradewind.pacemaker.jobs.diagnosis import Diagnose, pairs
from tradewind.pacemaker.jobs.fields import ScoreField
from tradewind.pacemaker.jobs.winters import Events
from tradewind.pacemaker.study_settings import PacemakerStudySettings
from tradewind.phrases import count, some
from tradewind.store.artifacts import Outputs

_NORTH_PACIFIC = Box("North Pacific", 30, 65, 160, 230)
_MAIN = ("pacemaker", "pacemaker-other", "goga", "free", "control")
"""The first of these that was run is the main experiment. Without any, it is the first model."""


class PacemakerRelease(ReleaseJob):
    """Gathers the diagnostics into one dataset, with a headline and a list of what it lacks."""

    model_config = ConfigDict(serialize_by_alias=True)
    version = 4
    study = "pacemaker"
    settings: PacemakerStudySettings
    statistics: Statistics
    """The statistical settings, with the index that follows from the mask."""
    outside_mask: bool
    """Whether a pacemaker was run that does not nudge the index."""
    fields: tuple[tuple[str, str], ...]
    """The field and the case of each `ScoreField` job."""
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
        planned = pairs(self.cases, named, detrend := self.statistics.detrend)
        main = next((c for name in _MAIN for c in cases if c.name == name and c.ensemble), cases[0])
        subject = Subject.of(
            xr.DataArray(name="z500", attrs={"units": "m", "level": 500}), self.statistics
        )
        emulator = sections.emulator(inputs, main, self.settings)
        response = inputs.dataset(Diagnose.ref(case=observed), "response")
        each = sections.experiments(inputs, cases, response, self.settings, emulator)
        parts = [
            sections.main_run(
                inputs, main, observed, each.sel(experiment=main.name, drop=True), detrend
            ),
            prefixed(of_one_record(response), observed.name),
            each,
            sections.differences(inputs, cases, [p for p in planned if p.name in self.results]),
            sections.nudging_mask(inputs, cases),
        ]
        if CrossValidate.ref() in self.results:
            parts.append(inputs.dataset(CrossValidate.ref(), "score").drop_attrs())
        events = inputs.dataset(Events.ref(), "events")
        # The events may reach beyond the record, if `event_winters` does.
        events = events.sel(time=select_years(events.observed_nino34, observed.years).time)
        result = xr.merge([events, *parts], join="outer", compat="equals", combine_attrs="override")
        blocks, missing_blocks = blocking_release.section(inputs, self.cases)
        for values in blocks.variables.values():
            if text := values.attrs.get("long_name"):
                values.attrs["long_name"] = subject.reworded(text)
        result = (
            describe(result, sections.descriptions(subject))
            .assign(blocks)
            .assign_coords(blocks.coords)
        )
        fields = [(field, c) for field, name in self.fields for c in self.cases if c.name == name]
        done = [(f, c) for f, c in fields if ScoreField.ref(field=f, case=c) in self.results]
        others = sections.other_fields(inputs, done, cases)
        result = result.assign({name: values.variable for name, values in others.items()})
        missing_blocks += [
            f"{f} of {c.name} (its job failed)" for f, c in fields if (f, c) not in done
        ]
        missing = sections.missing(cases, wanted, self.settings) + [
            f"{pair.first.name} minus {pair.second.name} (one of them failed)"
            for pair in planned
            if pair.name not in self.results and (pair.first.name, pair.second.name) in named
        ]
        attrs: dict[str, Any] = {
            "title": self._title(main, subject),
            **subject.attrs,
            "references": "Hua et al., Extratropical Atmospheric Circulation Response to ENSO in "
            "Deep Learning Pacific Pacemaker Experiments",
            "main_experiment": main.name,
            **missing_parts(missing + missing_blocks),
            "seed": self.settings.seed,
            "settings": self.settings.model_dump_json(),
        }
        headline = self._headline(result, main, emulator, subject)
        return {"result": result.assign_attrs(attrs | emulator | headline)}

    def _headline(
        self, result: xr.Dataset, main: Case, emulator: Mapping, subject: Subject
    ) -> dict[str, Any]:
        score = result.sel(experiment=main.name)
        ratio = [float(score[f"amplitude_ratio{end}"]) for end in ("", "_lower", "_upper")]
        members = count(len(main.members), "member")
        usual = (subject.season, subject.sst_index) == ("DJF", "Nino3.4")
        composite = "Z500 composite's amplitude ratio"
        if not usual:
            composite = (
                f"amplitude ratio of the {subject.season} Z500 composite on {subject.sst_index}"
            )
        region = subject.region if subject.region.startswith("north") else f"in {subject.region}"
        opening = "Against" if main.ensemble else f"For {main.name}, against"
        sentences = [
            f"{opening} {self.settings.height} {region}{', in sample' * int(score.in_sample)}, the "
            f"{composite} {describe_ratio(*ratio)} and its pattern correlates "
            f"{result.pattern_correlation:.2f}."
        ]
        if score.in_sample and np.isfinite(
            fair := result.get("cross_validated_correlation", np.nan)
        ):
            sentences.append(f"Cross-validated by blocks of years, it correlates {fair:.2f}.")
        if self.outside_mask:
            sentences.append(
                f"The mask does not nudge {subject.sst_index}, so expect little response."
            )
        pacific = result.composite.values[_NORTH_PACIFIC.contains(Grid.of(result.composite))]
        if usual and np.isfinite(pacific).any():
            held = score.experiment_phase.dropna("run_winter", how="all").run_winter.values
            first, last = main.years if main.ensemble else (held[0], held[-1] + 1)
            sentences.append(
                f"Its North Pacific low over {first}-{last} is {np.nanmin(pacific):.0f} m."
            )
        if main.ensemble:
            stand_in = f" (stand-in: {emulator['stand_in']})" if "stand_in" in emulator else ""
            sentences.append(
                f"From {members} of the {main.name} run of the {emulator['emulator']}{stand_in}. "
                "This is not a forecast."
            )
        else:
            others = [str(name) for name in result.experiment.values if name != main.name]
            also = f" Also scored: {some(others, 5)}." * bool(others)
            sentences.append(f"From {members} of {main.name}.{also}")
        numbers = headline_numbers(score, "amplitude_ratio").items()
        # A ratio or a limit that could not be estimated is left out.
        known = {name: n for name, n in numbers if isinstance(n, str) or np.isfinite(n)}
        return {"headline": " ".join(sentences), **known}

    def _title(self, main: Case, subject: Subject) -> str:
        if not main.ensemble:
            return f"{subject.mode} teleconnections of {main.name}"
        basin = "Pacific " * (subject.mode == "ENSO")
        return f"{subject.mode} teleconnections in {basin}pacemaker experiments"
