"""Choosing the version of one run on one grid."""

from dataclasses import dataclass, replace

import numpy as np

from tradewind.climate.calendars import Years, name_months
from tradewind.cmip6 import HISTORICAL, Origin, Request
from tradewind.sources import File
from tradewind_recipes.cmip6.offers import Offer, Place

EXTENDED = "ssp585"
"""The experiment that is taken for as many years as it has, up to 2300."""
USUAL_END = 2100
_FULL_YEARS = {HISTORICAL: (1850, 2014), EXTENDED: (2015, 2300)}


@dataclass(frozen=True)
class Choice:
    """A version, any later version that continues it, and the consecutive months to use."""

    offers: tuple[Offer, ...]
    months: np.ndarray

    @property
    def years(self) -> Years:
        """Its first and last complete year."""
        return int(-(-self.months[0] // 12)), int((self.months[-1] + 1) // 12 - 1)

    def length(self, within: Years | None) -> int:
        """Count its months within a period.

        Parameters
        ----------
        within
            The first and last year, or None to count all months.
        """
        first, last = within or (-np.inf, np.inf)
        return int(((self.months // 12 >= first) & (self.months // 12 <= last)).sum())

    @property
    def files(self) -> tuple[File, ...]:
        """The files that hold any of its months."""
        parts = (part for offer in self.offers for part in offer.contents().parts)
        return tuple(part.file for part in parts if np.isin(part.months, self.months).any())

    @property
    def origin(self) -> Origin:
        """Its grid label and versions, and its years if only part of it is used."""
        uses_all = self.months.size == sum(offer.months.size for offer in self.offers)
        versions = tuple(f"v{offer.version}" for offer in self.offers if offer.version)
        first = self.offers[0]
        return Origin(first.grid, versions, None if uses_all else self.years, first.entry)


def choose(offers: list[Offer], request: Request) -> tuple[Choice | None, list[str]]:
    """Choose the best complete, unretracted version of a run.

    The best one holds most of the experiment. Among equals the user's files come first, then the
    newest version, from the catalogue before ESGF.

    Parameters
    ----------
    offers
        The versions of one run on one grid. There must be at least one.
    request
        Gives the years that the run must hold.

    Returns
    -------
    choice
        The version and months to use, or None if no version qualifies.
    problems
        A description of each problem with the versions that were tried.
    """
    experiment = offers[0].run.experiment
    years = request.experiments[experiment]
    useful = years if request.trim else _FULL_YEARS.get(experiment, years)
    beyond = any(span and span[1] > USUAL_END for span in (years, useful))
    best: Choice | None = None
    problems: dict[Offer, str] = {}
    for offer in sorted(offers, key=lambda o: (o.place != Place.ARCHIVE, -o.version, o.place)):
        if offer.retracted:
            problems[offer] = "is retracted"
            continue
        if fault := offer.contents().fault:
            problems[offer] = fault
            continue
        chain = (offer, *(_continuation(offer, offers) if beyond else ()))
        held = np.concatenate([link.months for link in chain])
        if problem := _coverage_problem(held, years):
            problems[offer] = problem
            continue
        choice = Choice(chain, _contiguous(held, years, request.trim) if years else held)
        if choice.months.size < held.size and not request.trim:
            first, last = choice.years
            problems[offer] = f"{_coverage_problem(held, None)} and is used for {first}-{last} only"
        if best is None or choice.length(useful) > best.length(useful):
            best = choice
        # Nothing can be longer, so the remaining versions need not be opened.
        if useful and best.length(useful) == 12 * (useful[1] - useful[0] + 1):
            break
    # A continuation lacks the earlier years by design, which is not worth reporting.
    continuing = {offer.path for offer in best.offers[1:]} if best else ()
    if best and (most := request.most_years.get(experiment)):
        best = replace(best, months=best.months[best.months < 12 * (best.years[0] + most)])
    return best, [f"{o} {problem}" for o, problem in problems.items() if o.path not in continuing]


def _continuation(base: Offer, offers: list[Offer]) -> tuple[Offer, ...]:
    """Find a later version that continues `base` from January 2101, if there is one.

    Some centres published the years after 2100 alone, as a later version. Those continue the
    version before them. A version that repeats earlier years may be a new simulation, so no part of
    it is joined to another.
    """
    end = USUAL_END * 12 + 11
    found: tuple[Offer, ...] = ()
    if base.version and base.months.size and base.months[-1] == end:
        later = [offer for offer in offers if offer.version > base.version and not offer.retracted]
        for offer in sorted(later, key=lambda o: (o.version, -o.place)):
            if (offer.months <= end).any():
                break
            if offer.months.size and offer.months[0] == end + 1:
                longest = not found or offer.months.size >= found[0].months.size
                found = (offer,) if longest else found
    return found


def _coverage_problem(held: np.ndarray, years: Years | None) -> str | None:
    """Describe missing months (within `years`, if given) or repeated ones, or return None."""
    if not held.size:
        return "has no files that can be downloaded and verified"
    first, stop = (years[0] * 12, years[1] * 12 + 12) if years else (held[0], held[-1] + 1)
    if (absent := np.setdiff1d(np.arange(first, stop), held)).size:
        return f"lacks {name_months(absent)}"
    if (twice := np.unique(held[1:][np.diff(held) == 0])).size:
        return f"holds {name_months(twice)} twice"
    return None


def _contiguous(held: np.ndarray, years: Years, trim: bool) -> np.ndarray:
    """Return the months to use: `years` if trimming, or else the gap-free stretch around them.

    If the run has gaps, that stretch is cut to complete years.
    """
    if trim:
        return np.arange(years[0] * 12, years[1] * 12 + 12)
    stretches = np.split(held, np.flatnonzero(np.diff(held) > 1) + 1)
    if len(stretches) == 1:
        return held
    months = next(stretch for stretch in stretches if stretch[-1] >= years[1] * 12)
    return np.arange(-(-months[0] // 12) * 12, (months[-1] + 1) // 12 * 12)
