"""The `diagnostics` part of the `pacemaker` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from tradewind.settings import Listed, Name, Period, SampleCount, Settings
from tradewind.teleconnection.blocking.settings import BlockingSettings

OBSERVED = "observed"
"""The name of the reanalysis and the forcing among the experiments."""
Kind = Literal["pacemaker", "goga", "free", "control"]


class Statistics(Settings):
    samples: SampleCount = Field(2000, ge=100)
    """Resampled composites behind each 5-95% range."""
    seed: NonNegativeInt = 0
    north_of: float = Field(20, ge=-90, le=70)
    """The latitude beyond which the scorecard compares maps."""
    spectrum_years: int = Field(20, ge=5, le=100)
    """The length of the spectrum's segments."""


class Model(Settings):
    """Output of another model, to diagnose beside the emulator's."""

    kind: Kind
    """A `free` run takes the events of its own SST, and the others those of the forcing."""
    height: Annotated[tuple[Name, ...], Listed] = ()
    """Entries of `sources` with its Z500: one for each member, or one that yields members. By
    default the entry of the model's own name."""
    sst: Annotated[tuple[Name, ...], Listed] = ()
    """The same for its SST. By default the SST that the members of `height` come with, if any."""
    years: Period | None = None
    """By default the record's."""


class Diagnostics(Statistics):
    models: dict[Name, Model] = {}
    differences: tuple[tuple[Name, Name], ...] = ()
    """Pairs of experiments or models to subtract, beside those that are found by their kinds."""
    events: Literal["forcing", "own"] = "forcing"
    """Whose SST sets the events of pacemaker and GOGA runs."""
    daily_height: Name | None = None
    """The entry of `sources` with the reanalysis' daily Z500, if `height` is monthly."""
    blocking: BlockingSettings = BlockingSettings()

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if OBSERVED in self.models:
            raise ValueError(f"'{OBSERVED}' stands for the reanalysis. Give the model another name")
        if any(first == second for first, second in self.differences):
            raise ValueError("a pair of `differences` names the same thing twice")
        return self

    @property
    def statistics(self) -> Statistics:
        return Statistics(**self.model_dump(include=set(Statistics.model_fields)))

    @property
    def sources(self) -> list[str]:
        named = [s for name, m in self.models.items() for s in (*(m.height or [name]), *m.sst)]
        return [*named, *([self.daily_height] if self.daily_height else [])]
