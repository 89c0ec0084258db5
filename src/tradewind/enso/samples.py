"""Pairs of mean state and amplitude, from observations or from a model's runs."""

from collections.abc import Iterable, Iterator

import xarray as xr

from tradewind.climate.calendars import month_numbers, splice
from tradewind.climate.regions import nino34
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
