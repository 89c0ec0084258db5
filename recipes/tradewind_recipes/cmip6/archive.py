"""Runs among files that the user has, told by their names."""

from collections.abc import Iterable

from tradewind.cmip6 import Inventory, Request, Run
from tradewind.sources import File
from tradewind.urls import expand, file_name

_FLUXES = ("rsdt", "rsut", "rlut")
_MONTHLY_TABLES = ("amon", "omon", "mon")


def search(patterns: Iterable[str], request: Request) -> Inventory:
    """Monthly files `VARIABLE_TABLE_MODEL_EXPERIMENT_MEMBER_GRID[_DATES].nc`, and tables of annual
    global-mean fluxes `MODEL_EXPERIMENT_MEMBER[_ANYTHING].csv`.

    Of several grids or forms of one run, the native grid is taken.
    """
    found: dict[Run, dict[str, list[File]]] = {}
    for url in expand(patterns):
        for run, form in _runs(file_name(url)):
            if (
                run.model in request.models
                and run.experiment in request.experiments
                and run.variable in request.variables
            ):
                found.setdefault(run, {}).setdefault(form, []).append(File(url=url))
    inventory = Inventory()
    for run, forms in found.items():
        chosen = min(forms, key=lambda form: (form != "gn", form))
        inventory.runs[run] = tuple(forms[chosen])
    return inventory


def _runs(name: str) -> list[tuple[Run, str]]:
    stem, _, suffix = name.removesuffix(".gz").rpartition(".")
    parts = stem.split("_")
    if suffix.lower() == "csv" and len(parts) >= 3:
        return [(Run(parts[0], parts[1], parts[2], flux), "table") for flux in _FLUXES]
    if len(parts) >= 6 and parts[1].lower() in _MONTHLY_TABLES:
        return [(Run(parts[2], parts[3], parts[4], parts[0]), parts[5])]
    return []
