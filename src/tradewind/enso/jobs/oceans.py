"""The Bjerknes index of whichever oceans the configuration ingests. None of them is required."""

import re
from collections.abc import Collection, Mapping

from tradewind.cmip6 import member_order
from tradewind.engine.job import Inputs, Job, Read, Resources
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
"""What CMIP6 and SODA call each field."""
_FOR_COUPLING = ("temperature", "stress")
_FOR_INDEX = (*_FOR_COUPLING, "u", "v", "heating")


class Ocean(Job):
    label: str
    fields: dict[str, str]
    """The dataset for each role."""
    years: Period
    isotherm: float

    @property
    def name(self) -> str:
        return f"enso/ocean/{self.label}"

    def reads(self) -> list[Read]:
        purpose = (
            "`enso.ocean.future`" if self.label.endswith(future_of("")) else "`enso.ocean.years`"
        )
        return [Read(name, self.years, self.years, purpose) for name in self.fields.values()]

    def needs(self) -> Resources:
        return Resources(memory_gb=8)

    def seconds(self) -> float:
        return 5 * len(self.fields)

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.label):
            fields = ((role, inputs.field(name)) for role, name in self.fields.items())
            ocean = upper_ocean(fields, self.isotherm)
            result = coupling(ocean)
            if self.fields.keys() >= set(_FOR_INDEX):
                result = result.assign(
                    terms=bjerknes_terms(ocean), diagnosed=int("w" not in self.fields)
                )
        return {"ocean": result}


def ocean_jobs(settings: EnsoSettings, datasets: Collection[str]) -> tuple[list[Ocean], list[str]]:
    """A job for each ocean that has its fields among `datasets`, and a note on each other."""
    ocean, jobs, notes = settings.ocean, [], []

    def add(
        label: str, offers: list[dict[str, str]], roles: tuple[str, ...], years: Period
    ) -> None:
        chosen = [_by_role(offer) for offer in offers] or [{}]
        fields = max(chosen, key=lambda found: len(found.keys() & set(roles)))
        if absent := [role for role in roles if role not in fields]:
            lacking = ", ".join(
                _NAMES[role][-1 if label == ocean.reanalysis else 0] for role in absent
            )
            notes.append(f"{label}: no {lacking} for {years[0]}-{years[1]} is ingested.")
        else:
            used = fields if roles == _FOR_INDEX else {role: fields[role] for role in roles}
            jobs.append(Ocean(label=label, fields=used, years=years, isotherm=ocean.isotherm))

    prefix = f"{ocean.reanalysis}/"
    parts = {name.removeprefix(prefix): name for name in datasets if name.startswith(prefix)}
    add(ocean.reanalysis, [parts], _FOR_INDEX, ocean.years)
    for model in settings.models:
        add(model, _members(datasets, model, "historical", ocean.years), _FOR_INDEX, ocean.years)
        if jobs and jobs[-1].label == model:
            future = _members(datasets, model, settings.headline_scenario, ocean.future)
            add(future_of(model), future, _FOR_COUPLING, ocean.future)
    return jobs, notes


def future_of(model: str) -> str:
    return f"{model}-future"


def _by_role(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        role: variables[name]
        for role, names in _NAMES.items()
        for name in reversed(names)
        if name in variables
    }


def _members(
    datasets: Collection[str], model: str, experiment: str, years: Period
) -> list[dict[str, str]]:
    """For each member in order, its dataset of each variable that reaches over `years`."""
    pattern = (
        rf"cmip6-output/{re.escape(model)}/{experiment}/(.+)/(\w+)-equatorial(?:-(\d+)-(\d+))?"
    )
    found: dict[str, dict[str, str]] = {}
    for match in filter(None, (re.fullmatch(pattern, name) for name in sorted(datasets))):
        member, variable, first, last = match.groups()
        if not first or int(first) <= years[0] <= years[1] <= int(last):
            found.setdefault(member, {})[variable] = match[0]
    return [found[member] for member in sorted(found, key=member_order)]
