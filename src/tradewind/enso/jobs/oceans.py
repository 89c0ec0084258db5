"""The Bjerknes index of each ocean that the configuration ingests. All of them are optional."""

import re
from collections.abc import Collection, Mapping

import xarray as xr
from pydantic import Field

from tradewind.cmip6 import member_order, physics_and_forcing
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, Read, Resources
from tradewind.enso import fidelity
from tradewind.enso.bjerknes import bjerknes_terms, coupling
from tradewind.enso.settings import EnsoSettings
from tradewind.enso.upper_ocean import upper_ocean
from tradewind.errors import about
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

_NAMES = {
    "temperature": ("thetao", "temp"),
    "stress": ("tauu", "tauuo", "taux"),
    "u": ("uo", "u"),
    "v": ("vo", "v"),
    "heating": ("hfds", "net_heating"),
    "w": ("wo", "wt"),
}
"""The variable names that can fill each role: CMIP6's, best first, and then SODA's."""
_FOR_COUPLING = ("temperature", "stress")
_FOR_INDEX = (*_FOR_COUPLING, "u", "v", "heating")


class Ocean(Job):
    """Compute one ocean's thermocline-wind coupling and, given all fields, its Bjerknes terms."""

    name_format = "enso/ocean/{label}"
    version = 2
    label: str
    """The reanalysis, a model, or `future_of(model)`."""
    fields: dict[str, str]
    """The dataset for each role of `upper_ocean`."""
    years: Period
    isotherm: float
    future: bool = Field(exclude=True)
    """Whether `years` is `enso.ocean.future`. Only messages use it, so it is not in the key."""

    def reads(self) -> list[Read]:
        purpose = "`enso.ocean.future`" if self.future else "`enso.ocean.years`"
        return [Read(name, self.years, self.years, purpose) for name in self.fields.values()]

    def resources(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return 5 * len(self.fields)

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.label):
            fields = ((role, inputs.field(name)) for role, name in self.fields.items())
            with_index = self.fields.keys() >= set(_FOR_INDEX)
            ocean = upper_ocean(fields, self.isotherm if with_index else None)
            result = coupling(ocean)
            if with_index:
                result = result.assign(
                    terms=bjerknes_terms(ocean), diagnosed=int("w" not in self.fields)
                )
        return {"ocean": result}


def ocean_jobs(settings: EnsoSettings, datasets: Collection[str]) -> tuple[list[Ocean], list[str]]:
    """Build a job for each ocean whose fields are ingested.

    Parameters
    ----------
    settings
        The `enso` section of the configuration.
    datasets
        The names of the ingested datasets.

    Returns
    -------
    The jobs, and a sentence for each other ocean that names its missing variables. The sentences
    are part of the release's key.
    """
    ocean, jobs, notes = settings.ocean, [], []

    def add(
        label: str, members: Mapping[str, Mapping[str, str]], future: bool = False
    ) -> str | None:
        """Add a job or a note, and return the member that the job uses."""
        roles, years = (_FOR_COUPLING, ocean.future) if future else (_FOR_INDEX, ocean.years)
        candidates = {member: _by_role(found) for member, found in members.items()} or {"": {}}
        # Take the first member that has the most of the required fields.
        member, fields = max(candidates.items(), key=lambda each: len(each[1].keys() & set(roles)))
        if absent := [role for role in roles if role not in fields]:
            naming = -1 if label == ocean.reanalysis else 0  # SODA's name, or CMIP6's
            missing = ", ".join(_NAMES[role][naming] for role in absent)
            notes.append(f"{label}: no {missing} for {years[0]}-{years[1]} is ingested.")
            return None
        used = {role: fields[role] for role in roles} if future else fields
        jobs.append(
            Ocean(label=label, fields=used, years=years, isotherm=ocean.isotherm, future=future)
        )
        return member

    prefix = f"{ocean.reanalysis}/"
    parts = {name.removeprefix(prefix): name for name in datasets if name.startswith(prefix)}
    add(ocean.reanalysis, {"": parts})
    for model in settings.models:
        # A future ocean is of use only beside a historical one with the same physics and forcing.
        if member := add(model, _members(datasets, model, "historical", ocean.years)):
            later = _members(datasets, model, settings.headline_scenario, ocean.future)
            label = physics_and_forcing(member)
            same = {m: found for m, found in later.items() if physics_and_forcing(m) == label}
            if later and not same:
                notes.append(f"{future_of(model)}: no member has the physics and forcing {label}.")
            else:
                add(future_of(model), same, future=True)
    return jobs, notes


def bjerknes_results(
    inputs: Inputs, settings: EnsoSettings, oceans: tuple[str, ...], skill: xr.DataArray
) -> xr.Dataset:
    """Assemble the release's Bjerknes and coupling variables from the `Ocean` jobs.

    Parameters
    ----------
    inputs
        The inputs of the release.
    settings
        The `enso` section of the configuration.
    oceans
        The labels of the jobs that succeeded.
    skill
        The correlation of each model's network with the observed amplitude (model).

    Returns
    -------
    Only the variables that these oceans allow. A model without an ocean has missing values.
    """
    found = {label: inputs.dataset(Ocean.ref(label=label), "ocean") for label in oceans}
    result = xr.Dataset()
    if reanalysis := found.get(settings.ocean.reanalysis):
        result["reanalysis_bjerknes_terms"] = reanalysis.terms
        result["reanalysis_bjerknes_index"] = reanalysis.terms.sum(skipna=False)
    if not (models := [model for model in settings.models if model in found]):
        return result
    now = along("model", models, found.__getitem__).reindex(model=list(settings.models))
    result = result.assign(
        bjerknes_terms=now.terms,
        bjerknes_index=now.terms.sum("term", skipna=False),
        upwelling_from_divergence=now.diagnosed,
        coupling=now.coupling,
    )
    if reanalysis:
        result = result.assign(fidelity.bjerknes_bias(now.terms, reanalysis.terms, skill))
    if continued := [model for model in models if future_of(model) in found]:
        change = along("model", continued, lambda model: found[future_of(model)]) - now
        result = result.assign(fidelity.coupling_and_warming(change.coupling, change.temperature))
        result = result.assign(
            coupling_change=change.coupling, mixed_layer_warming=change.temperature
        )
    return result


def future_of(model: str) -> str:
    """Return the label of the `Ocean` job for a model's scenario run.

    Parameters
    ----------
    model
        The name of the model, which is the label for its historical run.
    """
    return f"{model}-future"


def _by_role(variables: Mapping[str, str]) -> dict[str, str]:
    """Key datasets by their role instead of their variable's name."""
    return {
        role: variables[name]
        for role, names in _NAMES.items()
        # Reversed, so that the preferred name is written last.
        for name in reversed(names)
        if name in variables
    }


def _members(
    datasets: Collection[str], model: str, experiment: str, years: Period
) -> dict[str, dict[str, str]]:
    """Return, for each member in order, its dataset of each variable that covers `years`."""
    pattern = (
        rf"cmip6-output/{re.escape(model)}/{experiment}/(.+)/(\w+)-equatorial(?:-(\d+)-(\d+))?"
    )
    found: dict[str, dict[str, str]] = {}
    for match in filter(None, (re.fullmatch(pattern, name) for name in sorted(datasets))):
        member, variable, first, last = match.groups()
        if not first or int(first) <= years[0] <= years[1] <= int(last):
            found.setdefault(member, {})[variable] = match[0]
    return {member: found[member] for member in sorted(found, key=member_order)}
