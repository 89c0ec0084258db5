"""What is asked of CMIP6 and what was found. The recipes do the searching."""

import re
from dataclasses import dataclass, field
from typing import Literal

from tradewind.settings import Settings
from tradewind.sources import File, Ingest, Locations, Source


class Archives(Settings):
    """The `cmip6` section: where model output is found."""

    files: Locations = ()
    """Patterns of files named as CMIP6 names them, or tables of their global means."""


@dataclass(frozen=True)
class Request:
    """What a study wants."""

    models: tuple[str, ...]
    experiments: dict[str, tuple[int, int] | None]
    """Each with the years that a run must hold, if any."""
    variables: tuple[str, ...]
    members: int
    """The most members of one model that it will use."""


@dataclass(frozen=True, order=True)
class Run:
    """One variable of one simulation."""

    model: str
    experiment: str
    member: str
    variable: str


@dataclass
class Inventory:
    """The runs that can be had, and the reason for each that was left out."""

    runs: dict[Run, tuple[File, ...]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def members(self, model: str, experiment: str, *variables: str) -> list[str]:
        """The members that have all these variables, in the order r1, r2, ..., r10."""
        named = {run.member for run in self.runs}
        found = [
            member
            for member in named
            if all(Run(model, experiment, member, v) in self.runs for v in variables)
        ]
        return sorted(found, key=lambda m: ([int(n) for n in re.findall(r"\d+", m)], m))

    def ingest(self, run: Run, grid: Literal["pacific", "global", "mean"]) -> Ingest:
        """The dataset of a run, for work on this grid."""
        return Ingest(
            name=f"cmip6/{run.model}/{run.experiment}/{run.member}/{run.variable}-{grid}",
            source=Source(recipe="cmip6", variable=run.variable, grid=grid),
            located=self.runs[run],
            expect={
                "source_id": run.model,
                "experiment_id": run.experiment,
                "variant_label": run.member,
            },
            shrink_only=True,
        )
