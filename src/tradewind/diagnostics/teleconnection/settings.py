"""The settings of the teleconnection statistics."""

from pydantic import Field, NonNegativeInt

from tradewind.settings import SampleCount, Settings

OBSERVED = "observed"
"""The name of the reanalysis and the forcing among the experiments."""


class Statistics(Settings):
    samples: SampleCount = Field(2000, ge=100)
    """Resampled composites behind each 5-95% range."""
    seed: NonNegativeInt = 0
    north_of: float = Field(20, ge=-90, le=70)
    """The latitude beyond which the scorecard compares maps."""
    spectrum_years: int = Field(20, ge=5, le=100)
    """The length of the spectrum's segments."""
