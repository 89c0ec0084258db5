"""The job that cross-validates the linear model's pattern correlation by blocks of years."""

from dataclasses import replace
from functools import cache

import numpy as np
import xarray as xr

from tradewind.climate.calendars import season_means
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources
from tradewind.errors import TradewindError
from tradewind.pacemaker.jobs.cases import Case
from tradewind.pacemaker.jobs.forcing import Forcing
from tradewind.pacemaker.jobs.preparation import Fit
from tradewind.pacemaker.jobs.winters import Events, Reduce, load_winters
from tradewind.pacemaker.linear import cross_validation
from tradewind.pacemaker.linear.model import LinearEmulator
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.study_settings import PacemakerStudySettings
from tradewind.progress import log
from tradewind.store.artifacts import Outputs

_FORCED = ("pacemaker", "pacemaker-other", "goga")
"""The first of these that was run is the release's main experiment."""


class CrossValidate(Job):
    """Scores the main experiment as if its model had not seen the winters that score it.

    Its output `score` holds `cross_validated_correlation`.
    """

    name_format = "pacemaker/cross-validation"
    case: Case
    observed: Case
    statistics: Statistics
    fit: Fit
    forcing: Forcing
    first_year: int
    """The year that the experiment's adjustment starts in."""

    @classmethod
    def of(
        cls, settings: PacemakerStudySettings, statistics: Statistics, cases: list[Case]
    ) -> list["CrossValidate"]:
        """Return this job, or none unless the linear model is scored on the observed events.

        Parameters
        ----------
        settings
            The `pacemaker` section.
        statistics
            The season, the region and the treatment of trends.
        cases
            The observations, then the experiments, then the other models.
        """
        main = next((c for name in _FORCED for c in cases if c.name == name), None)
        linear = isinstance(settings.emulator, LinearSettings)
        if not (linear and main and main.ensemble and main.forced):
            return []
        job = cls(
            case=main,
            observed=cases[0],
            statistics=statistics,
            fit=Fit(sst=settings.sst, height=settings.height, emulator=settings.emulator),
            forcing=Forcing.of(settings, main.ensemble.name),
            first_year=settings.years(main.ensemble.name)[0],
        )
        return [job]

    def reads(self) -> list[Read]:
        fitted = self.fit.years
        years = min(fitted[0], self.first_year), max(fitted[1], self.case.years[1])
        return [Read(self.fit.sst, years), Read(self.fit.height, fitted)]

    def dependencies(self) -> list[JobRef]:
        winters = (Reduce.ref(case=case) for case in (self.case, self.observed))
        return [Fit.ref(), Events.ref(), *winters, *self.forcing.dependencies()]

    def resources(self) -> Resources | None:
        return self.fit.resources()

    def run(self, inputs: Inputs) -> Outputs:
        try:
            score = self._correlation(inputs)
        except TradewindError as error:  # a fit to fewer years may be unstable
            log.warning("The linear model could not be cross-validated: %s", error)
            score = np.nan
        return {"score": xr.Dataset({"cross_validated_correlation": score})}

    def _correlation(self, inputs: Inputs) -> float:
        season, detrend = self.statistics.months, self.statistics.detrend
        run, observed = (
            load_winters(inputs, c, "z500", detrend) for c in (self.case, self.observed)
        )
        run, observed = run.alongside(observed), observed.alongside(run)
        winters, (begins, last) = observed.maps.winter.values, self.case.years
        model = LinearEmulator.from_bytes(inputs.file(Fit.ref(), "emulator"))
        nudging = self.forcing.nudging(inputs, model, (self.first_year, last))
        years = int(winters[0]) - (begins - self.first_year), min(int(winters[-1]) + 1, last)

        def response(fitted: LinearEmulator) -> xr.DataArray:
            height = cross_validation.forced_height(fitted, nudging, years)
            maps = season_means(height, season.first_month, season.length, "winter")
            return replace(
                observed, maps=maps.sel(winter=winters).expand_dims("member")
            ).composite()

        # The run keeps its own weather, as a learned emulator's does. Only its response changes.
        weather, unseen = run.composite() - response(model), {}
        training = self.fit.training(inputs)
        training = replace(training, sst=cache(training.sst), height=cache(training.height))
        for block in cross_validation.blocks(self.fit.years):
            if block[0] <= winters[-1] and winters[0] <= block[1]:
                others = cross_validation.without(training, block, season)
                refitted = LinearEmulator.from_bytes(self.fit.emulator.fit_parameters(others))
                unseen[block] = weather + response(refitted)
        region = self.statistics.scored_region()
        return cross_validation.correlation(observed, run.composite(), unseen, region)
