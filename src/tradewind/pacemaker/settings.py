"""The `pacemaker` section of the configuration."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tradewind.settings import Name, Period, Settings


class LinearSettings(Settings):
    """The built-in linear inverse model."""

    fit: Period = (1981, 2020)
    """The years of SST and height that it is fitted to: 20 or more."""
    sst_modes: int = Field(12, ge=2, le=40)
    """Leading EOFs of SST in its state."""
    height_modes: int = Field(30, ge=2, le=60)
    """Leading EOFs of height in its state."""

    @model_validator(mode="after")
    def _long_enough(self) -> Self:
        if self.fit[1] - self.fit[0] < 19:
            raise ValueError("`fit` must span 20 years or more")
        return self


class PacemakerSettings(Settings):
    sst: Name
    """The entry of `sources` whose anomalies force the experiment."""
    height: Name
    """The entry of `sources` with 500 hPa height, to fit the emulator and to compare with."""
    record: Period = (1900, 2009)
    """The years that are kept."""
    adjustment: NonNegativeInt = 10
    """Years of nudging before the record."""
    event_winters: Period | None = None
    """The winters that set the events' climatology, trend and threshold; by default all."""
    members: PositiveInt = 10
    seed: NonNegativeInt = 0
    nudging_days: PositiveFloat = 2.0
    """The time scale of the restoring."""
    emulator: LinearSettings = LinearSettings()

    @property
    def forced(self) -> tuple[int, int]:
        return self.record[0] - self.adjustment, self.record[1]
