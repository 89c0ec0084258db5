"""The series that a release's headline is taken from, as CSV."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.store import zarrs
from tradewind.store.metadata import warnings
from tradewind.store.release_manifest import Release

_VARIABLES = {"enso": "projection", "pacemaker": "amplitude_ratio", "feedback": "feedback"}
"""The headline's variable in a result that has no attribute `headline_variable`."""


def to_csv(study: str, release: Release, store: Mapping[str, bytes]) -> bytes:
    """Return a table of the headline's variable and its interval, with a row for each value.

    Every row names its release and carries any warning, so that a part of the table does too. The
    headline, with its caveats, is on the row that it quotes. If it quotes no value of that
    variable, it is the only row.

    Parameters
    ----------
    study
        The study's name.
    release
        The release's manifest.
    store
        The objects of its Zarr store, by their path within it.
    """
    result, own = zarrs.decode(store), release.history[-1]
    name = result.attrs.get("headline_variable", _VARIABLES.get(study, ""))
    if name in result.data_vars and (result[name].values == own.value).any():
        table = _series(result, name)
        quoted, units = table[name] == own.value, result[name].attrs.get("units")
    else:
        table = pd.DataFrame([own.model_dump(include={"value", "lower", "upper"})])
        quoted, units = True, own.units
    table = table.assign(
        units=units,
        release=f"{study}-{release.release}",
        warning="; ".join(warnings(result)),
        headline=np.where(quoted, release.headline, ""),
    )
    return table.to_csv(index=False, lineterminator="\n").encode()


def _series(result: xr.Dataset, name: str) -> pd.DataFrame:
    columns = [n for n in (name, f"{name}_lower", f"{name}_upper") if n in result]
    dims = result[name].dims
    series = result[columns] if dims else result[columns].expand_dims("row")
    table = series.to_dataframe(dims or None).reset_index()
    return table[[*dims, *sorted(map(str, series.coords.keys() - set(dims))), *columns]]
