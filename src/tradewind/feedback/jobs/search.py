"""The search for the CMIP6 runs that the feedback study reads."""

from dataclasses import dataclass, field
from typing import Any

from tradewind import limits
from tradewind.cmip6 import HISTORICAL, Inventory, Request, Run, physics_and_forcing
from tradewind.engine.job import JobRef
from tradewind.engine.spec import Available
from tradewind.errors import TradewindError
from tradewind.feedback.fluxes import ALL_SKY, CLEAR_SKY
from tradewind.feedback.jobs.samples import (
    AMIP,
    SCENARIO,
    AmipSamples,
    Grid,
    ModelSamples,
    Runs,
    ScenarioSamples,
    forcing_of,
)
from tradewind.feedback.jobs.simulations import Simulated
from tradewind.feedback.settings import AMIP_MODELS, FeedbackSettings, Simulation
from tradewind.settings import Period

_FORCING = "piClim-histall"
"""The experiment whose mean fluxes are the forcing of the historical and ssp245 runs."""
_LAST_HISTORICAL_YEAR = 2014


@dataclass(frozen=True)
class RunFinder:
    """Searches for CMIP6 runs, adds their ingestion to the graph, and builds the jobs on them.

    Parameters
    ----------
    settings
        The `feedback` section of the configuration.
    available
        Searches the archives, and adds to the graph.
    lacks
        What could not be found, and which the study goes without. The methods append to it.
    mismatches
        The runs whose forcing is that of another version of their model, likewise.
    """

    settings: FeedbackSettings
    available: Available
    lacks: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)

    def coupled(self) -> tuple[list[ModelSamples], list[ScenarioSamples]]:
        """Return a job for each model's historical runs, and for its ssp245 runs if it has any."""
        s, variables = self.settings, self._variables("tos")
        end = s.scenario_end if s.years[1] == _LAST_HISTORICAL_YEAR else None
        future = {SCENARIO: (_LAST_HISTORICAL_YEAR + 1, end)} if end else {}
        # In one request, so that a scenario is on the grid of its historical run.
        found = self._search(s.models, {HISTORICAL: s.years} | future, variables, s.members)
        forcings = self._search_forcing(s.models, _FORCING, s.years)
        longer = Inventory()
        if going_on := tuple(m for m in s.models if found.members(m, SCENARIO, *variables)):
            years = (s.reference[0], future[SCENARIO][1])
            longer = self._search_forcing(going_on, _FORCING, years)
        historical, scenario = [], []
        usable = [
            model
            for model in s.models
            if len(found.members(model, HISTORICAL, *variables)) > 1
            and forcings.members(model, _FORCING, *ALL_SKY)
        ]
        # Few models published the forcing run. With too few left, the first gap is reported below.
        usable = usable if len(usable) > s.leave_models_out else list(s.models)
        if absent := ", ".join(model for model in s.models if model not in usable):
            self.lacks.append(f"training on {absent} (two {HISTORICAL} members and {_FORCING})")
        for model in usable:
            members = _require(found, model, HISTORICAL, variables, fewest=2)[: s.members]
            continued = found.members(model, SCENARIO, *variables)
            continued = [
                m for m in members if m in continued and longer.members(model, _FORCING, *ALL_SKY)
            ]
            # The first member trains, so it should be one that has the scenario.
            members = list(dict.fromkeys(continued[:1] + members))
            runs = self._add(found, model, HISTORICAL, members, variables)
            forcing = self._forcing(forcings, model, _FORCING, HISTORICAL, members)
            historical.append(
                ModelSamples(model=model, runs=runs, forcing=forcing, **self._period(s.years))
            )
            if continued:
                job = ScenarioSamples(
                    model=model,
                    historical=runs,
                    runs=self._add(found, model, SCENARIO, continued, variables),
                    forcing=self._forcing(longer, model, _FORCING, SCENARIO, continued),
                    **self._period(future[SCENARIO]),
                )
                scenario.append(job)
        if not end:
            self.lacks.append("training years after 2014 (`scenario_end`, with `years` up to 2014)")
        elif short := [m for m in usable if m not in {job.model for job in scenario}]:
            self.lacks.append(
                f"training years after 2014 from {', '.join(short)} "
                f"({SCENARIO} and {_FORCING} runs up to {end})"
            )
        return historical, scenario

    def amip(self) -> list[AmipSamples]:
        """Return a job for each fine-tuning model's amip-piForcing run."""
        s, tuning, variables = self.settings, self.settings.fine_tuning, self._variables("ts")
        if not tuning:
            self.lacks.append("fine-tuning (`fine_tuning`)")
            return []
        first, last = tuning.years
        if s.reference[0] < first or s.reference[1] > last or last - first + 1 < s.window:
            self.lacks.append(f"fine-tuning (`reference` and a `window` within {first}-{last})")
            return []

        def search(models: tuple[str, ...]) -> tuple[Inventory, list[str]]:
            found = self._search(models, {AMIP: tuning.years}, variables, 1)
            return found, [m for m in models if found.members(m, AMIP, *variables)]

        found, models = search(tuning.models or s.models)
        if tuning.models:
            models = models or list(tuning.models)  # with none at all, the first is reported below
            if absent := [m for m in tuning.models if m not in models]:
                self.lacks.append(f"fine-tuning on {', '.join(absent)} (an {AMIP} run)")
        if not models and (others := tuple(m for m in AMIP_MODELS if m not in s.models)):
            found, models = search(others)
            found.left_out.clear()  # `plan` need not explain the absence of what nobody named
        if not models:
            self.lacks.append(f"fine-tuning (an {AMIP} run of {first}-{last})")
        return [
            AmipSamples(
                model=m,
                runs=self._add(found, m, AMIP, _require(found, m, AMIP, variables)[:1], variables),
                forcing={},
                block=tuning.block,
                seed=s.seed,
                **self._period(tuning.years),
            )
            for m in models
        ]

    def simulation(self, name: str, wanted: Simulation, networks: JobRef) -> Simulated | None:
        """Return the job for one entry of `simulations`, or None if it is optional and not found.

        Parameters
        ----------
        name, wanted
            The entry's key and its settings.
        networks
            The job that stores the final networks.
        """
        model, experiment = wanted.model, wanted.experiment
        fluxes = ALL_SKY + CLEAR_SKY * wanted.components
        try:
            found, variables = self._search_simulation(wanted, fluxes)
        except TradewindError:
            # The failure of an archive is not an absence, but that of the entry's own files is.
            if not (wanted.optional and wanted.files):
                raise
            found, variables = Inventory(), ("tas",)
        if wanted.optional and not found.members(model, experiment, *variables):
            self.lacks.append(f"the simulation {name} (readable files of {model} {experiment})")
            return None
        members = _require(found, model, experiment, variables)[: wanted.members]
        forcings = None
        if wanted.forcing != "constant":
            forcings = self._search_forcing((model,), wanted.forcing, wanted.years, fluxes)

        def forcing(grid: Grid) -> Runs:
            if forcings is None:
                return {}
            return self._forcing(forcings, model, wanted.forcing, experiment, members, fluxes, grid)

        # Flux maps are read only for local feedbacks.
        maps = members if wanted.maps else []
        return Simulated(
            simulation=name,
            networks=networks,
            window=self.settings.window,
            runs=self._add(found, model, experiment, members, variables),
            forcing=forcing("mean"),
            flux_maps=self._add(found, model, experiment, maps, fluxes, "global"),
            forcing_maps=forcing("global") if maps else {},
            **self._period(wanted.years),
        )

    def _search_simulation(
        self, wanted: Simulation, fluxes: tuple[str, ...]
    ) -> tuple[Inventory, tuple[str, ...]]:
        """Return a simulation's runs and their variables. An atmosphere has `ts` for `tos`."""
        asked = (wanted.model,), {wanted.experiment: wanted.years}
        for variables in dict.fromkeys(self._variables(sst, fluxes) for sst in ("tos", "ts")):
            found = self._search(*asked, variables, wanted.members, wanted.files)
            if found.members(wanted.model, wanted.experiment, *variables):
                break
        return found, variables

    def _variables(self, sst: str, fluxes: tuple[str, ...] = ALL_SKY) -> tuple[str, ...]:
        """Return what a run must have. The first variable is the one that the networks read."""
        return (sst, "tas", *fluxes) if self.settings.sst else ("tas", *fluxes)

    def _period(self, years: Period) -> dict[str, Any]:
        method = self.settings.method
        return {"years": years, "reference": method.reference, "latitude": method.latitude}

    def _search(
        self,
        models: tuple[str, ...],
        experiments: dict[str, Period],
        variables: tuple[str, ...],
        most: int,
        files: tuple[str, ...] = (),
    ) -> Inventory:
        means = ("tas",) if self.settings.sst and "tas" in variables else ()
        request = Request(models, dict(experiments), variables, most, means=means, files=files)
        return self.available.find_runs(request)

    def _search_forcing(
        self,
        models: tuple[str, ...],
        experiment: str,
        years: Period,
        fluxes: tuple[str, ...] = ALL_SKY,
    ) -> Inventory:
        """Find every member, since the first ones may be of the wrong version of the model."""
        return self._search(models, {experiment: years}, fluxes, limits.MEMBERS.most)

    def _forcing(
        self,
        found: Inventory,
        model: str,
        experiment: str,
        forced: str,
        members: list[str],
        fluxes: tuple[str, ...] = ALL_SKY,
        grid: Grid = "mean",
    ) -> Runs:
        """Add the runs of `experiment` that give the forcing of some members of `forced`."""
        candidates, chosen = _require(found, model, experiment, fluxes), []
        for member in members:
            chosen += (own := forcing_of(member, candidates)[: self.settings.members])
            ours, theirs = (physics_and_forcing(m) or m for m in (member, own[0]))
            note = f"{model} {forced} {ours} takes its forcing from {experiment} {theirs}"
            differs = physics_and_forcing(member) != physics_and_forcing(own[0])
            if differs and note not in self.mismatches:
                self.mismatches.append(note)
        return self._add(found, model, experiment, list(dict.fromkeys(chosen)), fluxes, grid)

    def _add(
        self,
        found: Inventory,
        model: str,
        experiment: str,
        members: list[str],
        variables: tuple[str, ...],
        grid: Grid = "mean",
    ) -> Runs:
        """Add runs to the graph. The networks' input is stored as maps, the rest on `grid`."""
        maps = ("tos", "ts") if self.settings.sst else ("tas",)

        def dataset(run: Run) -> str:
            stored = "global" if run.variable in maps else grid
            return self.available.add_ingest(found.ingest(run, stored))

        return {m: {v: dataset(Run(model, experiment, m, v)) for v in variables} for m in members}


def _require(
    found: Inventory, model: str, experiment: str, variables: tuple[str, ...], fewest: int = 1
) -> list[str]:
    members = found.members(model, experiment, *variables)
    if len(members) < fewest:
        raise TradewindError(
            f"{model} has {len(members)} {experiment} member(s) with "
            f"{', '.join(variables)}, and needs {fewest}. "
            "Add its files under `cmip6`, or remove the model from `feedback`."
        )
    return members
