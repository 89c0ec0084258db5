"""`tradewind enso project` as a Python function."""

from functools import cache, partial
from typing import TYPE_CHECKING

import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import Years
from tradewind.climate.descriptions import described
from tradewind.climate.members import open_members, share_selection, stack_members
from tradewind.climate.quantities import SST_NAMES
from tradewind.climate.reader import Data, Selection, Stamps
from tradewind.enso import boxes
from tradewind.enso.api.inputs import mean_of_run, read_pattern, read_run, single_map
from tradewind.enso.api.statistics import validated
from tradewind.enso.emulation import estimate
from tradewind.enso.jobs.networks import Train
from tradewind.enso.report.reading import settings_of
from tradewind.enso.uncertainty import predict
from tradewind.enso.variables import DESCRIPTIONS
from tradewind.errors import TradewindError
from tradewind.store import artifacts
from tradewind.store.metadata import SYNTHETIC, global_attributes
from tradewind.store.opening import find_release, withdrawal
from tradewind.store.provenance import recorded
from tradewind.urls import Location

if TYPE_CHECKING:
    from tradewind.enso.network.ensemble import Ensemble

_DESCRIPTIONS = DESCRIPTIONS | {
    "projection": ("the weighted network's ENSO amplitude for the input's warming", "K"),
    "amplitude": ("the input's own ENSO amplitude", "K"),
    "projection_by_network": ("each anchored network's ENSO amplitude", "K"),
}


@recorded("sst", "reference_run")
def enso_project(
    sst: Data,
    root: Location,
    variable: str | None = None,
    *,
    select: Selection | None = None,
    stamps: Stamps | None = None,
    reference_years: Years | None = None,
    reference_run: Data | None = None,
    release: int | str | None = None,
) -> xr.Dataset:
    r"""Estimate ENSO amplitude for a model run or a warming pattern with a release's networks.

    Parameters
    ----------
    sst
        An xarray object, or the paths, URLs or patterns of files. Monthly or daily SST gives one
        value per window. A single map of the warming in K since the release's reference period
        gives one value. An ensemble keeps its `member` axis.
    root
        The root that holds the `enso` release.
    variable
        The variable to read. By default it is found by the usual names of SST.
    select
        A label for each axis to pick along, such as `{"member": "r2i1p1f1"}`.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.
    reference_years
        The first and last year whose mean is subtracted, instead of the release's reference period.
    reference_run
        The run whose mean is subtracted, such as the piControl of an idealised experiment. All its
        complete years are used, unless `reference_years` is given.
    release
        The number of the release to use, such as 7. By default the current one.

    Returns
    -------
    xarray.Dataset
        `projection`, its interval, `spread_by_source` and `projection_by_network` in K, with
        `weight` and `outside_training_range`. A run adds the dimension `year` and its own
        `amplitude`. The attribute `summary` states the result and its caveats, and `reference` what
        was subtracted.

    Raises
    ------
    TradewindError
        If there is no release, or the input lacks the reference period or too much of the basin.

    Notes
    -----
    This is the weighted network, anchored to the observed amplitude, and not the release's
    headline. The interval takes the warming pattern as given.

    With $f_k$ the ensemble that was trained on model $k$, $b_k$ the offset that gives it the
    observed mean amplitude and $w_k$ its weight, a warming pattern $\Delta T$ gives

    $$
    A = \sum_k w_k \left( f_k(\Delta T) + b_k \right)
    $$

    References
    ----------
    Zhu et al. (2025), Nature Communications, doi:10.1038/s41467-025-63157-z.

    Examples
    --------
    >>> result = tradewind.enso_project("warming.nc", "demo", release=1)
    >>> result.release, result.projection.units
    ('enso-000001', 'K')
    """
    years = validated("reference_years", reference_years)
    channel, manifest = find_release(root, "enso", release=release)
    with channel.open(manifest.zarr) as opened:
        networks = opened.drop_dims(["year", "lat", "lon"], errors="ignore").load()
    settings = settings_of(networks)
    chosen, of_run = share_selection(select, sst, sst if reference_run is None else reference_run)

    @cache
    def ensemble(model: str) -> "Ensemble":
        # Imported late, so that a mistake in the input is reported before torch loads.
        from tradewind.enso.network.ensemble import Ensemble

        job = manifest.artifact(Train.ref(label=model))
        return Ensemble.from_bytes(artifacts.load_bytes(channel.root, job, "weights"))

    def project(pairs: xr.Dataset) -> xr.Dataset:
        each = [estimate(ensemble(model), pairs.mean_state) for model in networks.network.values]
        emulated = xr.concat(each, networks.network)
        features = boxes.features(pairs.mean_state)
        result = predict(networks, emulated, settings.level).assign(
            projection_by_network=emulated + networks.network_offset,
            outside_training_range=boxes.outside_training(features, networks),
        )
        return result.assign(pairs.drop_dims(["lat", "lon"])).assign_attrs(pairs.attrs)

    label, maps = single_map(sst, variable)
    if maps is None:
        reference = None
        if reference_run is not None:
            reference = mean_of_run(reference_run, variable, of_run, stamps, years)
        read_one = partial(
            read_run, variable=variable, settings=settings, years=years, given=reference
        )
    elif years or reference_run is not None:
        raise TradewindError(
            f"{label}: a single map is a warming already, so it takes no reference years or run. "
            "Leave them out."
        )
    else:
        sst, variable, read_one = maps, "sst", partial(read_pattern, label=label, settings=settings)
    with open_members(sst, variable, chosen, SST_NAMES, stamps) as members:
        found = stack_members([project(read_one(member)) for member in members], members)

    result = described(found.assign(weight=networks.weight), _DESCRIPTIONS)
    result = windows.describe(result, settings.window) if "year" in result.dims else result
    synthetic = "synthetic" in found.attrs or manifest.synthetic
    summary = _summary(found, settings.level, networks.attrs["caveats"])
    result.attrs = global_attributes("ENSO amplitude from a released ensemble", synthetic)
    return result.assign_attrs(
        summary=f"[{SYNTHETIC}] {summary}" if synthetic else summary,
        reference=found.attrs["reference"],
        release=networks.attrs["id"],
        settings=networks.attrs["settings"],
        **withdrawal(channel, manifest),
    )


def _summary(result: xr.Dataset, level: float, caveats: str) -> str:
    # The members of an ensemble may end in different years.
    shared = result.dropna("year", subset=["projection"]) if "year" in result.dims else result
    last = shared.isel(year=-1, missing_dims="ignore") if shared.projection.size else result
    when = " in the last window" if "year" in result.dims else ""
    when += f", mean of {result.member.size} members" if "member" in result.dims else ""
    mean = last[["projection", "projection_lower", "projection_upper"]].mean()
    outside = " The input lies outside the training range." * bool(
        last.outside_training_range.max()
    )
    return (
        f"ENSO amplitude{when}: {mean.projection:.2f} K ({level:.0%} interval "
        f"{mean.projection_lower:.2f} to {mean.projection_upper:.2f} K, given the warming "
        f"pattern). The warming is from {result.attrs['reference']}. {caveats}{outside}"
    )
