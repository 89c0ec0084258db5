"""`tradewind enso project` as a Python function."""

import json

import numpy as np
import xarray as xr

from tradewind.climate import axes, windows
from tradewind.climate.calendars import Years, annual_means, monthly
from tradewind.climate.descriptions import described
from tradewind.climate.files import open_dataset, reading
from tradewind.climate.grids import check_map_size
from tradewind.climate.monthly_reader import read_months
from tradewind.climate.quantities import SST_NAMES
from tradewind.climate.reader import Data, read
from tradewind.enso import boxes, samples
from tradewind.enso.emulation import estimate
from tradewind.enso.jobs.networks import Train
from tradewind.enso.mean_state import on_basin, reference_mean
from tradewind.enso.uncertainty import predict
from tradewind.enso.variables import DESCRIPTIONS
from tradewind.errors import TradewindError, about
from tradewind.redaction import redact
from tradewind.store import artifacts, releases
from tradewind.store.metadata import SYNTHETIC, global_attributes
from tradewind.store.root import Root
from tradewind.urls import Location, expand

_MAX_WARMING = 18.0
"""A map whose mean exceeds this many K holds absolute temperatures rather than a warming."""
_DESCRIPTIONS = DESCRIPTIONS | {
    "amplitude": ("the input's own ENSO amplitude on the Pacific grid", "K"),
    "projection_by_network": ("each anchored network's ENSO amplitude", "K"),
}


def enso_project(sst: Data, root: Location, variable: str | None = None) -> xr.Dataset:
    """Project ENSO amplitude for a model run or a warming pattern with the newest release.

    Parameters
    ----------
    sst
        An xarray object, or the paths, URLs or patterns of files. Monthly or daily SST that covers
        the release's reference period gives one value per window. A single map of the warming in K
        since that period gives one value.
    root
        The root that holds the `enso` release.
    variable
        The variable to read. By default it is found by the usual names of SST.

    Returns
    -------
    `projection`, its interval, `spread_by_source` and `projection_by_network` in K, with `weight`
    and `outside_training_range`. A run adds the dimension `year` and its own `amplitude`. The
    attribute `summary` states the result and its caveats.

    Raises
    ------
    TradewindError
        If there is no release, or the input lacks the reference period or too much of the basin.

    Notes
    -----
    The interval takes the warming pattern as given, so that source of uncertainty is zero.
    """
    store = Root(root)
    channel = releases.channel(store, "enso")
    release = channel.require()
    with channel.open(release.zarr) as opened:
        networks = opened.drop_dims(["year", "lat", "lon"], errors="ignore").load()
    settings = json.loads(networks.attrs["settings"])
    pairs, synthetic = _pairs(sst, variable, tuple(settings["reference"]))

    def apply(model: str) -> xr.DataArray:
        # Imported late, so that a mistake in the input is reported before torch loads.
        from tradewind.enso.network.ensemble import Ensemble

        weights = artifacts.load_bytes(store, release.artifact(Train.ref(label=model)), "weights")
        return estimate(Ensemble.from_bytes(weights), pairs.mean_state)

    emulated = xr.concat([apply(model) for model in networks.network.values], networks.network)
    result = predict(networks, emulated, settings["level"]).assign(pairs.drop_dims(["lat", "lon"]))
    result = result.assign(
        projection_by_network=emulated + networks.network_offset,
        weight=networks.weight,
        outside_training_range=boxes.outside_training(boxes.features(pairs.mean_state), networks),
    )
    result = described(result, _DESCRIPTIONS)
    result = windows.describe(result) if "year" in result.dims else result
    synthetic = synthetic or release.synthetic
    label = f"[{SYNTHETIC}] " if synthetic else ""
    summary = label + _summary(result, settings["level"], networks.attrs["caveats"])
    result.attrs = global_attributes("ENSO amplitude from a released ensemble", synthetic)
    return result.assign_attrs(
        summary=summary, release=networks.attrs["id"], settings=networks.attrs["settings"]
    )


def _summary(result: xr.Dataset, level: float, caveats: str) -> str:
    last = result.isel(year=-1, missing_dims="ignore")
    when = " in the last window" if "year" in result.dims else ""
    outside = " The input lies outside the training range." if last.outside_training_range else ""
    return (
        f"ENSO amplitude{when}: {last.projection:.2f} K ({level:.0%} interval "
        f"{last.projection_lower:.2f} to {last.projection_upper:.2f} K, given the warming "
        f"pattern). {caveats}{outside}"
    )


def _pairs(sst: Data, variable: str | None, reference: Years) -> tuple[xr.Dataset, bool]:
    """Return the input's mean states, with a run's own amplitude, and whether it is synthetic."""
    label, pattern = _single_map(sst, variable)
    if pattern is not None:
        with about(label):
            field = read(pattern, grid="pacific").isel(time=0, drop=True)
            if field.attrs.get("units") != "degC" or field.mean() > _MAX_WARMING:
                raise TradewindError(
                    f"a single map must be the warming in K since {reference[0]}-{reference[1]}. "
                    "Subtract that period's mean, and set the units to K."
                )
            return on_basin(field).to_dataset(), "synthetic" in field.attrs
    field, label = read_months(sst, variable, SST_NAMES, "pacific")
    with about(label):
        field = monthly(field)
        # Report a record shorter than one window before complaining about the reference period.
        windows.last_years(annual_means(field[:, 0, 0]).year.values)
        return samples.pairs(field, reference_mean(field, reference)), "synthetic" in field.attrs


def _single_map(sst: Data, variable: str | None) -> tuple[str, xr.Dataset | None]:
    """Return the input's name for messages and, if it is a single map, that map with a date."""
    if isinstance(sst, xr.DataArray):
        sst = sst.to_dataset(name=sst.name or "field")
    if isinstance(sst, xr.Dataset):
        with reading("the input"):
            return "the input", _with_date(sst, variable)
    first, *others = expand(sst)
    with reading(redact(first)), open_dataset(first) as dataset:
        return redact(first), None if others else _with_date(dataset, variable)


def _with_date(dataset: xr.Dataset, variable: str | None) -> xr.Dataset | None:
    """Give a single map the form of an SST record. Return None if there are several times."""
    times = [time for name in dataset if (time := axes.find_time(dataset[name])) is not None]
    if any(time.size > 1 for time in times):
        return None
    dataset = dataset.squeeze(drop=True).drop_vars([t.name for t in times], errors="ignore")
    maps = dataset[[name for name in dataset if dataset[name].ndim >= 2]]
    # The coordinates of a curvilinear grid are two-dimensional too, and must get no date.
    names = [n for n in maps if str(n).lower() not in ("lat", "lon", "latitude", "longitude")]
    for name in names:
        check_map_size(sorted(maps[name].shape)[-2:])
    # The reader requires a time axis. Any date will do.
    date = np.array(["2000-01-15"], "datetime64[s]")
    dataset = dataset.assign({name: maps[name].expand_dims(time=date) for name in names})
    name = axes.choose_variable(dataset, variable, SST_NAMES)
    # Named `sst`, it is regridded as the training samples were, and never across the Americas.
    kept = dataset.drop_vars([other for other in names if other != name])
    return kept.rename({name: "sst"}).load()
