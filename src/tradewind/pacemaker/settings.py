"""The settings of the pacemaker experiments."""

from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    SerializeAsAny,
    Tag,
    model_validator,
)

from tradewind.climate.calendars import Years
from tradewind.errors import place_in_user_code
from tradewind.pacemaker.emulator import EmulatorSettings, Frequency
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind.pacemaker.masks import BoxMask, FileMask
from tradewind.pacemaker.target import Interpolation
from tradewind.settings import Listed, MemberCount, Name, Period, Settings, YearCount

Experiment = Literal["free", "control", "goga", "pacemaker", "pacemaker-other"]
EXPERIMENTS: tuple[Experiment, ...] = get_args(Experiment)
"""Do not reorder these: an experiment's position enters the seeds of its members."""
NUDGED: tuple[Experiment, ...] = ("pacemaker", "pacemaker-other")
_BUILT_IN = {
    "linear": "tradewind.pacemaker.linear.settings:LinearSettings",
    "dlesym": "tradewind.pacemaker.dlesym.settings:DLESyMSettings",
}


def _by_kind(section: Any) -> Any:
    """Validate an `emulator` section with the settings class that its `kind` names."""
    section = {"kind": section} if isinstance(section, str) else section
    if not isinstance(section, dict):
        return section
    kind = str(section.get("kind", "linear"))
    kind = kind.lower() if kind.lower() in _BUILT_IN else kind
    if kind not in _BUILT_IN and ":" not in kind:
        raise ValueError("`kind` must be linear, dlesym, or your own settings as `module:Class`")
    try:
        found = resolve_name(_BUILT_IN.get(kind, kind))
    except Exception as error:  # importing runs the user's module, which may raise anything
        place = place_in_user_code(error)
        remedy = f"see {place}" if place else "install it, or put it beside the configuration"
        raise ValueError(f"`kind` cannot be imported ({error}); {remedy}") from None
    if not (isinstance(found, type) and issubclass(found, EmulatorSettings)):
        raise ValueError("`kind` must name a subclass of EmulatorSettings")
    if found.__abstractmethods__:
        raise ValueError("the class that `kind` names must define `build`")
    return found.model_validate(section | {"kind": kind})


def _mask_form(mask: Any) -> str:
    if isinstance(mask, str):
        return "name"
    return "file" if isinstance(mask, dict | FileMask) and "file" in dict(mask) else "box"


AnyEmulator = Annotated[
    SerializeAsAny[EmulatorSettings],
    BeforeValidator(_by_kind, json_schema_input_type=LinearSettings),
]
PacificMask = Literal["paper", "cesm2"]
Mask = Annotated[
    Annotated[PacificMask, Tag("name")]
    | Annotated[BoxMask, Tag("box")]
    | Annotated[FileMask, Tag("file")],
    Discriminator(_mask_form),
]


class FreeRun(Settings):
    """The length of the free run."""

    spin_up: YearCount = 80
    """The number of years that are run and discarded before those that are kept."""
    years: YearCount = Field(110, ge=1)
    """The number of years that are kept. They are dated from the first year of `record`."""


class Drift(Settings):
    """How far a 12-month area mean may move from that of a run's first year."""

    sst: PositiveFloat = 5.0
    """The largest drift of the area-mean SST, in K."""
    z500: PositiveFloat = 200.0
    """The largest drift of the area-mean 500 hPa height, in m."""


class PacemakerSettings(Settings):
    """The experiments to run, their emulator and their forcing."""

    sst: Name
    """The entry of `sources` with the observed SST, whose anomalies force the experiments."""
    height: Name
    """The entry of `sources` with a reanalysis' 500 hPa height, on a regular grid. The experiments
    are compared with it, and the linear model is fitted to it."""
    emulator: AnyEmulator = LinearSettings()
    """The model that runs the experiments. Its `kind` is `linear` (the default), `dlesym`, or your
    own subclass of `EmulatorSettings`, written as `module:Class`."""
    experiments: Annotated[tuple[Experiment, ...], Listed] | None = None
    """The experiments to run. By default all are run, but `pacemaker-other` only if `climatology`
    is set. With `[]` none is run, and the study only scores `diagnostics.models`."""
    record: Period = (1900, 2009)
    """The first and last year that are kept. Raising the last year extends the runs."""
    adjustment: YearCount = 10
    """The number of years of nudging that are run and discarded before `record`."""
    free: FreeRun = FreeRun()
    baseline: Period | None = None
    """The first and last year of the climatology that the forcing's anomalies are taken from. The
    default is the emulator's choice: 1900 to 2009, or for the linear model its `fit`."""
    climatology: Name | None = None
    """The entry of `sources` with another model's SST, such as `cesm2-lens2`. The mean of its
    members gives the climatology of `pacemaker-other`."""
    climatology_years: Period | None = None
    """The first and last year of `climatology` to average. The default is `baseline`."""
    event_winters: Period | None = None
    """The first and last winter that set the climatology, trend and threshold by which events are
    classified. By default they are those of `record`."""
    members: MemberCount = 10
    """The number of ensemble members of each experiment."""
    members_per_job: MemberCount = 10
    """How many members run as one batch. A smaller number spreads them over more jobs, and changes
    a result only by rounding."""
    seed: NonNegativeInt = 0
    """The random seed. A member depends on this seed, its experiment and its number."""
    mask: Mask = "paper"
    """Where SST is nudged: one of the two tropical Pacific masks, a box, or a file of weights."""
    nudging_days: PositiveFloat = 2.0
    """The time scale on which SST is restored to its target, in days. The paper gives none."""
    interpolation: Interpolation = "mean-preserving"
    """How monthly SST is interpolated in time. `mean-preserving` keeps each month's mean. `linear`,
    which the paper uses, damps the monthly means."""
    output: dict[str, Frequency] = {}
    """Further variables to store and diagnose, each with its frequency, such as `{t2m: daily, t850:
    monthly}`. `{z500: monthly}` leaves out daily Z500."""
    max_drift: Drift = Drift()
    """How far a 12-month area mean may move from that of a run's first year before the run is
    stopped."""

    @model_validator(mode="after")
    def _check_experiments_and_output(self) -> Self:
        if "pacemaker-other" in (self.experiments or ()) and not self.climatology:
            raise ValueError("`pacemaker-other` needs `climatology`, a source of a model's SST")
        if coupled := [name for name in self.experiments or () if name not in self.possible]:
            raise ValueError(
                f"the emulator has no ocean, so it cannot run `{coupled[0]}`. "
                "Choose `goga` or `control`"
            )
        offers = self.emulator.offers()
        for name, frequency in self.output.items():
            if offers.get(name) not in ("daily", frequency):
                offered = ", ".join(f"{each} {name}" for name, each in offers.items())
                raise ValueError(
                    f"`output` asks for {frequency} {name}; the emulator has {offered}"
                )
        return self

    @property
    def sources(self) -> tuple[str, ...]:
        """The entries of `sources` that the experiments read."""
        parts = self.emulator.datasets(range(1, self.members + 1))
        parts = [*parts, *self.emulator.traits().forcings.values()] if self.chosen else []
        named = (self.sst, self.height, self.climatology, *(p.partition("/")[0] for p in parts))
        return tuple(dict.fromkeys(filter(None, named)))

    @property
    def possible(self) -> tuple[Experiment, ...]:
        """The experiments that the emulator can run."""
        return ("control", "goga") if self.emulator.traits().atmosphere_only else EXPERIMENTS

    @property
    def chosen(self) -> tuple[Experiment, ...]:
        """The experiments to run. The free run is among them if another needs its climatology."""
        usual = EXPERIMENTS[: 5 if self.climatology else 4]
        wanted = set(usual if self.experiments is None else self.experiments)
        if wanted & {"control", "pacemaker"}:
            wanted.add("free")
        return tuple(name for name in self.possible if name in wanted)

    @property
    def kept(self) -> dict[str, Frequency]:
        """The frequency of each stored variable. A daily one is also stored monthly."""
        return {"sst": "monthly", "z500": self.emulator.offers()["z500"], **self.output}

    def years(self, experiment: Experiment) -> tuple[int, Years]:
        """Return the year that an experiment starts in, and the first and last year that it keeps.

        Parameters
        ----------
        experiment
            The experiment's name.
        """
        first = self.record[0]
        if experiment == "free":
            return first - self.free.spin_up, (first, first + self.free.years - 1)
        # With prescribed SST only the atmosphere has to adjust, for which a year is enough.
        lead = self.adjustment if experiment in NUDGED else min(self.adjustment, 1)
        return first - lead, self.record
