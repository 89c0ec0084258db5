"""The response and the scores of the fields other than Z500 and SST."""

from collections.abc import Collection, Iterator, Sequence

import xarray as xr

from tradewind.climate.calendars import season_means
from tradewind.climate.grids import Grid
from tradewind.climate.regridding import regrid
from tradewind.diagnostics.teleconnection import variables
from tradewind.diagnostics.teleconnection.fields import in_units_of
from tradewind.diagnostics.teleconnection.responses import pooled_responses, responses
from tradewind.diagnostics.teleconnection.scores import pool, scores
from tradewind.diagnostics.teleconnection.settings import OBSERVED, Statistics
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.engine.job import Inputs, JobRef, Read, Resources
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.jobs.cases import Case, CaseJob, source_parts
from tradewind.pacemaker.jobs.winters import Reduce, phases_job
from tradewind.pacemaker.study_settings import OtherField, PacemakerStudySettings
from tradewind.store.artifacts import Outputs


class ScoreField(CaseJob):
    """Computes one case's response in one field and, if the field has a reference, its scores.

    Its output `response` is on the grid of `height`, with the field's name before each variable's.
    """

    name_format = "pacemaker/field/{field}/{case.name}"
    field: str
    datasets: tuple[str, ...]
    """If the case has no ensemble: the dataset of each member."""
    observed: Case
    about: OtherField
    statistics: Statistics

    def reads(self) -> list[Read]:
        own = [Read(name, self.case.years, purpose="the years scored") for name in self.datasets]
        if not self.about.reference or self.case.name == OBSERVED:
            return own
        return [*own, Read(self.about.reference, self.observed.years, purpose="`pacemaker.record`")]

    def dependencies(self) -> list[JobRef]:
        events = [phases_job(self.case), phases_job(self.observed)]
        return list(
            dict.fromkeys([Reduce.ref(case=self.observed), *events, *self.case.dependencies()])
        )

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return 1 + len(self.case.members) * (0.3 if self.case.ensemble else 2)

    def run(self, inputs: Inputs) -> Outputs:
        grid = Grid.of(inputs.dataset(Reduce.ref(case=self.observed), "z500").z500)
        prefix, like = f"{self.field}_", None
        if name := self.about.reference:
            events = inputs.dataset(phases_job(self.observed), "events")
            with about(name):
                maps = self._seasons(inputs.field(name), grid)
                like = Winters.of(maps, events, detrend=self.statistics.detrend)
        with about(f"{self.field} of {self.case.name}"):
            # Without a reference, the first member gives the grid and the years to sum over.
            like = like or next(self._members(inputs, grid, None))
            subject = Subject.of(like.maps.rename(self.field), self.statistics)
            if self.case.name == OBSERVED:
                result = variables.of_one_record(responses(like, prefix))
            else:
                pooled = pool(self._members(inputs, grid, like), like, subject.box)
                result = pooled_responses(pooled, prefix)
                if name:
                    scored = scores(pooled, subject.box, self.statistics)
                    result = result.assign({prefix + str(n): scored[n] for n in scored})
        described = variables.of_response(subject, prefix) | variables.of_scores(subject, prefix)
        return {"response": variables.describe(variables.single_precision(result), described)}

    def _members(self, inputs: Inputs, grid: Grid, like: Winters | None) -> Iterator[Winters]:
        case, events = self.case, inputs.dataset(phases_job(self.case), "events")
        if case.forced and like:
            events = like.events.isel(member=0)
        # Members may hold different years, of which those that all have are used.
        firsts, lasts = zip(
            case.years, *filter(None, (inputs.periods[n][1] for n in self.datasets)), strict=True
        )
        for at, member in enumerate(case.members):
            if case.ensemble:
                monthly = case.ensemble.monthly(inputs, int(member), self.field)
            else:
                monthly = inputs.field(self.datasets[at], years=(max(firsts), min(lasts)))
            maps = self._seasons(monthly, grid)
            maps = in_units_of(maps, like.maps[0]) if like and self.about.reference else maps
            own = events if case.forced else events.isel(member=at, drop=True)
            yield Winters.of(maps, own, case.forced, self.statistics.detrend)

    def _seasons(self, monthly: xr.DataArray, grid: Grid) -> xr.DataArray:
        if "level" in monthly.dims:
            if self.about.level not in monthly.level.values.tolist():
                raise TradewindError(
                    f"has the levels {', '.join(f'{p:g}' for p in monthly.level.values)} hPa. "
                    f"Pick one with `pacemaker.diagnostics.fields.{self.field}.level`."
                )
            monthly = monthly.sel(level=self.about.level, drop=True)
        season = self.statistics.months
        means = season_means(monthly, season.first_month, season.length, "winter")
        return regrid(means, grid).assign_attrs(frequency="mon")


def field_jobs(
    settings: PacemakerStudySettings,
    statistics: Statistics,
    cases: Sequence[Case],
    datasets: Collection[str],
) -> list[ScoreField]:
    """Return a job for each further field of each case that has it.

    Parameters
    ----------
    settings
        The `pacemaker` section.
    statistics
        Its statistical settings, with the index that follows from the mask.
    cases
        The first is the observations.
    datasets
        The names of all the datasets that `sources` yields.

    Raises
    ------
    TradewindError
        If a model's members of a field do not match its members of Z500.
    """
    jobs, wanted = [], settings.diagnostics
    for field in settings.other_fields:
        options = wanted.fields.get(field, OtherField())
        own = statistics
        if options.region:
            own = statistics.model_copy(update={"region": options.region, "north_of": None})
        for case in cases:
            sources: Sequence[str] = [options.reference] if options.reference else []
            if case.name in wanted.models:
                sources = wanted.models[case.name].fields.get(field, ())
            names = (
                ()
                if case.ensemble
                else tuple(d for s in sources for d in source_parts(datasets, s, field) or [s])
            )
            if names and len(names) != len(case.members):
                raise TradewindError(
                    f"pacemaker.diagnostics.models.{case.name}: has {len(case.members)} member(s) "
                    f"of Z500 and {len(names)} of {field}. Give one source for each, in order."
                )
            if names or (case.ensemble and field in settings.kept):
                job = ScoreField(
                    case=case,
                    field=field,
                    datasets=names,
                    observed=cases[0],
                    about=options,
                    statistics=own,
                )
                jobs.append(job)
    return jobs
