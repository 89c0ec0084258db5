"""Selecting and naming the experiments of a `pacemaker` release, for its figures."""

import xarray as xr

from tradewind.diagnostics.teleconnection.settings import OBSERVED

_TITLES = {
    OBSERVED: "Observed",
    "free": "Free run",
    "control": "Control",
    "goga": "GOGA",
    "pacemaker": "Pacemaker",
    "pacemaker-other": "Pacemaker, other clim.",
}


def experiments(result: xr.Dataset, *kinds: str) -> list[str]:
    """Return the names of the experiments and other models of some kinds.

    Parameters
    ----------
    result
        A `pacemaker` release.
    *kinds
        Values of `experiment_kind`, in the order that the names should have.
    """
    names = result.experiment.values
    return [str(name) for kind in kinds for name in names[result.experiment_kind.values == kind]]


def title_of(name: str) -> str:
    """Return an experiment's title in a figure.

    Parameters
    ----------
    name
        The experiment. Another model keeps the name that the user gave it.
    """
    return _TITLES.get(name, name)


def is_emulated(result: xr.Dataset, name: str) -> bool:
    """Return whether the emulator ran an experiment, as opposed to another model.

    Parameters
    ----------
    result
        A `pacemaker` release.
    name
        A label of `experiment`.
    """
    # Only the labels of the emulator's experiments add a model to the name.
    return result.experiment_label.sel(experiment=name).item() != name


def select_pair(result: xr.Dataset, first: str, second: str) -> xr.Dataset | None:
    """Select one difference from a release, or return None if it was not computed.

    Parameters
    ----------
    result
        A `pacemaker` release.
    first, second
        The difference is the first minus the second.
    """
    pair = f"{first} less {second}"
    return result.sel(pair=pair) if pair in result.pair else None
