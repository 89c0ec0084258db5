"""Choosing one model's members, and one grid for each of their variables."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from tradewind.cmip6 import HISTORICAL, Request, Run, is_scenario, member_order
from tradewind_recipes.cmip6 import versions
from tradewind_recipes.cmip6.offers import Offer
from tradewind_recipes.cmip6.versions import EXTENDED, USUAL_END, Choice
from tradewind_recipes.transfer import in_parallel

Note = tuple[Run | None, str]
"""A sentence for the user on what was left out, and its run if it is about a single one."""


@dataclass
class Outcome:
    """The runs chosen for one member, and the problems found with those and its other runs."""

    chosen: dict[Run, Choice] = field(default_factory=dict)
    problems: dict[Run, list[str]] = field(default_factory=dict)

    @property
    def last_year(self) -> int:
        """The last year that all its chosen ssp585 runs reach, or 0 if it has none."""
        ends = (c.years[1] for run, c in self.chosen.items() if run.experiment == EXTENDED)
        return min(ends, default=0)


def select(model: str, offers: list[Offer], request: Request) -> tuple[list[Choice], list[Note]]:
    """Choose one model's members, and the grid and version of each of their runs.

    Scenarios use the same members as the historical experiment. Members are chosen separately for
    each other experiment.

    Parameters
    ----------
    model
        The model's name.
    offers
        Its offers from all places.
    request
        What is asked for.

    Returns
    -------
    choices
        One for each chosen run.
    notes
        Why runs, versions or members were left out.
    """
    asked = list(request.experiments)
    paired = [e for e in asked if HISTORICAL in asked and (e == HISTORICAL or is_scenario(e))]
    choices: list[Choice] = []
    notes: list[Note] = []
    for experiment in asked:
        offered = {offer.run.variable for offer in offers if offer.run.experiment == experiment}
        if absent := [variable for variable in request.variables if variable not in offered]:
            notes.append((None, f"{model} {experiment}: no member has {', '.join(absent)}"))
    for experiments in (paired, *([e] for e in asked if e not in paired)):
        group = _ExperimentGroup([o for o in offers if o.run.experiment in experiments], request)
        kept = group.best_members()
        group.refuse_passing_losses(kept)
        choices += [choice for member in kept for choice in group.evaluated[member].chosen.values()]
        notes += group.explain(model, kept)
    return choices, notes


def _score(runs: Collection[Run]) -> tuple[int, int]:
    """Rank a member's runs: first by the number of historical ones, then by their total."""
    return sum(run.experiment == HISTORICAL for run in runs), len(runs)


class _ExperimentGroup:
    """Experiments that share members. Files are opened only for members that may be chosen."""

    def __init__(self, offers: list[Offer], request: Request) -> None:
        self.request = request
        self.listed: dict[str, dict[Run, list[Offer]]] = {}
        for offer in sorted(offers, key=lambda offer: member_order(offer.run.member)):
            self.listed.setdefault(offer.run.member, {}).setdefault(offer.run, []).append(offer)
        self.evaluated: dict[str, Outcome] = {}

    def best_members(self) -> list[str]:
        """Choose the members with the most complete runs, preferring low numbers among equals."""
        kept: list[str] = []
        count = self.request.members
        ranked = sorted(self.listed, key=self._max_score, reverse=True)
        in_parallel(self._evaluate, ranked[:count])
        for member in ranked:
            # No later member can beat the worst one kept, so their files need not be opened.
            if len(kept) == count and self._max_score(member) <= self._score(kept[-1]):
                break
            if self._evaluate(member).chosen:
                kept = sorted([*kept, member], key=self._score, reverse=True)[:count]
        extended = any(self._evaluate(member).last_year > USUAL_END for member in kept)
        # Often only one member runs beyond 2100. It takes the last place if it is as complete.
        if kept and not self.request.trim and not extended:
            others = (member for member in self.listed if member not in kept)
            kept[-1] = next((m for m in others if self._goes_further(m, kept[-1])), kept[-1])
        return kept

    def refuse_passing_losses(self, kept: list[str]) -> None:
        """Raise an error if an incomplete listing has cost a run that nothing else replaces."""
        full = len(kept) == self.request.members
        for member, outcome in self.evaluated.items():
            if full and member not in kept and self._max_score(member) <= self._score(kept[-1]):
                continue
            for run in outcome.problems.keys() - outcome.chosen.keys():
                for offer in self.listed[member][run]:
                    if not offer.retracted and (contents := offer.contents()).passing:
                        raise offer.failure(f"the index {contents.fault}. Retry later.")

    def explain(self, model: str, kept: list[str]) -> Iterator[Note]:
        """Yield a note for each run with problems, and for each group of members not chosen."""
        usual = {(run.experiment, run.variable) for runs in self.listed.values() for run in runs}
        label = f"{model} {', '.join(sorted({experiment for experiment, _ in usual}))}"
        groups: dict[str, list[str]] = {}
        for member, runs in self.listed.items():
            outcome = self.evaluated.get(member, Outcome())
            for run, problems in outcome.problems.items():
                used = outcome.chosen.get(run) if member in kept else None
                verdict = f"taken ({used.origin})" if used else "left out"
                yield run, f"{run.path} is {verdict}: {'; '.join(problems)}"
            absent = usual - {(run.experiment, run.variable) for run in runs}
            lack = f"no {', '.join(map(' '.join, sorted(absent)))}"
            if member in kept and absent:
                yield None, f"{model} {member}: {lack}"
            elif member not in kept and (outcome.chosen or not outcome.problems):
                reason = lack if absent else f"no more than {self.request.members} are asked for"
                groups.setdefault(reason, []).append(member)
        for reason, members in groups.items():
            yield None, f"{label}: {', '.join(members)} left out: {reason}"

    def _score(self, member: str) -> tuple[int, int]:
        return _score(self._evaluate(member).chosen)

    def _max_score(self, member: str) -> tuple[int, int]:
        """Return the score that a member would have if all its listed runs were complete."""
        return _score(self.listed[member])

    def _goes_further(self, member: str, rival: str) -> bool:
        """Return whether a member is as complete as its rival and runs beyond 2100."""
        extended = (o for run, o in self.listed[member].items() if run.experiment == EXTENDED)
        offers = (offer for group in extended for offer in group if not offer.retracted)
        return (
            self._max_score(member) >= self._score(rival)
            and any((offer.months // 12 > USUAL_END).any() for offer in offers)
            and self._evaluate(member).last_year > USUAL_END
            and self._score(member) == self._score(rival)
        )

    def _evaluate(self, member: str) -> Outcome:
        if member not in self.evaluated:
            outcome = Outcome()
            for variable in self.request.variables:
                runs = {r: o for r, o in self.listed[member].items() if r.variable == variable}
                found = _on_best_grid(runs, self.request)
                outcome.chosen |= found.chosen
                outcome.problems |= found.problems
            self.evaluated[member] = outcome
        return self.evaluated[member]


def _on_best_grid(runs: dict[Run, list[Offer]], request: Request) -> Outcome:
    """Choose the grid with the most complete runs. Mixing grids would put a jump in the record."""
    offers = [offer for group in runs.values() for offer in group]
    offers.sort(key=lambda o: (o.place, o.grid != "gn", o.grid))
    best = Outcome()
    problems: dict[Run, list[str]] = {}
    for grid in dict.fromkeys(offer.grid for offer in offers):
        found = Outcome()
        for run in runs:
            if on_grid := [offer for offer in runs[run] if offer.grid == grid]:
                choice, rejections = versions.choose(on_grid, request)
                found.chosen |= {run: choice} if choice else {}
                problems.setdefault(run, []).extend(rejections)
        if HISTORICAL in request.experiments and not _score(found.chosen)[0]:
            for run in [run for run in found.chosen if is_scenario(run.experiment)]:
                problems[run].append(f"its member has no complete historical run on {grid}")
                del found.chosen[run]
        if (len(found.chosen), found.last_year) > (len(best.chosen), best.last_year):
            best = found
        # Stop once all runs are complete, unless another grid might continue ssp585 beyond 2100.
        if len(best.chosen) == len(runs) and (request.trim or not 0 < best.last_year <= USUAL_END):
            break
    for run in runs.keys() - best.chosen.keys():
        if not problems.get(run):
            problems[run] = ["it is not on the grid of its member's other runs"]
    return Outcome(best.chosen, {run: problems[run] for run in runs if problems.get(run)})
