"""Scoring the linear model on winters that its fit has not seen.

The observed composite O is a sum over winters, and so a sum of one part O_b for each block of
years. The model's composite P resembles O partly because it was fitted to the same weather. Fitting
it again without block b gives P_b, which knows nothing of the weather in O_b. So

    r = sum_b cov(P_b, O_b) / sqrt(var(P_b) var(O))

is the pattern correlation with the same composite that a model trained on other years is scored
against. Merely running each block's years with its own fit would not do: the composite of that run
has still seen every winter, through the other blocks.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years, month_numbers
from tradewind.climate.grids import Grid
from tradewind.climate.regions import Box
from tradewind.climate.seasons import Season
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.pacemaker.emulator import Frequency, Member, Training
from tradewind.pacemaker.linear.model import LinearEmulator
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.recorder import Run
from tradewind.pacemaker.runner import simulate

BLOCKS = 5


def blocks(fit: Years) -> list[Years]:
    """Split the winters that a fit has seen any part of into consecutive blocks.

    Parameters
    ----------
    fit
        The first and last year of the fit. A winter is labelled by the year of its first month.
    """
    winters = np.array_split(np.arange(fit[0] - 1, fit[1] + 1), BLOCKS)
    return [(int(block[0]), int(block[-1])) for block in winters]


def without(training: Training, winters: Years, season: Season) -> Training:
    """Leave out some winters, each with the 12 months that are centred on it.

    Parameters
    ----------
    training
        The observations of the whole fit.
    winters
        The first and last winter to leave out.
    season
        The months that are scored. A "winter" has the year of the first of them.
    """
    offset = season.first_month - 1 - (12 - season.length) // 2

    def kept(field: xr.DataArray) -> xr.DataArray:
        winter = (month_numbers(field) - offset) // 12
        return field[(winter < winters[0]) | (winter > winters[1])]

    def sst() -> xr.DataArray:
        # Only the cells of the whole fit, so that one nudging serves every fit.
        months = training.sst()
        return kept(months).where(months.notnull().all("time"))

    return replace(
        training,
        sst=sst,
        height=lambda: kept(training.height()),
        daily_height=lambda: (part for part in map(kept, training.daily_height()) if part.size),
    )


def forced_height(model: LinearEmulator, nudging: Nudging, years: Years) -> xr.DataArray:
    """Return monthly Z500 in m without any noise, which is the mean of an infinite ensemble.

    Parameters
    ----------
    model
        A fitted model.
    nudging
        The SST restoring of the experiment.
    years
        The first and last year to run.
    """
    ocean, air = (replace(part, noise=0 * part.noise) for part in (model.sst, model.height))
    written: list[tuple[np.ndarray, np.ndarray]] = []

    def write(_: str, __: Frequency, times: np.ndarray, maps: np.ndarray) -> None:
        written.append((times.astype("datetime64[s]"), maps[0]))

    run = Run((Member(1, 0),), years[0], years, nudging, {"z500": "monthly"})
    simulate(replace(model, sst=ocean, height=air), run, write)
    time, maps = map(np.concatenate, zip(*written, strict=True))
    coords, dims = {"time": time} | air.grid.coords, ("time", *air.grid.dims)
    return xr.DataArray(maps, coords, dims, "z500", {"frequency": "mon", "units": "m"})


def correlation(
    observed: Winters, seen: xr.DataArray, unseen: Mapping[Years, xr.DataArray], region: Box
) -> float:
    """Return the cross-validated pattern correlation r of the formula above.

    Parameters
    ----------
    observed
        The winters of the reanalysis that are scored.
    seen
        The model's composite P, which serves for the winters outside all blocks.
    unseen
        The composite P_b of each block, by its first and last winter.
    region
        The region to compare.
    """
    theirs, maps, grid = observed.composite(), observed.maps, Grid.of(seen)
    used = region.contains(grid) & (seen + theirs).notnull().values
    inside = [(maps.winter >= first) & (maps.winter <= last) for first, last in unseen]
    rest = ~sum(inside, xr.zeros_like(maps.winter)).astype(bool)
    shared = own = 0.0
    for ours, winters in zip([*unseen.values(), seen], [*inside, rest], strict=True):
        # With the other winters at the mean, the composite is this block's part of it.
        part = replace(observed, maps=maps.where(winters, maps.mean("winter"))).composite()
        covariance = np.cov(ours.values[used], part.values[used], aweights=grid.areas[used])
        shared += covariance[0, 1]
        own += covariance[0, 0] * float(winters.mean())
    variance = np.cov(theirs.values[used], aweights=grid.areas[used])
    return float(np.clip(shared / np.sqrt(own * variance), -1, 1))
