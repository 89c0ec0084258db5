"""The `enso` section of the configuration."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from tradewind.enso.network.settings import EnsembleSettings
from tradewind.settings import Listed, MemberCount, Name, Names, Period, SampleCount, Settings, Year

Scenario = Literal["ssp126", "ssp245", "ssp370", "ssp585"]


_INSTITUTIONS = (
    *("ACCESS-*", "AWI-*", "BCC-*", "CanESM*", "CESM*", "CMCC-*", "CNRM-*", "E3SM-*", "EC-Earth*"),
    *("FGOALS-*", "GFDL-*", "GISS-*", "HadGEM* UKESM*", "INM-*", "IPSL-*", "MIROC*", "MPI-ESM*"),
    *("MRI-*", "Nor[CE]*"),
)


class OcclusionSettings(Settings):
    windows: SampleCount = Field(16, ge=0)
    """The most mean states of each period, evenly spaced. 0 leaves occlusion out."""
    patch: PositiveInt = 1
    """The side, in cells, of the square that is set to zero."""


class CharacterSettings(Settings):
    years: Period = (1950, 2014)
    """Of the nonlinearity and of the SST trends."""
    detrend: bool = True
    """Remove each cell's linear trend before finding the principal components."""


class OceanSettings(Settings):
    """The Bjerknes index is computed for whichever oceans the configuration ingests."""

    reanalysis: Name = "soda"
    """The entry of `sources`, with the recipe `soda`, that the models are compared with."""
    years: Period = (1980, 2014)
    future: Period = (2066, 2100)
    """Years of the headline's scenario, for the change in the thermocline-wind coupling."""
    isotherm: float = 20
    """The temperature in degC whose depth stands for the thermocline's."""


class EnsoSettings(Settings):
    models: Names
    """CMIP6 models. Each trains one ensemble, and needs two historical members."""
    observations: Names
    """Entries of `sources` that hold SST. They set the weights."""
    scenarios: Annotated[tuple[Scenario, ...], Listed, Field(min_length=1)] = ("ssp585",)
    """The headline is for the highest of them, which every model must have."""
    variable: Literal["tos", "tas"] = "tos"
    """`tas` lets air temperature stand in for SST, and the release says so."""
    members: MemberCount = Field(3, ge=2)
    """The most members of a model to use. The second validates and the others train."""
    control: bool = False
    """Also train on piControl."""
    reference: Period = (1870, 2014)
    """The mean of these years is taken from every input. All records must hold them."""
    horizon: Year = Field(2100, ge=2044)
    """The last year of the headline's window."""
    network: EnsembleSettings = EnsembleSettings()
    stop_on: Literal["validation", "observations"] = "validation"
    """`observations` is the paper's way. Skill is then in sample and never declared, and every
    change in the observations trains the networks again."""
    pooled: bool = True
    """Also train one ensemble on all models together, if there are several."""
    pooled_stride: PositiveInt = 1
    """The pooled ensemble learns from every so-manyth window."""
    level: float = Field(0.9, gt=0, lt=1)
    """The probability of the predictive interval."""
    significance: float = Field(0.05, gt=0, lt=1)
    """The largest p-value at which skill is declared."""
    surrogates: SampleCount = Field(1999, ge=99)
    """Series without any link to the mean state, from which the p-values are counted."""
    institutions: tuple[str, ...] = _INSTITUTIONS
    """For each institution, patterns of its models' names, parted by spaces. Model-as-truth
    leaves out the truth's siblings."""
    occlusion: OcclusionSettings = OcclusionSettings()
    character: CharacterSettings = CharacterSettings()
    ocean: OceanSettings = OceanSettings()

    @property
    def headline_scenario(self) -> str:
        return max(self.scenarios)
