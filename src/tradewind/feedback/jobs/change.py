"""Splitting a release's change from the one before it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import xarray as xr

from tradewind.climate.calendars import annual_means, month_numbers
from tradewind.engine.job import Inputs, JobRef
from tradewind.errors import TradewindError
from tradewind.feedback import anomalies, monitor
from tradewind.feedback.jobs.training import load_learner
from tradewind.settings import Period
from tradewind.store import datasets, releases
from tradewind.store.datasets import DatasetManifest
from tradewind.store.releases import Release

_CAUSES = ["network-or-settings", "revisions", "new-months"]


def since_last_release(
    inputs: Inputs, now: xr.Dataset, networks: JobRef, reference: Period
) -> xr.Dataset:
    """`feedback_change` and `provisional_change` of the release `now`.

    The release before is no input of the job: in its key, it would make every run publish.
    Raises TradewindError, saying why, if there is nothing to compare with.
    """
    channel = releases.channel(inputs.root, "feedback")
    previous = channel.latest()
    if previous is None:
        raise TradewindError("this is the first release")
    if previous.synthetic and not any(a.synthetic for a in inputs.upstream.values()):
        raise TradewindError("the release before is synthetic")
    with channel.open(previous.zarr) as store:
        published = store[["feedback", "provisional_feedback"]].load()

    def values(field: xr.DataArray) -> xr.Dataset:
        learner = load_learner(inputs, networks)
        maps = anomalies.from_own_mean(annual_means(field), reference)
        series = monitor.series(learner, maps).mean("seed")
        provisional = monitor.provisional(learner, field, reference)
        return xr.Dataset({"feedback_by_product": series, "provisional_feedback": provisional})

    recomputed, revised = [], []
    for product in now.product.values:
        current = inputs.periods[product][0]
        old = _dataset_behind(inputs, previous, current)
        cut = now[["feedback_by_product", "provisional_feedback"]].sel(product=product, drop=True)
        if current.month_numbers[-1] > old.month_numbers[-1]:
            field = inputs.field(product, "global")
            cut = values(field.isel(time=month_numbers(field) <= old.month_numbers[-1]))
        revised.append(cut)
        recomputed.append(cut if _continues(current, old) else values(_load(inputs, old)))

    states = [*(xr.concat(s, now.product, join="outer") for s in (recomputed, revised)), now]
    means = [monitor.combine(s.feedback_by_product.dropna("year", how="all")) for s in states]
    before = published.provisional_feedback.reindex(product=now.product, fill_value=np.nan)
    parts = {
        "feedback_change": _steps(f.isel(year=-1, drop=True) for f in (published.feedback, *means)),
        "provisional_change": _steps([before, *(state.provisional_feedback for state in states)]),
    }
    return xr.Dataset(parts, attrs={"previous_release": previous.release})


def _steps(values: Iterable[xr.DataArray]) -> xr.DataArray:
    """Return the differences between the four states along `cause`. They add up to the change."""
    steps = [after - before for before, after in pairwise(values)]
    return xr.concat(steps, xr.DataArray(_CAUSES, dims="cause"))


def _dataset_behind(inputs: Inputs, previous: Release, current: DatasetManifest) -> DatasetManifest:
    """What the release before read. A product that is new counts as a change of settings."""
    used = previous.provenance["datasets"].get(current.name)
    if not isinstance(used, dict):
        return current
    for dataset in datasets.channel(inputs.root, current.name).history():
        if dataset.release == used["release"] and dataset.created <= previous.created:
            return dataset
    raise TradewindError(f"the copy of {current.name} behind the release before is gone")


def _continues(current: DatasetManifest, old: DatasetManifest) -> bool:
    """Whether months were only appended, if anything."""
    count = old.month_numbers.size
    ours, theirs = (list(dataset.months.items())[:count] for dataset in (current, old))
    return current.layout == old.layout and ours == theirs


def _load(inputs: Inputs, old: DatasetManifest) -> xr.DataArray:
    """Load an earlier version of a product, which is outside the job's key."""
    return replace(inputs, periods={old.name: (old, None)}).field(old.name, "global")
