"""What several figures read off a `pacemaker` release."""

import xarray as xr

from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.plotting.builder import NEWER, MissingInputError

MODELS = "its output (`pacemaker.diagnostics.models`)"
_TITLES = {
    OBSERVED: "Observed",
    "free": "Free run",
    "control": "Control",
    "goga": "GOGA",
    "pacemaker": "Pacemaker",
    "pacemaker-other": "Pacemaker, other clim.",
}


def experiments(result: xr.Dataset, *kinds: str) -> list[str]:
    """The names of those of some kinds, in the order of the kinds."""
    if "experiment" not in result.dims:
        raise MissingInputError(NEWER)
    names = result.experiment.values
    return [str(name) for kind in kinds for name in names[result.experiment_kind.values == kind]]


def title_of(name: str) -> str:
    """Other models keep the names that the user gave them."""
    return _TITLES.get(name, name)


def is_emulated(result: xr.Dataset, name: str) -> bool:
    return result.experiment_label.sel(experiment=name).item() != name


def less(result: xr.Dataset, first: str, second: str = OBSERVED) -> xr.Dataset | None:
    """The release at one pair, if it has it."""
    pair = f"{first} less {second}"
    return result.sel(pair=pair) if pair in result.pair else None
