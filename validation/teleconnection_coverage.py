"""How often the ranges hold a perfect model, and tell a faulty one apart, in the SYNTHETIC world.

Every trial has its own "observations": 45 winters with other weather over the same ocean or, for
free runs, over an ocean of their own. Its ensemble is drawn from the records of the other trials.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from tradewind.climate.calendars import winter_means
from tradewind.climate.reader import read
from tradewind.climate.regions import nino34
from tradewind.diagnostics.enso_events import classify
from tradewind.diagnostics.scorecard.table import departure, scored
from tradewind.diagnostics.teleconnection.bootstrap import interval, outside
from tradewind.diagnostics.teleconnection.scores import area_mean, pool, scored_areas, scores
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.variables import RANGED
from tradewind.diagnostics.teleconnection.winters import Winters
from tradewind.synthetic.runs import Run
from tradewind.synthetic.world import World
from validation.harness import Row

TRIALS, FORCED_TRIALS = 400, 1200
"""Trials share their records, so the sampling error is larger than that of independent ones."""
YEARS = (1979, 2024)
_WORLD = World(seed=1, ocean_spacing=10, air_spacing=15)
_SETTINGS = Statistics(samples=500)
_REGION = _SETTINGS.scored_region()


def _maps(run: Run, draw: int = 0, gain: float = 1) -> xr.DataArray:
    return winter_means(read(_WORLD.weather(run, draw, gain).monthly(YEARS)))


def _events(run: Run) -> xr.Dataset:
    return classify(nino34(read(_WORLD.sst(run, YEARS))))


def _trials(
    records: list[Winters], members: int, count: int
) -> Iterator[tuple[list[Winters], Winters]]:
    random = np.random.default_rng(members)
    for at in range(count):
        others = random.choice(np.delete(np.arange(len(records)), at), members, replace=False)
        yield [records[other] for other in others], records[at]


def _scorecards(
    records: list[Winters], members: int, count: int, fault: Callable[[Winters], Winters] = replace
) -> xr.Dataset:
    rows = []
    for model, observed in _trials(records, members, count):
        found = scores(pool(map(fault, model), observed, _REGION), _REGION, _SETTINGS)
        rows.append([float(values) for values in found.values() if not values.ndim])
    names = [name for name in found if not found[name].ndim]
    return xr.Dataset({n: ("trial", v) for n, v in zip(names, np.transpose(rows), strict=True)})


def within(found: xr.Dataset, label: str, table: str) -> Iterator[Row]:
    """Yield how often each score of a perfect model is in its range, and the flagged area."""
    for name in scored(found):
        share = 100 * float((departure(found, name) == 0).mean())
        yield Row(f"{label}-{name}".replace("_", "-"), share, f"{RANGED[name]} in range, %", table)
    if "share_outside_range" in found:
        flagged = 100 * float(found.share_outside_range.mean())
        yield Row(f"{label}-flagged", flagged, "Area outside the prediction interval, %", table)


def _papers_share(records: list[Winters], members: int) -> float:
    shares = []
    for model, observed in _trials(records, members, TRIALS // 4):
        maps = xr.concat([member.maps for member in model], "member")
        limits = interval(
            Winters.of(maps, observed.events.isel(member=0)), observed.counts, _SETTINGS
        )
        beyond = abs(outside(observed.composite(), limits.lower, limits.upper))
        shares.append(area_mean(beyond, scored_areas(observed, beyond, _REGION)))
    return 100 * float(np.mean(shares))


def run() -> Iterator[Row]:
    """Score perfect models of 1, 3 and 10 members, and two models with a wrong response."""
    ocean = _WORLD.observed()
    events, response = _events(ocean), _maps(ocean) - _maps(ocean, gain=0)
    forced = [Winters.of(_maps(ocean, draw), events) for draw in range(FORCED_TRIALS)]
    for members in (1, 3, 10):
        label, table = (
            f"forced-{members}",
            f"SYNTHETIC: a perfect forced model, {members} member(s)",
        )
        found = _scorecards(forced, members, FORCED_TRIALS)
        yield from within(found, label, table)
        biased = 100 * float((found.share_biased > 0).mean())
        yield Row(f"{label}-biased", biased, "Trials with any q of at most 0.05, %", table)
        papers = _papers_share(forced, members)
        yield Row(f"{label}-papers", papers, "Area outside the paper's bootstrap range, %", table)

    def adding(change: xr.DataArray) -> Callable[[Winters], Winters]:
        return lambda member: replace(member, maps=member.maps + change)

    for members in (1, 10):
        table = f"SYNTHETIC: a faulty forced model, {members} member(s)"
        strong = _scorecards(forced, members, TRIALS // 4, adding(0.5 * response))
        shifted = _scorecards(forced, members, TRIALS // 4, adding(response.roll(lon=1) - response))
        holds = (strong.amplitude_ratio_lower <= 1.5) & (strong.amplitude_ratio_upper >= 1.5)
        for name, found, meaning in (
            ("strong", departure(strong, "amplitude_ratio") > 0, "1.5x: amplitude above the range"),
            ("interval", holds, "1.5x: the ratio's own interval holds 1.5"),
            (
                "shifted",
                departure(shifted, "pattern_correlation") < 0,
                "15 degrees east: correlation below",
            ),
        ):
            yield Row(f"{name}-{members}", 100 * float(found.mean()), f"{meaning}, %", table)

    runs = (_WORLD.observed(member=member + 1) for member in range(TRIALS))
    free = [Winters.of(_maps(each), _events(each), forced=False) for each in runs]
    for members in (1, 3, 10):
        table = f"SYNTHETIC: a perfect free model, {members} member(s)"
        yield from within(_scorecards(free, members, TRIALS), f"free-{members}", table)
