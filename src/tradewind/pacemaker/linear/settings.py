"""The `emulator` section for the built-in linear model."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from tradewind.climate.calendars import Years
from tradewind.pacemaker.emulator import Cost, Emulator, EmulatorSettings, Frequency, Setup
from tradewind.pacemaker.linear.model import LinearEmulator
from tradewind.settings import Period


class LinearSettings(EmulatorSettings):
    kind: Literal["linear"] = "linear"
    fit: Period = (1981, 2020)
    """The years of SST and height that it is fitted to: 20 or more."""
    sst_modes: int = Field(12, ge=2, le=40)
    """Leading EOFs of SST in its state."""
    height_modes: int = Field(30, ge=2, le=200)
    """Leading EOFs of height in its state: at most 60, unless it is daily."""
    daily: bool = False
    """Fit the atmosphere to daily height, and yield daily Z500."""

    @model_validator(mode="after")
    def _enough_data(self) -> Self:
        if self.fit[1] - self.fit[0] < 19:
            raise ValueError("`fit` must span 20 years or more")
        if self.height_modes > 60 and not self.daily:
            raise ValueError("`height_modes` above 60 need `daily: true`")
        return self

    def build(self, setup: Setup) -> Emulator:
        return LinearEmulator.from_bytes(setup.fitted)

    def offers(self) -> Mapping[str, Frequency]:
        return {"sst": "monthly", "z500": "daily" if self.daily else "monthly"}

    def baseline(self) -> Years:
        return self.fit

    def cost(self, members: int) -> Cost:
        return Cost(seconds=0.05 if self.daily else 0.005, map_bytes=13_000, memory_gb=4)
