"""What an experiment needs of an emulator."""

from typing import Protocol, TypeVar

import numpy as np

from tradewind.climate.grids import Grid
from tradewind.pacemaker.nudging import Nudging

State = TypeVar("State")


class Emulator(Protocol[State]):
    """A coupled model that steps a batch of members."""

    @property
    def ocean(self) -> Grid: ...

    @property
    def air(self) -> Grid: ...

    @property
    def climatology(self) -> np.ndarray:
        """Its own SST in degC for each calendar month."""

    def start(self, seeds: list[np.random.SeedSequence]) -> State:
        """One member for each seed. A member depends on its seed alone."""

    def advance(
        self, state: State, month: np.datetime64, nudging: Nudging
    ) -> tuple[State, np.ndarray, np.ndarray]:
        """Run one month, nudging wherever SST passes from the ocean to the atmosphere.

        Returns the new state, and the month's mean SST in degC and Z500 in m for each member.
        """
