"""What an experiment needs of an emulator, and how an emulator declares itself."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, Self, TypeVar

import numpy as np
import xarray as xr

from tradewind.climate.calendars import Years
from tradewind.climate.grids import Grid
from tradewind.pacemaker.nudging import Nudging
from tradewind.settings import Settings

State = TypeVar("State")
Arrays = dict[str, np.ndarray]
Frequency = Literal["daily", "monthly"]


@dataclass(frozen=True, eq=False)
class Cells:
    """Where an emulator holds SST: three arrays of one shape, which may be any."""

    lat: np.ndarray
    lon: np.ndarray
    """Degrees east, from 0 to 360."""
    sea: np.ndarray
    """False over land, which is never nudged."""


@dataclass(frozen=True)
class Variable:
    """One output. It is averaged in the emulator's own form, and then moved to a map."""

    long_name: str
    units: str
    grid: Grid
    to_grid: Callable[[np.ndarray], np.ndarray]
    """From (member, time, ...) to (member, time, *grid.shape). It may leave land missing."""
    rounding: float = 0
    """Maps are stored as multiples of this power of two, which compress well."""


@dataclass(frozen=True)
class Samples:
    """Each counts toward the day and the month that hold its time."""

    times: np.ndarray
    """Ascending datetime64, none after the step's end."""
    values: np.ndarray
    """Finite, by (member, time, ...). SST is in degC on the `Cells`, and Z500 in m."""


@dataclass(frozen=True)
class Step(Generic[State]):
    state: State
    end: np.datetime64
    fetch: Callable[[], Mapping[str, Samples]]
    """Every variable's samples. Another thread calls it while the next step runs."""


@dataclass(frozen=True)
class Member:
    number: int
    """From 1."""
    seed: int
    """Its own, and another in each experiment."""


class Emulator(Protocol[State]):
    """A coupled model that steps a batch of members. None may depend on the others."""

    @property
    def cells(self) -> Cells: ...

    @property
    def variables(self) -> Mapping[str, Variable]:
        """At least those of the `Setup`."""

    @property
    def provenance(self) -> Mapping[str, str]:
        """Attributes of all output. A run does not continue under others.

        `emulator` names the model. `stand_in`, if present, says why it is not the real one.
        """

    def start(
        self, members: Sequence[Member], time: np.datetime64, nudging: Nudging | None
    ) -> State:
        """The state at 00 UTC of a 1 January. Without nudging the run is free."""

    def step(self, state: State, time: np.datetime64, nudging: Nudging | None) -> Step[State]:
        """Advance from `time` by a year at most, nudging SST wherever it is passed on."""

    def save(self, state: State) -> Arrays:
        """All that `restore` needs, as arrays that later steps leave unchanged."""

    def restore(self, arrays: Arrays) -> State: ...


@dataclass(frozen=True)
class Setup:
    """What an emulator is built from."""

    variables: tuple[str, ...]
    """Those that each step must give: `sst`, `z500` and any that the user asked for."""
    device: str = "cpu"
    """`auto`, `cpu` or `cuda`."""
    load: Callable[[str], xr.DataArray] = dict[str, xr.DataArray]().__getitem__
    """Gives each of the declared `datasets` whole, at its own time step."""
    fitted: bytes = b""
    """The built-in linear model's parameters."""


@dataclass(frozen=True)
class Cost:
    """Rough figures, for `plan` and for a job's container."""

    seconds: float = 60
    """For one member and year."""
    map_bytes: int = 180_000
    """Of one stored map."""
    gpu: bool = False
    memory_gb: float = 8


class EmulatorSettings(Settings):
    """The `emulator` section. A subclass adds its own fields, and all are part of a run's key."""

    kind: str
    """`linear`, `dlesym`, or a subclass of this as `module:Class`."""

    @abstractmethod
    def build(self, setup: Setup) -> Emulator: ...

    def pinned(self) -> Self:
        """These settings with a hash of any files that they name, so that runs are keyed by it."""
        return self

    def offers(self) -> Mapping[str, Frequency]:
        """Its variables, each with the shortest mean that its samples allow."""
        return {"sst": "monthly", "z500": "monthly"}

    def datasets(self, members: Sequence[int]) -> list[str]:
        """What it loads to run these members: entries of `sources`, or parts as `entry/part`."""
        return []

    def baseline(self) -> Years:
        """The years that the forcing's anomalies are taken from, unless the user names others."""
        return 1900, 2009

    def cost(self, members: int) -> Cost:
        """When this many members run as one batch."""
        return Cost()
