"""The sections of the release that combine the results of several jobs."""

from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, JobRef
from tradewind.feedback import fluxes, spread
from tradewind.feedback.anomalies import OBSERVED
from tradewind.feedback.jobs.estimates import Attribute, ProductSpread, Without
from tradewind.feedback.jobs.samples import AMIP
from tradewind.feedback.jobs.simulations import Simulated
from tradewind.feedback.jobs.training import Candidate
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.monitor import combine
from tradewind.feedback.regions import period_differences
from tradewind.feedback.settings import FeedbackSettings, Simulation
from tradewind.feedback.training_range import pattern_distance
from tradewind.feedback.weakening import weakening


@dataclass
class Sections:
    """Builds each section of a release. A section without its inputs is an empty dataset.

    Parameters
    ----------
    inputs
        The release job's inputs.
    settings
        The study's settings.
    lacks
        Descriptions of the absent parts. The methods append to it.
    """

    inputs: Inputs
    settings: FeedbackSettings
    lacks: list[str] = field(default_factory=list)

    @property
    def _simulations(self) -> dict[str, Simulation]:
        """The entries of `simulations` whose runs were found."""
        every = self.settings.simulations.items()
        return {n: each for n, each in every if Simulated.ref(simulation=n) in self.inputs.upstream}

    def products(self, job: type[Job], output: str = "feedback") -> xr.Dataset:
        """Load one output of every product's job, stacked along `product`.

        Parameters
        ----------
        job
            A job class that has one job for each product.
        output
            The name of the output.
        """

        def load(product: str) -> xr.Dataset:
            return self.inputs.dataset(job.ref(product=product), output)

        return along("product", self.settings.products, load)

    def estimates(self) -> xr.Dataset:
        """Load every product's feedback, and judge its patterns by the training range."""
        known = self.inputs.dataset(Trust.ref(), "range")

        def distance(product: str) -> xr.DataArray:
            maps = self.inputs.dataset(Attribute.ref(product=product), "maps")
            return pattern_distance(maps, known, self.settings.window)

        result = self.products(Attribute)
        distances = along("product", self.settings.products, distance)
        return result.assign(pattern_distance=distances.where(result.warmest.notnull()))

    def optional(self, job: JobRef, description: str) -> xr.Dataset:
        """Load the `feedback` output of a job that may be unconfigured or stopped.

        Parameters
        ----------
        job
            The optional job.
        description
            What to add to `lacks` if the job is not among the inputs.
        """
        if job in self.inputs.upstream:
            return self.inputs.dataset(job, "feedback")
        self.lacks.append(description)
        return xr.Dataset()

    def without(self) -> xr.Dataset:
        """Return the feedback without each index or set of years, by product and combined."""
        result = self.products(Without)
        if "pdo" not in result.removed:
            self.lacks.append("the feedback without the PDO (`pdo`)")
        each = result.feedback_without_by_product

        def mean(removed: str) -> xr.DataArray:
            return combine(each.sel(removed=removed, drop=True).dropna("year", how="all"))

        return result.assign(feedback_without=along("removed", each.removed.values.tolist(), mean))

    def periods(self, core: xr.Dataset) -> xr.Dataset:
        """Return the changes in `attribution` and `pattern` between the windows of `periods`.

        Parameters
        ----------
        core
            The result of `result.assemble`. Its latest window is added to the periods.
        """
        wanted = sorted({*self.settings.periods, int(core.year[-1])})
        found = [year for year in wanted if year in core.year]
        self.lacks += [f"maps of the window ending {year}" for year in wanted if year not in found]
        names = ("attribution", "pattern") if len(found) > 1 else ()
        return xr.Dataset({f"{n}_change": period_differences(core[n], found) for n in names})

    def weakening(self, core: xr.Dataset) -> xr.Dataset:
        """Test for a weakening, on the products that have both of the test's windows.

        Parameters
        ----------
        core
            The result of `result.assemble`.
        """
        s = self.settings
        late, has = s.weakened_by or int(core.year[-1]), core.feedback_by_product.notnull()
        both = (has & has.reindex(year=[late], fill_value=False).any("year")).any("product")
        shared = core.year.values[both.values]
        candidates = [y for y in shared if y < late and s.weakened_since in (None, y)]
        if not candidates:
            early = f"that ending {s.weakened_since}" if s.weakened_since else "an earlier one"
            cause = f"no product has both the window ending {late} and, before it, {early}"
            self.lacks.append(f"the test of weakening ({cause})")
            return xr.Dataset()
        annual = self.products(Attribute, "annual")
        annual = annual.where(annual.observed >= OBSERVED)
        bend = core.uncertainty.sel(source="extrapolation")
        extrapolation = abs(bend.sel(year=candidates) - bend.sel(year=late).item()).values
        return weakening(annual, candidates, late, s.block, s.seed, extrapolation, s.window)

    def sweep(self) -> xr.Dataset:
        """Return the validation scores of each `architecture` of the sweep."""

        def load(name: str) -> xr.Dataset:
            return self.inputs.dataset(Candidate.ref(architecture=name), "scores")

        names = self.settings.sweep
        return along("architecture", names, load) if names else xr.Dataset()

    def simulations(self) -> xr.Dataset:
        """Return each simulation's feedback, and its comparison with its control if it has one."""
        results = {name: self._simulation(name) for name in self._simulations}
        if not results:
            self.lacks.append("components and perturbed ensembles (`simulations`)")
            return xr.Dataset()
        for name, simulation in self._simulations.items():
            if simulation.control in results:
                own, control = (results[n].simulated_feedback for n in (name, simulation.control))
                comparison = fluxes.compare(own, control, self.settings.seed)
                results[name] = results[name].merge(comparison, join="left")
        each = [result.expand_dims(simulation=[name]) for name, result in results.items()]
        stacked = xr.merge(each, join="outer", compat="no_conflicts")
        order = [name for name in fluxes.COMPONENTS if name in stacked.component]
        return stacked.sel(component=order).rename(year="model_year", member="run")

    def spread(self, trust: xr.Dataset) -> xr.Dataset:
        """Return the spread within each `group` of records, and partition that between models.

        Parameters
        ----------
        trust
            The `trust` output of the `Trust` job, for its `amip_feedback`.
        """
        # The order matters: the first group with a spread represents temperature in the partition.
        jobs = {"products": ProductSpread.ref(), AMIP: Trust.ref()}
        jobs |= {f"simulation {n}": Simulated.ref(simulation=n) for n in self._simulations}
        groups = [name for name, job in jobs.items() if job in self.inputs.upstream]
        table = along("group", groups, lambda name: self.inputs.dataset(jobs[name], "spread"))
        table = table.dropna("group", subset=["spread"])
        result = table.rename(spread="temperature_spread") if table.group.size else xr.Dataset()
        if AMIP not in result.get("group", ()):
            self.lacks.append("the partition of the spread (two models that fine-tune)")
            return result
        between = spread.mean_deviation(trust.amip_feedback, "amip_model")
        within = self._one_model()
        if np.isnan(within):
            self.lacks.append("the split of models from internal variability (`simulations`)")
        land = table.land_share.sel(group=AMIP).item()
        shares = spread.partition(between, within, table.spread[0].item(), land)
        return result.assign(spread_share=shares, model_spread=between, ensemble_spread=within)

    def _one_model(self) -> float:
        """Return the spread between the first model's unperturbed runs under constant forcing."""
        models = {
            name: simulation.model
            for name, simulation in self._simulations.items()
            if simulation.forcing == "constant" and not simulation.control
        }
        if not models:
            return np.nan
        names = [name for name, model in models.items() if model == next(iter(models.values()))]
        runs = [self._simulation(name).simulated_feedback.sel(component="net") for name in names]
        return spread.mean_deviation(xr.concat(runs, "member", join="outer"), "member")

    def _simulation(self, name: str) -> xr.Dataset:
        return self.inputs.dataset(Simulated.ref(simulation=name), "feedback")
