"""Deciding whether a dataset that an earlier reader stored must be read from its files again.

Reading again trains nothing unless the values change, because jobs are keyed by content. It may
cost a download, though, so a provider's files are fetched again only if their copy shows a fault.
"""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from tradewind import plugins
from tradewind.climate import missing, quantities
from tradewind.climate.file_variable import FileVariable
from tradewind.climate.record import Record
from tradewind.climate.regridding import GRIDS
from tradewind.errors import TradewindError
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest
from tradewind.store.root import Root
from tradewind_recipes.recipe import Recipe

READER_VERSION = 2
"""Increase this when the reader or the regridding would give other values for the same files."""


def is_pending(dataset: DatasetManifest, root: Root) -> bool:
    """Return whether an earlier reader stored a dataset, and no update has confirmed it since.

    Parameters
    ----------
    dataset
        A stored release.
    root
        The root that holds it.
    """
    return dataset.reader < READER_VERSION and root.read(_mark(dataset, root)) is None


def confirm(dataset: DatasetManifest, root: Root) -> None:
    """Record that today's reader agrees with a dataset. Its manifest cannot be changed.

    Parameters
    ----------
    dataset
        A stored release.
    root
        The root that holds it.
    """
    if is_pending(dataset, root):
        root.put(_mark(dataset, root), b"confirmed\n")


def _mark(dataset: DatasetManifest, root: Root) -> str:
    return datasets.channel(root, dataset.name).path(dataset.release, f"reader{READER_VERSION}")


def only_files_can_tell(recipe: Recipe, urls: Iterable[str]) -> bool:
    """Return whether to read the files again, even if their copy shows no fault.

    Local files cost no download. Remote ones are read if they are the user's own, because a copy
    need not show their faults: means that are dated a month late look like any others.

    Parameters
    ----------
    recipe
        The dataset's recipe.
    urls
        The addresses of its files.
    """
    is_own = type(recipe) is Recipe or plugins.is_plugin(type(recipe))
    return is_own or not any("://" in url for url in urls)


def shows_a_fault(dataset: DatasetManifest, root: Root) -> bool:
    """Return whether a stored copy bears the marks of something that an earlier reader let pass.

    Parameters
    ----------
    dataset
        A stored release.
    root
        The root that holds it.
    """
    # Whole years that were stamped at their end were stored from February to January.
    if dataset.frequency == "mon" and (dataset.first[5:7], dataset.last[5:7]) == ("02", "01"):
        return True
    try:
        copy = datasets.open_copy(root, dataset)
        variable = FileVariable(copy, dataset.name, dataset.variable, settled=True)
        header = variable.header
        return any(
            "corrections" in block.attrs
            or (header.grid in GRIDS.values() and _has_smeared_codes(block, header.quantity))
            for block in Record([header], lambda _: variable).blocks()
        )
    except TradewindError:
        return True


def _has_smeared_codes(block: xr.DataArray, quantity: quantities.Quantity) -> bool:
    """Regridding mixes a missing code, or zero over land, into the values around it."""
    if block.ndim != 3:
        return False
    low, high = missing.extremes(block.values.reshape(len(block), -1))
    if quantity == quantities.SST:  # the tropical Pacific has no water below 8 degC
        return bool(((low < 8) & (high > 25)).any() and block.lat.max() < 30)
    if quantity == quantities.TEMPERATURE:  # anomalies
        return bool(((low < -25) & (high < 22)).any())
    if quantity == quantities.HEIGHT:
        return bool(((low < 0.7 * high) & (high > 3000)).any())
    return quantity == quantities.FLUX and bool(np.any(low < -300))
