"""`tradewind enso project` for Python users."""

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

_MOST_WARMING = 18.0
"""K. A map whose mean is above this holds temperatures, and not their change."""
_DESCRIPTIONS = DESCRIPTIONS | {
    "amplitude": ("the input's own ENSO amplitude on the Pacific grid", "K"),
    "projection_by_network": ("each anchored network's ENSO amplitude", "K"),
}


def enso_project(sst: Data, root: Location, variable: str | None = None) -> xr.Dataset:
    """The amplitude that the newest `enso` release gives for a run or for a warming pattern.

    Parameters
    ----------
    sst
        Monthly or daily SST that holds the release's reference period, which gives
        `projection(year)`; or one map of the warming in K since that period, which gives one value.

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
        from tradewind.enso.network.ensemble import Ensemble  # a mistake is told before torch loads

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
    """The input's mean states, with its own amplitude if it has one, and whether it is made up."""
    label, pattern = _single_map(sst, variable)
    if pattern is not None:
        with about(label):
            field = read(pattern, grid="pacific").isel(time=0, drop=True)
            if field.attrs.get("units") != "degC" or field.mean() > _MOST_WARMING:
                raise TradewindError(
                    f"one map must be the warming in K since {reference[0]}-{reference[1]}. "
                    "Subtract that period's mean, and set the units to K."
                )
            return on_basin(field).to_dataset(), "synthetic" in field.attrs
    field, label = read_months(sst, variable, SST_NAMES, "pacific")
    with about(label):
        field = monthly(field)
        windows.last_years(annual_means(field[:, 0, 0]).year.values)
        return samples.pairs(field, reference_mean(field, reference)), "synthetic" in field.attrs


def _single_map(sst: Data, variable: str | None) -> tuple[str, xr.Dataset | None]:
    """The input's name and, if it is one map, that map with a date, which the reader needs."""
    if isinstance(sst, xr.DataArray):
        sst = sst.to_dataset(name=sst.name or "field")
    if isinstance(sst, xr.Dataset):
        with reading("the input"):
            return "the input", _dated(sst, variable)
    first, *others = expand(sst)
    with reading(redact(first)), open_dataset(first) as dataset:
        return redact(first), None if others else _dated(dataset, variable)


def _dated(dataset: xr.Dataset, variable: str | None) -> xr.Dataset | None:
    times = [time for name in dataset if (time := axes.find_time(dataset[name])) is not None]
    if any(time.size > 1 for time in times):
        return None
    dataset = dataset.squeeze(drop=True).drop_vars([t.name for t in times], errors="ignore")
    maps = dataset[[name for name in dataset if dataset[name].ndim >= 2]]
    placed = [n for n in maps if str(n).lower() not in ("lat", "lon", "latitude", "longitude")]
    for name in placed:
        check_map_size(sorted(maps[name].shape)[-2:])
    stamp = np.array(["2000-01-15"], "datetime64[s]")
    dataset = dataset.assign({name: maps[name].expand_dims(time=stamp) for name in placed})
    name = axes.choose_variable(dataset, variable, SST_NAMES)
    # As SST, it is interpolated as the training samples were, and never across the Americas.
    kept = dataset.drop_vars([other for other in placed if other != name])
    return kept.rename({name: "sst"}).load()
