"""The settings of the teleconnection statistics."""

from pydantic import Field, NonNegativeInt

from tradewind.settings import SampleCount, Settings

OBSERVED = "observed"
"""The name under which the reanalysis and the forcing SST are listed with the experiments."""


class Statistics(Settings):
    """The settings of the bootstrap, the scorecard and the spectrum."""

    samples: SampleCount = Field(2000, ge=100)
    """The number of resampled composites behind each 5-95% range."""
    seed: NonNegativeInt = 0
    """The seed of the bootstrap."""
    north_of: float = Field(20, ge=-90, le=70)
    """The scorecard compares maps north of this latitude."""
    spectrum_years: int = Field(20, ge=5, le=100)
    """The length of the spectrum's segments, in years."""
