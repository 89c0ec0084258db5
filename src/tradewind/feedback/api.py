"""The Python function behind `tradewind feedback estimate`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate import windows
from tradewind.climate.calendars import annual_means, monthly
from tradewind.climate.descriptions import described
from tradewind.climate.monthly_reader import read_months
from tradewind.climate.quantities import AIR_NAMES
from tradewind.climate.reader import Data, read
from tradewind.climate.regions import Box
from tradewind.errors import TradewindError, about
from tradewind.feedback import anomalies, monitor, regions, what_if
from tradewind.feedback.headline import summary
from tradewind.feedback.jobs.release import FeedbackRelease
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.result import assemble
from tradewind.feedback.variables import DESCRIPTIONS
from tradewind.store import artifacts, datasets, releases
from tradewind.store.metadata import SYNTHETIC, global_attributes
from tradewind.store.root import Root
from tradewind.urls import Location

Region = str | tuple[float, float, float, float]
"""The name of a region, or the limits of a box in degrees: south, north, west and east."""


def feedback_estimate(
    temperature: Data,
    root: Location,
    variable: str | None = None,
    *,
    hold: str | Sequence[Region] = (),
    regress_out: Data | None = None,
) -> xr.Dataset:
    """Estimate the feedback of a temperature record with the networks of the latest release.

    Parameters
    ----------
    temperature
        A global record that covers the reference years, as files or an xarray object. It may be
        daily, monthly or annual, and absolute or anomalies.
    root
        The folder or URL of a store with a feedback release.
    variable
        The name of the temperature variable. By default it is detected.
    hold
        Regions to keep at their mean over the reference years. Each is a name, such as "warm-pool",
        or a box as (south, north, west, east) in degrees.
    regress_out
        "enso" for the record's own Nino3.4, the name of a dataset in `root` such as "pdo", or an
        index as an xarray object or a file. It is removed before any region is held.

    Returns
    -------
    xr.Dataset
        `feedback` (year) with its 90% limits and its `attribution` (year, lat, lon), in W m-2 K-1,
        where `year` is the last year of a 30-year window. It also has the warming `pattern`, the
        regional sums, `filled_fraction` and `out_of_range`. The attribute `summary` describes the
        latest window.

    Raises
    ------
    TradewindError
        If `root` has no feedback release, if the record is too short or has too many gaps, or if a
        region or the index is invalid.
    """
    held = [_region(region) for region in ([hold] if isinstance(hold, str) else hold)]
    store = Root(root)
    release = releases.channel(store, "feedback").require()
    # A release's manifest stores the fields of the job that made it.
    job = FeedbackRelease.model_validate(release.settings, context=limits.STORED)
    networks, reference = release.artifact(job.networks), job.settings.reference
    trust = artifacts.load_dataset(store, release.artifact(Trust.ref()), "trust")

    index = None if regress_out is None else _index(regress_out, store)
    field, label = read_months(temperature, variable, AIR_NAMES, "global")
    with about(label):
        if regress_out is None:
            maps, removed = anomalies.from_own_mean(annual_means(field), reference), "nothing"
        else:
            maps = what_if.regress_out(field, index, reference)
            removed = "enso" if index is None else str(index.name)
        for region in held:
            maps = what_if.hold(maps, region)
        # Torch is slow to import, so it loads only after the input has passed its checks.
        from tradewind.feedback.network import ResponseEnsemble

        ensemble = ResponseEnsemble.from_bytes(artifacts.load_bytes(store, networks, "weights"))
        estimates, _ = monitor.estimate(ensemble, maps)

    result = assemble(estimates, trust)
    synthetic = networks.synthetic or any(
        "synthetic" in r.attrs for r in (field, index) if r is not None
    )
    result.attrs = global_attributes("Global radiative feedback of one record", synthetic) | {
        "summary": (f"[{SYNTHETIC}] " if synthetic else "") + summary(result, trust),
        "release": release.release,
        "reference_years": f"{reference[0]}-{reference[1]}",
        "held": ", ".join(r if isinstance(r, str) else r.name for r in held) or "nothing",
        "regressed_out": removed,
    }
    return windows.describe(described(result, DESCRIPTIONS))


def _region(region: Region) -> str | Box:
    chosen = region if isinstance(region, str) else _box(region)
    regions.mask(chosen)  # Rejects an unknown name or an empty box before any file is read.
    return chosen


def _box(limits: Sequence[float]) -> Box:
    if np.shape(limits) != (4,):
        raise TradewindError("give each box in `hold` as (south, north, west, east), in a list.")
    return Box("{:g} to {:g} N by {:g} to {:g} E".format(*limits), *limits)


def _index(index: Data, root: Root) -> xr.DataArray | None:
    """Load the index to regress out, or return None for the record's own Nino3.4."""
    if isinstance(index, str) and index == "enso":
        return None
    stored = isinstance(index, str) and index in root.list("datasets")
    dataset = datasets.channel(root, str(index)).latest() if stored else None
    series = datasets.load(root, dataset) if dataset else read(index)
    if series.dims != ("time",):
        raise TradewindError(f"'{series.name}' must be an index, with one value per time step.")
    return series if series.frequency == "yr" else monthly(series)
