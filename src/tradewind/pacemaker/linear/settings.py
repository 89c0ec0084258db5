"""The `emulator` section for the built-in linear model."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from tradewind.climate.calendars import Years
from tradewind.pacemaker.emulator import (
    Cost,
    Emulator,
    EmulatorSettings,
    Frequency,
    Setup,
    Training,
    Traits,
)
from tradewind.pacemaker.linear import fitting
from tradewind.pacemaker.linear.model import LinearEmulator
from tradewind.settings import Period


class LinearSettings(EmulatorSettings):
    """The settings of the built-in linear inverse model, selected by `kind: linear`."""

    kind: Literal["linear"] = "linear"
    """Selects the built-in linear inverse model."""
    fit: Period = (1981, 2020)
    """The first and last year of SST and height that the model is fitted to. They must span 20
    years or more."""
    sst_modes: int = Field(12, ge=2, le=40)
    """The number of leading EOFs of SST in the model's state."""
    height_modes: int = Field(30, ge=2, le=200)
    """The number of leading EOFs of height in the model's state. More than 60 need `daily`."""
    daily: bool = False
    """Whether to step the atmosphere by days and output daily Z500. This needs a daily `height`,
    and has been tested only on synthetic daily data."""

    @model_validator(mode="after")
    def _enough_data(self) -> Self:
        if self.fit[1] - self.fit[0] < 19:
            raise ValueError("`fit` must span 20 years or more")
        if self.height_modes > 60 and not self.daily:
            raise ValueError("`height_modes` above 60 needs `daily: true`")
        return self

    def build(self, setup: Setup) -> Emulator:
        """Load the model that the fitting job stored.

        Parameters
        ----------
        setup
            Holds the fitted parameters in `fitted`.
        """
        return LinearEmulator.from_bytes(setup.fitted)

    def traits(self) -> Traits:
        """Return the years of the fit as its training years."""
        return Traits(training_years=self.fit)

    def fit_parameters(self, training: Training) -> bytes:
        """Fit the model, and return its parameters in the safetensors format.

        Parameters
        ----------
        training
            The SST and height of the years of `fit`.
        """
        return fitting.fit(training, self.sst_modes, self.height_modes, self.daily).to_bytes()

    def offers(self) -> Mapping[str, Frequency]:
        """Return the finest frequency of each output. Z500 is daily only if `daily` is set."""
        return {"sst": "monthly", "z500": "daily" if self.daily else "monthly"}

    def baseline(self) -> Years:
        """Return the years of the fit, so that the forcing and the model share a climatology."""
        return self.fit

    def cost(self, members: int) -> Cost:
        """Estimate the time, storage and memory of a run.

        Parameters
        ----------
        members
            The size of the batch, which does not change the estimate.
        """
        return Cost(seconds=0.05 if self.daily else 0.005, map_bytes=13_000, memory_gb=4)
