"""The Python function behind `tradewind feedback estimate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate import windows
from tradewind.climate.calendars import Years, annual_means, monthly, name_years
from tradewind.climate.descriptions import described
from tradewind.climate.members import Member, open_members, share_selection, stack_members
from tradewind.climate.monthly_reader import read_months
from tradewind.climate.quantities import AIR_NAMES, SST_NAMES
from tradewind.climate.reader import Data, Selection, Stamps, read
from tradewind.climate.record import as_attribute, corrections
from tradewind.climate.regions import Box
from tradewind.errors import TradewindError, about
from tradewind.feedback import anomalies, monitor, regions, what_if
from tradewind.feedback.headline import summary
from tradewind.feedback.jobs.release import FeedbackRelease
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.records import Record, as_global_temperature
from tradewind.feedback.result import assemble
from tradewind.feedback.training_range import pattern_distance
from tradewind.feedback.variables import DESCRIPTIONS
from tradewind.phrases import some
from tradewind.store import artifacts, datasets
from tradewind.store.metadata import SYNTHETIC, global_attributes
from tradewind.store.opening import find_release, withdrawal
from tradewind.store.provenance import recorded
from tradewind.urls import Location

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble

Region = str | tuple[float, float, float, float]
"""The name of a region, or the limits of a box in degrees: south, north, west and east."""

_SHORTEST_WINDOW = 10
_LARGEST_START = 18
"""In K. The tropics are about 25 degC, and no experiment starts this far from its control."""


@recorded("temperature", "reference_run")
def feedback_estimate(
    temperature: Data,
    root: Location,
    variable: str | None = None,
    *,
    hold: str | Sequence[Region] = (),
    regress_out: Data | None = None,
    global_temperature: Data | None = None,
    reference_years: Sequence[int] | None = None,
    reference_run: Data | None = None,
    window: int | None = None,
    select: Selection | None = None,
    stamps: Stamps | None = None,
    release: int | str | None = None,
) -> xr.Dataset:
    r"""Estimate the feedback of a temperature record with the networks of a release.

    Parameters
    ----------
    temperature
        A global record or an ensemble of them, as files or an xarray object. It may be daily,
        monthly or annual, and absolute or anomalies. For an SST monitor it is SST.
    root
        The folder or URL of a store with a feedback release.
    variable
        The name of the temperature variable. By default it is detected.
    hold
        Regions to keep at their reference mean. Each is a name, such as "warm-pool", or a box as
        (south, north, west, east) in degrees.
    regress_out
        "enso" for the record's own Nino3.4, the name of a dataset in `root` such as "pdo", or an
        index as an xarray object or a file. It is removed before any region is held.
    global_temperature
        For an SST monitor, which needs it: the air temperature that goes with the SST, as maps or
        as a global mean. It is files, an xarray object or the name of a dataset in `root`.
    reference_years
        The first and last year of the mean that anomalies are taken from. By default they are the
        release's, or all the years of `reference_run`.
    reference_run
        Another run to take that mean from, such as the model's piControl.
    window
        The number of years that each feedback is regressed over. By default the release's.
    select
        A label for each axis to pick along, such as {"member": "r1i1p1f1"}.
    stamps
        "start" or "end": which end of its period a mean is dated at, if the data do not show it.
    release
        The number of the release to use, such as 7. By default the current one.

    Returns
    -------
    xarray.Dataset
        `feedback` (year) with its 90% limits and its `attribution` (year, lat, lon), in W m-2 K-1,
        where `year` is the last year of a window. It also has the warming `pattern`, the regional
        sums, `filled_fraction` and `out_of_range`. An ensemble adds the axis `member`. The
        attribute `summary` describes the latest window, and `reference` the mean that was used.

    Raises
    ------
    TradewindError
        If `root` has no feedback release, if the record is too short or has too many gaps, or if a
        region, the index or the reference is invalid.

    Notes
    -----
    The networks give each year's radiative response $R$ from its map of temperature. The feedback
    is the slope of $R$ on the global mean temperature $T$ within a window:

    $$
    \lambda = \frac{\mathrm{cov}(R, T)}{\mathrm{var}(T)}
    $$

    References
    ----------
    Van Loon et al., arXiv:2603.12515.

    Examples
    --------
    >>> result = tradewind.feedback_estimate("tas.nc", "demo", release=1)
    >>> result.year.values.tolist()  # the 30-year windows of 1980-2012
    [2009, 2010, 2011, 2012]
    """
    held = [_region(region) for region in ([hold] if isinstance(hold, str) else hold)]
    published = _Release(root, release)
    method = published.job.settings.method
    length, years = _window(window, method.window), _period(reference_years)
    _check_global_temperature(
        global_temperature, method.sst.global_temperature if method.sst else None
    )
    names = (*SST_NAMES, "ts") if method.sst else AIR_NAMES
    index = None if regress_out is None else _index(regress_out, published)
    removed = "nothing" if regress_out is None else "enso" if index is None else str(index.name)
    air = published.dataset(global_temperature)
    inputs = {"temperature": temperature, "control": reference_run}
    inputs["air"] = global_temperature if air is None else None
    given = {name: data for name, data in inputs.items() if data is not None}
    selections = dict(zip(given, share_selection(select, *given.values()), strict=True))

    seen = [field.attrs for field in (index, air) if field is not None]
    normal, origin = None, "the record's own mean"
    if reference_run is not None:
        control, label = read_months(
            reference_run, variable, names, "global", select=selections["control"], stamps=stamps
        )
        with about(label):
            annual = annual_means(control)
            years = years or (int(annual.year[0]), int(annual.year[-1]))
            normal = anomalies.reference_mean(annual, _covered(annual, years))
        origin = f"the mean of {label}"
        seen.append(control.attrs)
    reference = years or method.reference

    def one(member: Member, partner: Member | None) -> xr.Dataset:
        field, label = read_months(member, variable, names, "global")
        own = air if partner is None else read_months(partner, None, AIR_NAMES)[0]
        with about(label):
            record = Record(
                field,
                _covered(annual_means(field), reference) if normal is None else normal,
                method.latitude,
                None if own is None else as_global_temperature(own),
            )
            seen.extend(part.attrs for part in record.parts)
            if regress_out is None:
                maps = record.anomalies()
            else:
                maps = what_if.regress_out(record, index, length)
            if normal is not None:
                _check_same_scale(maps)
            for region in held:
                maps = what_if.hold(maps, region)
            return published.estimate(maps, length)

    with ExitStack() as files:
        members = files.enter_context(
            open_members(temperature, variable, selections["temperature"], names, stamps)
        )
        partners: Sequence[Member | None] = [None] * len(members)
        if "air" in given:
            opened = open_members(given["air"], None, selections["air"], AIR_NAMES, stamps)
            partners = _partners(members, files.enter_context(opened))
        result = stack_members(list(map(one, members, partners)), members)

    synthetic = published.synthetic or any("synthetic" in attrs for attrs in seen)
    result.attrs = global_attributes("Global radiative feedback of one record", synthetic) | {
        "summary": f"[{SYNTHETIC}] " * synthetic + summary(result, published.trust, length),
        "release": published.manifest.release,
        "reference": "{} over {}-{}".format(origin, *reference),
        "reference_years": "{}-{}".format(*reference),
        "held": ", ".join(r if isinstance(r, str) else r.name for r in held) or "nothing",
        "regressed_out": removed,
    }
    result.attrs |= as_attribute(corrections(seen)) | published.withdrawal
    if normal is not None or reference != method.reference:
        result.attrs["summary"] += f" Anomalies are from {result.reference}."
    return windows.describe(described(result, DESCRIPTIONS), length)


class _Release:
    """The networks of a release, and what is known of their errors."""

    def __init__(self, root: Location, number: int | str | None) -> None:
        channel, self.manifest = find_release(root, "feedback", release=number)
        self.withdrawal = withdrawal(channel, self.manifest)
        store = self._store = channel.root
        # With a release's number the result must not change, so its own copies of data are used.
        self._pinned: dict = {} if number is None else self.manifest.provenance.get("datasets", {})
        # A release's manifest stores the fields of the job that made it.
        self.job = FeedbackRelease.model_validate(self.manifest.settings, context=limits.STORED)
        self._networks = self.manifest.artifact(self.job.networks)
        self.synthetic = self._networks.synthetic
        trust = self.manifest.artifact(Trust.ref())
        self.trust = artifacts.load_dataset(store, trust, "trust")
        # The first release of Tradewind did not store the range of the patterns.
        has_range = "range" in trust.files
        self._range = artifacts.load_dataset(store, trust, "range") if has_range else None

    @cached_property
    def _ensemble(self) -> "ResponseEnsemble":
        # Torch is slow to import, so it loads only after the input has passed its checks.
        from tradewind.feedback.network import ResponseEnsemble

        weights = artifacts.load_bytes(self._store, self._networks, "weights")
        return ResponseEnsemble.from_bytes(weights)

    def dataset(self, name: Data | None) -> xr.DataArray | None:
        """Load the dataset of a name, or return None if the root has none.

        Parameters
        ----------
        name
            What the user gave, which may also be a file or an xarray object.
        """
        if not isinstance(name, str) or name not in self._store.list("datasets"):
            return None
        channel, pinned = datasets.channel(self._store, name), self._pinned.get(name)
        dataset = channel.manifest(pinned["release"]) if pinned else channel.latest()
        return datasets.load(self._store, dataset) if dataset else None

    def estimate(self, maps: xr.Dataset, length: int) -> xr.Dataset:
        """Return the feedback of one run's anomalies, with its interval and attribution.

        Parameters
        ----------
        maps
            The result of `Record.anomalies`.
        length
            The years in a window.
        """
        maps = monitor.usable(maps, length)
        estimates, _ = monitor.estimate(self._ensemble, maps, length)
        if self._range is not None:
            estimates["pattern_distance"] = pattern_distance(maps, self._range, length)
        return assemble(estimates, self.trust)


def _window(window: int | None, default: int) -> int:
    if window is None:
        return default
    if not isinstance(window, int | np.integer) or window < _SHORTEST_WINDOW:
        raise TradewindError(
            f"give the window as a whole number of years, {_SHORTEST_WINDOW} or more."
        )
    return int(window)


def _period(years: Sequence[int] | None) -> Years | None:
    if years is None:
        return None
    if np.shape(years) != (2,) or np.asarray(years).dtype.kind not in "iu" or years[0] > years[1]:
        raise TradewindError("give the reference years as the first and then the last.")
    first, last = map(int, years)
    limits.YEARS.check(max(-first, last), "a reference year", "Give years that the record has.")
    return first, last


def _covered(annual: xr.DataArray, reference: Years) -> Years:
    """Return the reference years, or say how to do without them if the record lacks any."""
    held = annual.year.values
    if (absent := np.setdiff1d(np.arange(reference[0], reference[1] + 1), held)).size:
        has = (
            f"Its complete years are {name_years(held)}" if held.size else "It has no complete year"
        )
        raise TradewindError(
            f"the record lacks {name_years(absent)}, but the reference period is "
            f"{reference[0]}-{reference[1]}. {has}. Choose others with `--reference-years FIRST "
            "LAST`, or take the mean from a control run with `--reference-run FILE`."
        )
    return reference


def _check_global_temperature(given: Data | None, observed: str | None) -> None:
    """`observed` is the release's own source of it, if the release is an SST monitor."""
    if observed and given is None:
        raise TradewindError(
            "the release's networks read only SST, so the global temperature must come with it. "
            f"Add `--global-temperature FILE`, or `--global-temperature {observed}` if the SST "
            "is observed."
        )
    if not observed and given is not None:
        raise TradewindError(
            "the release's networks read the whole globe, whose mean is the global temperature. "
            "Leave out `--global-temperature`, or use a release with the setting `feedback.sst`."
        )


def _check_same_scale(maps: xr.Dataset) -> None:
    """Refuse absolute temperatures measured from a run of anomalies, or the reverse."""
    first = maps.maps.isel(year=0)
    tropics = first.where((abs(first.lat) < 20) & (first != 0)).mean()
    if abs(tropics) > _LARGEST_START:
        raise TradewindError(
            f"its first year is {tropics.item():+.0f} K from the reference run in the tropics, so "
            "one of the two holds anomalies. Give both as absolute temperatures."
        )


def _partners(members: Sequence[Member], temperatures: Sequence[Member]) -> list[Member]:
    """Return the global temperature of each member. That of a single run serves them all."""
    if len(temperatures) == 1:
        return list(temperatures) * len(members)
    by_label = {str(each.label): each for each in temperatures}
    if absent := [str(m.label) for m in members if str(m.label) not in by_label]:
        raise TradewindError(
            f"the global temperature has several members, but not those of the SST "
            f"({some(absent, 3)}). Give both the same labels, or pick one with `--select`."
        )
    return [by_label[str(member.label)] for member in members]


def _region(region: Region) -> str | Box:
    chosen = region if isinstance(region, str) else _box(region)
    regions.mask(chosen)  # Rejects an unknown name or an empty box before any file is read.
    return chosen


def _box(limits: Sequence[float]) -> Box:
    if np.shape(limits) != (4,):
        raise TradewindError("give each box in `hold` as (south, north, west, east), in a list.")
    return Box("{:g} to {:g} N by {:g} to {:g} E".format(*limits), *limits)


def _index(index: Data, release: _Release) -> xr.DataArray | None:
    """Load the index to regress out, or return None for the record's own Nino3.4."""
    if isinstance(index, str) and index == "enso":
        return None
    stored = release.dataset(index)
    series = read(index) if stored is None else stored
    if series.dims != ("time",):
        raise TradewindError(f"'{series.name}' must be an index, with one value per time step.")
    return series if series.frequency == "yr" else monthly(series)
