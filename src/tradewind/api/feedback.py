"""`tradewind feedback` for Python users."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import annual_means, monthly
from tradewind.climate.files import reading
from tradewind.climate.quantities import AIR_NAMES
from tradewind.climate.reader import Data, open_record, read
from tradewind.climate.record import concatenate
from tradewind.climate.regions import Box
from tradewind.errors import TradewindError
from tradewind.feedback import anomalies, monitor, regions, uncertainty, what_if
from tradewind.feedback.estimate import estimate
from tradewind.feedback.network import ResponseEnsemble
from tradewind.feedback.settings import FeedbackSettings
from tradewind.feedback.variables import AXES, VARIABLES
from tradewind.store import artifacts, datasets, releases
from tradewind.store.metadata import global_attributes
from tradewind.store.root import Root
from tradewind.urls import Location

Region = str | tuple[float, float, float, float]
"""The name of a region, or a box's south, north, west and east."""


def feedback_estimate(
    temperature: Data,
    root: Location,
    variable: str | None = None,
    *,
    hold: str | Sequence[Region] = (),
    regress_out: Data | None = None,
) -> xr.Dataset:
    """`feedback(year)` and `attribution(year, lat, lon)` by the networks of the latest release.

    Parameters
    ----------
    temperature
        A global record, daily to annual, absolute or anomalies, that covers the reference years.
    hold
        Regions to keep at their mean over the reference years.
    regress_out
        "enso" for the record's own Nino3.4, the name of a dataset in `root` such as "pdo", or an
        index as an xarray object or a file. It is removed before any region is held.
    """
    held = [_region(region) for region in ([hold] if isinstance(hold, str) else hold)]
    store = Root(root)
    release = releases.channel(store, "feedback").require()
    networks, trusted = (
        artifacts.Artifact.model_validate(release.provenance["jobs"][str(name)])
        for name in (release.settings["networks"], "feedback/trust")
    )
    reference = FeedbackSettings.model_validate(release.settings["settings"]).reference
    trust = artifacts.load_dataset(store, trusted, "trust")
    ensemble = ResponseEnsemble.from_bytes(artifacts.load_bytes(store, networks, "weights"))

    index = None if regress_out is None else _index(regress_out, store)
    with open_record(temperature, variable, "global", preferred=AIR_NAMES) as record:
        label, field = record.headers[0].label, concatenate(list(record.blocks()))
    with reading(label):
        field = _by_month_or_year(field)
        if regress_out is None:
            maps = anomalies.from_own_mean(annual_means(field), reference)
        else:
            maps = what_if.regress_out(field, index, reference)
        for region in held:
            maps = what_if.hold(maps, region)
        each = estimate(ensemble, maps)[0]

    result = uncertainty.interval(each.expand_dims("product"), trust)
    result = result.merge(each[["attribution", "pattern", "feedback_by_seed", "filled_fraction"]])
    monitor.require_complete(result.attribution, result.feedback)
    result = result.merge(regions.by_region(result.attribution, result.feedback))
    result["out_of_range"] = uncertainty.out_of_range(each, trust.training_range)
    for name, values in result.variables.items():
        if name in VARIABLES:
            values.attrs = dict(zip(("long_name", "units"), VARIABLES[str(name)], strict=True))
        elif name in AXES:
            values.attrs = {"long_name": AXES[str(name)]}
    synthetic = networks.synthetic or any(
        "synthetic" in r.attrs for r in (field, index) if r is not None
    )
    result.attrs = global_attributes("Global radiative feedback of one record", synthetic) | {
        "release": release.release,
        "reference_years": f"{reference[0]}-{reference[1]}",
        "held": ", ".join(r if isinstance(r, str) else r.name for r in held) or "nothing",
        "regressed_out": "nothing"
        if regress_out is None
        else "enso"
        if index is None
        else str(index.name),
    }
    return windows.describe(result)


def _region(region: Region) -> str | Box:
    chosen = region if isinstance(region, str) else _box(region)
    regions.mask(chosen)
    return chosen


def _box(limits: Sequence[float]) -> Box:
    if np.shape(limits) != (4,):
        raise TradewindError("give each box in `hold` as (south, north, west, east), in a list.")
    return Box("{:g} to {:g} N by {:g} to {:g} E".format(*limits), *limits)


def _by_month_or_year(field: xr.DataArray) -> xr.DataArray:
    return field if field.frequency == "yr" else monthly(field)


def _index(index: Data, root: Root) -> xr.DataArray | None:
    if isinstance(index, str) and index == "enso":
        return None
    stored = isinstance(index, str) and index in root.list("datasets")
    dataset = datasets.channel(root, str(index)).latest() if stored else None
    series = datasets.load(root, dataset) if dataset else read(index)
    if series.dims != ("time",):
        raise TradewindError(f"'{series.name}' is no index. Give one value for each time step.")
    return _by_month_or_year(series)
