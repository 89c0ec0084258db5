"""The `enso` section of the configuration."""

from typing import Annotated, Literal

from pydantic import Field

from tradewind.enso.network.settings import EnsembleSettings
from tradewind.settings import Listed, Names, Period, Settings

Scenario = Literal["ssp126", "ssp245", "ssp370", "ssp585"]


class EnsoSettings(Settings):
    models: Names
    """CMIP6 models. Each trains one ensemble, and needs two historical members."""
    observations: Names
    """Entries of `sources` that hold SST. They set the weights."""
    scenarios: Annotated[tuple[Scenario, ...], Listed, Field(min_length=1)] = ("ssp585",)
    """The headline is for the highest of them, which every model must have."""
    variable: Literal["tos", "tas"] = "tos"
    """`tas` lets air temperature stand in for SST, and the release says so."""
    members: int = Field(3, ge=2)
    """The most members of a model to use. The second validates and the others train."""
    control: bool = False
    """Also train on piControl."""
    reference: Period = (1870, 2014)
    """The mean of these years is taken from every input. All records must hold them."""
    horizon: int = Field(2100, ge=2044)
    """The last year of the headline's window."""
    network: EnsembleSettings = EnsembleSettings()
