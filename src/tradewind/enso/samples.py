"""Pairs of mean state and amplitude, from observations or from a model's runs."""

from collections.abc import Iterable, Iterator

import xarray as xr

from tradewind.climate.calendars import month_numbers, splice
from tradewind.climate.regions import nino34
from tradewind.cmip6 import is_scenario
from tradewind.enso.amplitude import amplitude
from tradewind.enso.mean_state import mean_state


def pairs(sst: xr.DataArray, reference: xr.DataArray) -> xr.Dataset:
    """Compute the mean state and the ENSO amplitude of each 30-year window.

    Parameters
    ----------
    sst
        Monthly SST (time, lat, lon) on the Pacific grid, in degC.
    reference
        The result of `mean_state.reference_mean`.

    Returns
    -------
    `mean_state` (year, lat, lon) and `amplitude` (year), both in K.
    """
    return xr.Dataset(
        {"mean_state": mean_state(sst, reference), "amplitude": amplitude(nino34(sst))}
    )


def branch(historical: xr.DataArray, scenario: xr.DataArray, reference: xr.DataArray) -> xr.Dataset:
    """Compute the `pairs` of the windows that end during a scenario run.

    Earlier windows belong to the historical run alone, so that they count once however many
    scenarios continue it.

    Parameters
    ----------
    historical
        Monthly SST of the historical run, which supplies the start of the first windows.
    scenario
        Monthly SST of the scenario run that continues it.
    reference
        The historical run's reference mean.
    """
    first = month_numbers(scenario)[0] // 12
    return pairs(splice(historical, scenario), reference).sel(year=slice(first, None))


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
