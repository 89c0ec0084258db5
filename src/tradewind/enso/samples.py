"""Pairs of mean state and amplitude, from observations or from a model's runs."""

from collections.abc import Iterable, Iterator

import xarray as xr

from tradewind.climate.calendars import month_numbers, splice
from tradewind.climate.regions import nino34
from tradewind.cmip6 import is_scenario
from tradewind.enso.amplitude import amplitude
from tradewind.enso.mean_state import mean_state


def pairs(sst: xr.DataArray, reference: xr.DataArray) -> xr.Dataset:
    """`mean_state` and `amplitude` of each window of monthly SST on the Pacific grid."""
    return xr.Dataset(
        {"mean_state": mean_state(sst, reference), "amplitude": amplitude(nino34(sst))}
    )


def branch(historical: xr.DataArray, scenario: xr.DataArray, reference: xr.DataArray) -> xr.Dataset:
    """The windows that end in a scenario. Earlier ones belong to its historical run alone."""
    first = month_numbers(scenario)[0] // 12
    return pairs(splice(historical, scenario), reference).sel(year=slice(first, None))


def stack(runs: Iterable[tuple[str, str, xr.Dataset]]) -> xr.Dataset:
    """The windows of runs, given with their member and experiment, along `sample`."""

    def labelled() -> Iterator[xr.Dataset]:
        for member, experiment, windows in runs:
            count = windows.year.size
            yield windows.swap_dims(year="sample").assign_coords(
                member=("sample", [member] * count), experiment=("sample", [experiment] * count)
            )

    return xr.concat(list(labelled()), "sample", join="exact")


def trajectory(series: xr.Dataset, member: str, scenario: str) -> xr.Dataset:
    """One member's samples by `year`, through its historical run and on through a scenario."""
    own = series.isel(sample=(series.member == member).values)
    future = (own.experiment == scenario).values
    past = (own.experiment == "historical").values & (
        own.year.values < own.year[future].min().item()
    )
    return own.isel(sample=past | future).swap_dims(sample="year").reset_coords(drop=True)


def trajectories(stacked: xr.Dataset) -> xr.Dataset:
    """A trajectory for each `scenario`, of the first member among those that go furthest."""
    scenarios = sorted({name for name in stacked.experiment.values if is_scenario(name)})
    paths = []
    for scenario in scenarios:
        own = (stacked.experiment == scenario).values
        member = stacked.member.values[own][stacked.year.values[own].argmax()]
        paths.append(trajectory(stacked, member, scenario))
    return xr.concat(paths, xr.DataArray(scenarios, dims="scenario"), join="outer")


def split(stacked: xr.Dataset, validation: str) -> tuple[xr.Dataset, xr.Dataset]:
    """Training samples, and the validation member with all its branches."""
    held = (stacked.member == validation).values
    return stacked.isel(sample=~held), stacked.isel(sample=held)
