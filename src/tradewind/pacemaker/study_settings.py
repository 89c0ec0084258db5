"""The `pacemaker` section: the experiments' settings, and how they are diagnosed."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tradewind.diagnostics.blocking.settings import BlockingSettings
from tradewind.diagnostics.teleconnection.settings import OBSERVED, Region, Statistics
from tradewind.pacemaker.settings import EXPERIMENTS, PacemakerSettings
from tradewind.settings import Listed, Name, Period, Settings

Kind = Literal["pacemaker", "goga", "free", "control"]


class Model(Settings):
    """Output of another model, to diagnose beside the emulator's."""

    kind: Kind
    """How the model's SST was set. A `free` run is composited on the events of its own SST, and the
    others on those of the forcing."""
    height: Annotated[tuple[Name, ...], Listed] = ()
    """Entries of `sources` with its Z500: one for each member, or one that yields members. By
    default the entry of the model's own name."""
    sst: Annotated[tuple[Name, ...], Listed] = ()
    """Entries of `sources` with its SST. Only a run that takes its own events needs it. By default
    it is the SST that comes with `height`, if any."""
    years: Period | None = None
    """The first and last year to diagnose. By default they are those of `record`."""
    fields: dict[Name, Annotated[tuple[Name, ...], Listed]] = {}
    """For each further field, its entries of `sources`, in the order of `height`."""


class OtherField(Settings):
    """How a field other than Z500 and SST is scored."""

    reference: Name | None = None
    """The entry of `sources` with the observed field. A field without one has a response but no
    scores."""
    level: float | None = Field(None, gt=0, le=1100)
    """The pressure level to pick, in hPa, for sources with several levels."""
    region: Region | None = None
    """The south, north, west and east edges of the region of this field's scores, in degrees."""


def _by_reference(given: object) -> object:
    return {"reference": given} if isinstance(given, str) else given


class Diagnostics(Statistics):
    """What the experiments are compared with, and how they are tested."""

    models: dict[Name, Model] = {}
    """Other models to diagnose, under names of your choice."""
    fields: dict[Name, Annotated[OtherField, BeforeValidator(_by_reference)]] = {}
    """How each field other than Z500 and SST is scored. `{pr: gpcp}` is short for `{pr: {reference:
    gpcp}}`."""
    differences: tuple[tuple[Name, Name], ...] = ()
    """Further pairs of experiments or models to subtract. These are always computed: each
    experiment minus the observations, each pacemaker minus `goga`, `pacemaker` minus
    `pacemaker-other`, and `free` minus each free model."""
    events: Literal["forcing", "own"] = "forcing"
    """Whose SST sets the events of pacemaker and GOGA runs. With `own`, each member takes the
    events of its own SST, as in the paper."""
    daily_height: Name | None = None
    """The entry of `sources` with the reanalysis' daily Z500, for blocking. It is needed only if
    `height` is monthly."""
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
        """The entries of `sources` that the other models and the other references come from."""
        named = [s for name, m in self.models.items() for s in (*(m.height or [name]), *m.sst)]
        named += [s for m in self.models.values() for sources in m.fields.values() for s in sources]
        others = (self.daily_height, *(field.reference for field in self.fields.values()))
        return [*named, *filter(None, others)]


class PacemakerStudySettings(PacemakerSettings):
    """The `pacemaker` section: the experiments, and how they are diagnosed."""

    diagnostics: Diagnostics = Diagnostics()

    @property
    def diagnosed(self) -> tuple[str, ...]:
        """The chosen experiments, except a free run that is made only for its climatology."""
        return self.experiments or self.chosen

    @property
    def other_fields(self) -> list[str]:
        """The fields besides Z500 and SST that the runs store or another model has."""
        named = [field for model in self.diagnostics.models.values() for field in model.fields]
        stored = self.kept if self.chosen else ()
        return [name for name in dict.fromkeys([*stored, *named]) if name not in ("z500", "sst")]

    @model_validator(mode="after")
    def _fields_exist(self) -> Self:
        named = [field for model in self.diagnostics.models.values() for field in model.fields]
        for field in (*self.diagnostics.fields, *named):
            if field in ("z500", "sst"):
                raise ValueError(f"`fields` names '{field}', which `height` and `sst` give already")
            if field not in self.other_fields:
                raise ValueError(
                    f"`diagnostics.fields` names '{field}', which no run stores. "
                    "Add it to `output`, or to the `fields` of a model"
                )
        return self

    @model_validator(mode="after")
    def _cases_exist(self) -> Self:
        if not (self.chosen or self.diagnostics.models):
            raise ValueError(
                "with no `experiments`, `diagnostics.models` must name a model to score"
            )
        models, known = self.diagnostics.models, (*self.diagnosed, *self.diagnostics.models)
        if taken := [name for name in models if name in EXPERIMENTS]:
            raise ValueError(f"'{taken[0]}' is an experiment. Give the model another name")
        for name in {name for pair in self.diagnostics.differences for name in pair} - {OBSERVED}:
            if name not in known:
                raise ValueError(f"`differences` names '{name}'; choose from {', '.join(known)}")
        return self
