"""Pairs of mean state and amplitude, from observations or from a model's runs."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr

from tradewind.climate.calendars import annual_means, month_numbers, splice
from tradewind.climate.indices import SstIndex
from tradewind.climate.windows import LENGTH
from tradewind.cmip6 import is_scenario
from tradewind.enso.amplitude import amplitude
from tradewind.enso.mean_state import mean_state


def in_pacific(index: SstIndex) -> bool:
    """Return whether the Pacific grid holds all that an index needs.

    Parameters
    ----------
    index
        Any SST index.
    """
    boxes = filter(None, (index.box, index.minus))
    return all(
        box.south >= -25 and box.north <= 25 and 120 <= box.west % 360 <= 285 - box.width
        for box in boxes
    )


def pairs(
    sst: xr.DataArray, index: xr.DataArray, reference: xr.DataArray, window: int = LENGTH
) -> xr.Dataset:
    """Compute the mean state and the ENSO amplitude of each window.

    Parameters
    ----------
    sst
        Monthly SST (time, lat, lon) on the Pacific grid, in degC.
    index
        The ENSO index (time) of the same months, in degC.
    reference
        The result of `mean_state.reference_mean`.
    window
        The years in a window.

    Returns
    -------
    `mean_state` (year, lat, lon) and `amplitude` (year), both in K.
    """
    states = mean_state(sst, reference, window)
    return xr.Dataset({"mean_state": states, "amplitude": amplitude(index, window)})


def branch(
    historical: tuple[xr.DataArray, xr.DataArray],
    scenario: tuple[xr.DataArray, xr.DataArray],
    reference: xr.DataArray,
    window: int = LENGTH,
) -> xr.Dataset:
    """Compute the `pairs` of the windows that end during a scenario run.

    Earlier windows belong to the historical run alone, so that they count once however many
    scenarios continue it.

    Parameters
    ----------
    historical
        The monthly SST and index of the historical run, which supplies the start of the first
        windows.
    scenario
        Those of the scenario run that continues it.
    reference
        The historical run's reference mean.
    window
        The years in a window.
    """
    sst, index = map(splice, historical, scenario)
    first = month_numbers(scenario[0])[0] // 12
    return pairs(sst, index, reference, window).sel(year=slice(first, None))


def without_drift(control: xr.DataArray) -> xr.DataArray:
    """Subtract the linear trend from a control run, and keep the level at which the run starts.

    A control drifts because its deep ocean is not in balance. The networks would learn that drift
    as if it were a forced warming pattern.

    Parameters
    ----------
    control
        Monthly values (time, ...) of an unforced run, in any units.
    """
    annual = annual_means(control)
    year = annual.year.values - annual.year.values.mean()
    slope = np.tensordot(year, annual.values, 1) / (year @ year)
    elapsed = (np.arange(control.time.size) / 12).astype(control.dtype)
    return control.copy(
        data=control.values - np.multiply.outer(elapsed, slope.astype(control.dtype))
    )


def stack(runs: Iterable[tuple[str, str, xr.Dataset]]) -> xr.Dataset:
    """Concatenate the windows of several runs along a new dimension `sample`.

    Parameters
    ----------
    runs
        For each run, its member, its experiment and its `pairs`.

    Returns
    -------
    The samples, with the coordinates `year`, `member` and `experiment` on `sample`.
    """

    def labelled() -> Iterator[xr.Dataset]:
        for member, experiment, windows in runs:
            count = windows.year.size
            yield windows.swap_dims(year="sample").assign_coords(
                member=("sample", [member] * count), experiment=("sample", [experiment] * count)
            )

    return xr.concat(list(labelled()), "sample", join="exact")


def trajectory(stacked: xr.Dataset, member: str, scenario: str) -> xr.Dataset:
    """Select one member's windows through its historical run and on through a scenario.

    Parameters
    ----------
    stacked
        The result of `stack`.
    member, scenario
        The run to follow, such as "r1i1p1f1" and "ssp585".

    Returns
    -------
    The windows along `year`.
    """
    selected = stacked.isel(sample=(stacked.member == member).values)
    future = (selected.experiment == scenario).values
    first = selected.year[future].min().item()
    past = (selected.experiment == "historical").values & (selected.year.values < first)
    return selected.isel(sample=past | future).swap_dims(sample="year").reset_coords(drop=True)


def trajectories(stacked: xr.Dataset) -> xr.Dataset:
    """Select one `trajectory` for each scenario, from the member whose run ends latest.

    Parameters
    ----------
    stacked
        The result of `stack`. Among members that end together, the first is taken.

    Returns
    -------
    The windows along (scenario, year). Years after a scenario's end are missing.
    """
    scenarios = sorted({name for name in stacked.experiment.values if is_scenario(name)})
    paths = []
    for scenario in scenarios:
        selected = (stacked.experiment == scenario).values
        # argmax takes the first of equals, so the earliest member wins a tie.
        member = stacked.member.values[selected][stacked.year.values[selected].argmax()]
        paths.append(trajectory(stacked, member, scenario))
    return xr.concat(paths, xr.DataArray(scenarios, dims="scenario"), join="outer")


def split(stacked: xr.Dataset, validation: str) -> tuple[xr.Dataset, xr.Dataset]:
    """Split samples by member, since overlapping windows of one run are not independent.

    Parameters
    ----------
    stacked
        The result of `stack`.
    validation
        The member to hold out, with all its experiments.

    Returns
    -------
    The training samples and the validation samples.
    """
    held_out = (stacked.member == validation).values
    return stacked.isel(sample=~held_out), stacked.isel(sample=held_out)
