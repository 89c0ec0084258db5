"""The list of studies. To add one, give it a folder with a `study.py`, and a line here.

Only names are listed, so that `tradewind --help` and `tradewind.open` import no science.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

STUDIES = [
    "enso",
    "pacemaker",
    "feedback",
]
"""Each is a package of `tradewind`, a section of the configuration and a folder of `results/`."""

_DIAGNOSTICS = ["diagnostics.teleconnection", "diagnostics.blocking", "diagnostics.scorecard"]


def modules_named(name: str) -> list[ModuleType]:
    """Import one optional module of each diagnostic and then of each study.

    Parameters
    ----------
    name
        "cli" for the modules that list `COMMANDS`, or "plots" for those that list `PLOTS`.
    """
    paths = (f"tradewind.{package}.{name}" for package in (*_DIAGNOSTICS, *STUDIES))
    return [import_module(path) for path in paths if find_spec(path)]
