"""The `feedback` section of the configuration."""

from typing import Self

from pydantic import Field, model_validator

from tradewind.feedback.network_settings import NetworkSettings
from tradewind.settings import Names, Period, Settings


class FeedbackSettings(Settings):
    models: Names
    """CMIP6 models. Each needs two historical members and a piClim-histall run."""
    products: Names
    """Entries of `sources` that hold surface temperature, monthly or annual."""
    members: int = Field(20, ge=2)
    """The most historical members of a model to use."""
    years: Period = (1871, 2014)
    """The models' years to learn from."""
    reference: Period = (1980, 1999)
    """Anomalies are from each record's own mean over these years."""
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="after")
    def _reference_is_learnt(self) -> Self:
        if self.reference[0] < self.years[0] or self.reference[1] > self.years[1]:
            raise ValueError("`reference` must lie within `years`")
        if self.years[1] - self.years[0] < 29:
            raise ValueError("`years` must span 30 years or more")
        return self
