"""The interface between an experiment and an emulator, and the base of an emulator's settings."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, Protocol, Self, TypeVar

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.climate.grids import Grid
from tradewind.pacemaker.clock import CALENDARS, Time
from tradewind.pacemaker.nudging import Nudging
from tradewind.settings import Settings

State = TypeVar("State")
Arrays = dict[str, np.ndarray]
Frequency = Literal["daily", "monthly"]


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells on which an emulator holds SST: three arrays that share any one shape."""

    lat: np.ndarray
    """Degrees north."""
    lon: np.ndarray
    """Degrees east, from 0 to 360."""
    sea: np.ndarray
    """False over land, which a pacemaker never nudges."""
    land_is_read: bool = False
    """Whether the atmosphere reads SST over land too. GOGA and control runs then prescribe it in
    every cell, and land is filled as earth2studio fills it."""


@dataclass(frozen=True)
class Variable:
    """One output variable. It is averaged in the emulator's own layout, and then regridded."""

    long_name: str
    units: str
    grid: Grid
    to_grid: Callable[[np.ndarray], np.ndarray]
    """Converts (member, time, ...) to (member, time, *grid.shape). It may leave land missing."""
    rounding: float = 0
    """Maps are rounded to multiples of this power of two, to compress well. 0 keeps them exact."""


@dataclass(frozen=True)
class Samples:
    """One variable's values from one step. Each counts toward the day and month of its time."""

    times: np.ndarray
    """Ascending times on the emulator's calendar, none after the step's end."""
    values: np.ndarray
    """Finite, by (member, time, ...). SST is in degC on the `Cells`, and Z500 in m."""


@dataclass(frozen=True)
class Step(Generic[State]):
    """The result of advancing an emulator once."""

    state: State
    """The state at `end`."""
    end: Time
    fetch: Callable[[], Mapping[str, Samples]]
    """Returns every variable's samples. Another thread calls it while the next step runs."""


@dataclass(frozen=True)
class Member:
    """One member of an ensemble."""

    number: int
    """Counted from 1."""
    seed: int
    """Differs between members, and between experiments."""


class Emulator(Protocol[State]):
    """A model that steps a batch of members. No member may depend on the others."""

    @property
    def cells(self) -> Cells:
        """Where it holds SST. The mask and the target of the nudging are on these cells."""

    @property
    def variables(self) -> Mapping[str, Variable]:
        """Its output variables by name, including at least those that the `Setup` asks for."""

    @property
    def provenance(self) -> Mapping[str, str]:
        """Attributes for all its output. A run refuses to resume if they have changed.

        `emulator` names the model. `stand_in`, if present, says why it is not the real one.
        """

    def start(self, members: Sequence[Member], time: Time, nudging: Nudging | None) -> State:
        """Return the initial state of a batch.

        Parameters
        ----------
        members
            The members to run together, each with its seed.
        time
            00 UTC on a 1 January: a `datetime64`, or a cftime date if `Traits.calendar` is set.
        nudging
            The SST restoring, or None in a free run.
        """

    def step(self, state: State, time: Time, nudging: Nudging | None) -> Step[State]:
        """Advance by at most a year, nudging the SST wherever the model passes it on.

        Parameters
        ----------
        state
            The state at `time`.
        time
            The start of the step.
        nudging
            The SST restoring, or None in a free run.
        """

    def save(self, state: State) -> Arrays:
        """Return all that `restore` needs, as arrays that later steps leave unchanged.

        Parameters
        ----------
        state
            The state to checkpoint. Another thread stores the arrays during the next step.
        """

    def restore(self, arrays: Arrays) -> State:
        """Rebuild a state, from which the run continues as if it had never stopped.

        Parameters
        ----------
        arrays
            What `save` returned.
        """


@dataclass(frozen=True)
class Setup:
    """What an emulator is built from."""

    variables: tuple[str, ...]
    """The variables that each step must give: `sst`, `z500` and any that the user asked for."""
    device: str = "cpu"
    """`auto`, `cpu` or `cuda`."""
    load: Callable[[str], xr.DataArray] = dict[str, xr.DataArray]().__getitem__
    """Loads all of one of the declared `datasets`, at its own time step."""
    fitted: bytes = b""
    """What `fit_parameters` returned, if the emulator has that method."""
    forcings: Mapping[str, Callable[..., np.ndarray]] = field(default_factory=dict)
    """Each of `Traits.forcings` as a function, of `(time)` for a series or `(time, cells)` for a
    map. Free and control runs get the mean seasonal cycle of the baseline years."""


@dataclass(frozen=True)
class Traits:
    """What an emulator declares about itself."""

    training_years: Years | None = None
    """The first and last year of the observations that it learnt from, or is to be fitted to."""
    calendar: str = "standard"
    """With `noleap`, `all_leap` or `360_day`, all its times are cftime dates of that calendar."""
    forcings: Mapping[str, str] = field(default_factory=dict)
    """The entry of `sources` behind each forcing besides SST, by a name of its own choice."""
    atmosphere_only: bool = False
    """Whether it has no ocean. It then runs only with SST that is prescribed in every cell."""

    def __post_init__(self) -> None:
        if self.calendar not in CALENDARS:
            raise ValueError(f"the emulator's `calendar` must be one of {', '.join(CALENDARS)}")
        if (years := self.training_years) and (len(years) != 2 or years[0] > years[1]):
            raise ValueError("the emulator's `training_years` must be its first and last year")


@dataclass(frozen=True)
class Training:
    """The observations of the training years. Each is loaded when its function is called."""

    sst: Callable[[], xr.DataArray]
    """Monthly SST in degC, by (time, lat, lon)."""
    height: Callable[[], xr.DataArray]
    """Monthly 500 hPa height in m, by (time, lat, lon)."""
    daily_height: Callable[[], Iterable[xr.DataArray]]
    """Yields the daily height, some years at a time."""
    load: Callable[[str], xr.DataArray]
    """Loads the source of one of `Traits.forcings`, or a dataset that `datasets([])` names."""
    device: str = "cpu"
    """`auto`, `cpu` or `cuda`."""


@dataclass(frozen=True)
class Cost:
    """Rough estimates that size a job's container, and serve `plan` until they are measured."""

    seconds: float = 60
    """The running time for one member and one model year."""
    map_bytes: int = 180_000
    """The size of one stored map."""
    gpu: bool = False
    memory_gb: float = 8


class EmulatorSettings(Settings):
    """The `emulator` section. A subclass adds its own fields, and all are part of a run's key."""

    kind: str
    """`linear`, `dlesym`, or your own subclass of `EmulatorSettings` as `module:Class`."""

    @abstractmethod
    def build(self, setup: Setup) -> Emulator:
        """Load or create the emulator. This is called inside the job that runs it.

        Parameters
        ----------
        setup
            The variables to give, the device, and access to the declared `datasets`.
        """

    def traits(self) -> Traits:
        """Return its training years, calendar and other forcings, and whether it has an ocean."""
        return Traits()

    def fit_parameters(self, training: Training) -> bytes:
        """Fit the emulator, and return its parameters in any format. `build` gets them back.

        Define this only if the study is to fit it. That happens once, in a job of its own.

        Parameters
        ----------
        training
            The study's `sst` and `height` over `Traits.training_years`.
        """
        raise NotImplementedError

    def pinned(self) -> Self:
        """Return these settings with a hash of any files that they name, to key the runs by."""
        return self

    def offers(self) -> Mapping[str, Frequency]:
        """Return its variables, each with the shortest mean that its samples allow."""
        return {"sst": "monthly", "z500": "monthly"}

    def datasets(self, members: Sequence[int]) -> list[str]:
        """Return the datasets that it loads: entries of `sources`, or their parts as `entry/part`.

        Parameters
        ----------
        members
            The numbers of the members that are to run, counted from 1.
        """
        return []

    def baseline(self) -> Years:
        """Return the default years of the climatology that the forcing's anomalies refer to."""
        return 1900, 2009

    def cost(self, members: int) -> Cost:
        """Estimate the time, storage and memory of a run.

        Parameters
        ----------
        members
            How many members run as one batch.
        """
        return Cost()


def is_fitted(emulator: EmulatorSettings) -> bool:
    """Return whether an emulator defines `fit_parameters`.

    Parameters
    ----------
    emulator
        The `emulator` section.
    """
    return type(emulator).fit_parameters is not EmulatorSettings.fit_parameters
