"""The causes of the change in the feedback since the previous release.

This module deliberately reads outside the release job's key, through `inputs.root`. It reads the
previous release, and the versions of the products that the previous release used. If those were in
the key, publishing a release would change the key, and every update would publish again.

Only these parts of a release may depend on what is read here: `feedback_change` and
`provisional_change` with their `cause` coordinate, the attribute `previous_release`, and the entry
of `lacks` and `lacks_list` that says why they are absent. Two releases with the same key can differ
in them. The feedback, its interval, the headline, every other variable, and all job keys and
artifacts must not depend on it.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import xarray as xr

from tradewind.engine.job import Inputs, JobRef
from tradewind.errors import TradewindError
from tradewind.feedback import monitor
from tradewind.feedback.jobs.estimates import datasets_of, load_record
from tradewind.feedback.jobs.training import load_learner
from tradewind.feedback.records import Record
from tradewind.feedback.settings import Method
from tradewind.store import datasets, releases
from tradewind.store.datasets import DatasetManifest
from tradewind.store.releases import Release

_CAUSES = ["network-or-settings", "revisions", "new-months"]


def since_last_release(
    inputs: Inputs, now: xr.Dataset, networks: JobRef, method: Method
) -> xr.Dataset:
    """Split the change since the previous release into three steps that add up to it.

    The steps lead through four states: the published value; the current networks and settings on
    the previous release's records; the same on the current records, truncated to the previous
    release's months; and the new value.

    Parameters
    ----------
    inputs
        The release job's inputs.
    now
        The new release's `feedback_by_product` and `provisional_feedback`.
    networks
        The job that stores the current networks.
    method
        The current reference period, window and kind of monitor.

    Returns
    -------
    xr.Dataset
        `feedback_change` (cause) of the latest window and `provisional_change` (cause, product), in
        W m-2 K-1, with the attribute `previous_release`.

    Raises
    ------
    TradewindError
        If there is nothing to compare with. The message says why.
    """
    channel = releases.channel(inputs.root, "feedback")
    previous = channel.latest()
    if previous is None:
        raise TradewindError("this is the first release")
    if previous.synthetic and not any(a.synthetic for a in inputs.upstream.values()):
        raise TradewindError("the previous release is synthetic")
    with channel.open(previous.zarr) as store:
        published = store[["feedback", "provisional_feedback"]].load()

    learner = cache(lambda: load_learner(inputs, networks))  # it imports torch, so only if needed

    def values(record: Record) -> xr.Dataset:
        series = monitor.series(learner(), record.anomalies(), method.window).mean("seed")
        provisional = monitor.provisional(learner(), record, method.window)
        return xr.Dataset({"feedback_by_product": series, "provisional_feedback": provisional})

    now = now[["feedback_by_product", "provisional_feedback"]]
    recomputed, revised = [], []
    for product in now.product.values:
        current = [inputs.periods[name][0] for name in datasets_of(product, method)]
        old = [_version_used(inputs, previous, dataset) for dataset in current]
        ends = [dataset.month_numbers[-1] for dataset in old]
        # If no month was added, the truncated record is the current one, whose values are known.
        truncated = now.sel(product=product, drop=True)
        if any(new.month_numbers[-1] > end for new, end in zip(current, ends, strict=True)):
            truncated = values(load_record(inputs, product, method).until(*ends))
        revised.append(truncated)
        # The old record has to be loaded only if some of its months were revised.
        if all(map(_only_appended, current, old)):
            recomputed.append(truncated)
        else:
            earlier = replace(inputs, periods={dataset.name: (dataset, None) for dataset in old})
            recomputed.append(values(load_record(earlier, product, method)))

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


def _version_used(inputs: Inputs, previous: Release, current: DatasetManifest) -> DatasetManifest:
    """Find the version of a product that the previous release read.

    For a product that is new, this is the current version, so it counts as a change of settings.
    """
    used = previous.provenance["datasets"].get(current.name)
    if not isinstance(used, dict):
        return current
    for dataset in datasets.channel(inputs.root, current.name).history():
        if dataset.release == used["release"] and dataset.created <= previous.created:
            return dataset
    raise TradewindError(f"the previous release's version of {current.name} is no longer stored")


def _only_appended(current: DatasetManifest, old: DatasetManifest) -> bool:
    """Return whether `current` differs from `old` only by months added at the end, if at all."""
    count = old.month_numbers.size
    same_months = list(current.months.items())[:count] == list(old.months.items())[:count]
    return current.layout == old.layout and same_months
