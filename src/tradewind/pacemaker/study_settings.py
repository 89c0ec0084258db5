"""The `pacemaker` section: the experiments' settings, and how they are diagnosed."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.diagnostics.teleconnection.settings import OBSERVED, Statistics
from tradewind.pacemaker.settings import EXPERIMENTS, PacemakerSettings
from tradewind.settings import Listed, Name, Period, Settings

Kind = Literal["pacemaker", "goga", "free", "control"]


class Model(Settings):
    """Output of another model, to diagnose beside the emulator's."""

    kind: Kind
    """A `free` run takes the events of its own SST, and the others those of the forcing."""
    height: Annotated[tuple[Name, ...], Listed] = ()
    """Entries of `sources` with its Z500: one for each member, or one that yields members. By
    default the entry of the model's own name."""
    sst: Annotated[tuple[Name, ...], Listed] = ()
    """Entries of `sources` with its SST. By default the SST that comes with `height`, if any."""
    years: Period | None = None
    """The years to diagnose. By default those of `record`."""


class Diagnostics(Statistics):
    """What the experiments are compared with, and how they are tested."""

    models: dict[Name, Model] = {}
    """Other models to diagnose, under names of your choice."""
    differences: tuple[tuple[Name, Name], ...] = ()
    """Pairs of experiments or models to subtract, in addition to the paper's pairs."""
    events: Literal["forcing", "own"] = "forcing"
    """Whose SST sets the events of pacemaker and GOGA runs."""
    daily_height: Name | None = None
    """The entry of `sources` with the reanalysis' daily Z500, if `height` is monthly."""
    blocking: BlockingSettings = BlockingSettings()

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if OBSERVED in self.models:
            raise ValueError(f"'{OBSERVED}' is the reanalysis' name. Give the model another name")
        if any(first == second for first, second in self.differences):
            raise ValueError("a pair of `differences` names the same experiment or model twice")
        return self

    @property
    def statistics(self) -> Statistics:
        """Only the statistical settings, so that adding a model changes no other case's key."""
        return Statistics(**self.model_dump(include=set(Statistics.model_fields)))

    @property
    def sources(self) -> list[str]:
        """The entries of `sources` that the other models and the daily reanalysis come from."""
        named = [s for name, m in self.models.items() for s in (*(m.height or [name]), *m.sst)]
        return [*named, *([self.daily_height] if self.daily_height else [])]


class PacemakerStudySettings(PacemakerSettings):
    """The `pacemaker` section: the experiments, and how they are diagnosed."""

    diagnostics: Diagnostics = Diagnostics()

    @property
    def diagnosed(self) -> tuple[str, ...]:
        """The chosen experiments, except a free run that is made only for its climatology."""
        return self.experiments or self.chosen

    @model_validator(mode="after")
    def _cases_exist(self) -> Self:
        models, known = self.diagnostics.models, (*self.diagnosed, *self.diagnostics.models)
        if taken := [name for name in models if name in EXPERIMENTS]:
            raise ValueError(f"'{taken[0]}' is an experiment. Give the model another name")
        for name in {name for pair in self.diagnostics.differences for name in pair} - {OBSERVED}:
            if name not in known:
                raise ValueError(f"`differences` names '{name}'; choose from {', '.join(known)}")
        return self
