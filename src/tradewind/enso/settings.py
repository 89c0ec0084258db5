"""The `enso` section of the configuration."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from tradewind.climate.indices import Edges, sst_index
from tradewind.climate.windows import LENGTH
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.errors import TradewindError
from tradewind.settings import (
    Listed,
    MemberCount,
    Name,
    Names,
    Period,
    SampleCount,
    Settings,
    WindowLength,
    Year,
    YearCount,
)

Scenario = Literal["ssp126", "ssp245", "ssp370", "ssp585"]

# NorESM is built on CESM, and CAMS and NESM on MPI-ESM's atmosphere.
_INSTITUTIONS = (
    *("ACCESS-*", "AWI-*", "BCC-*", "CanESM*", "CESM* Nor[CE]*", "CMCC-*", "CNRM-*", "E3SM-*"),
    *("EC-Earth*", "FGOALS-*", "GFDL-*", "GISS-*", "HadGEM* UKESM*", "INM-*", "IPSL-*", "MIROC*"),
    *("MPI-ESM* CAMS-* NESM*", "MRI-*"),
)


def _known(choice: str | Edges) -> str | Edges:
    try:
        sst_index(choice)
    except TradewindError as error:
        raise ValueError(str(error).rstrip(".")) from error
    return choice


IndexChoice = Annotated[str | Edges, AfterValidator(_known)]


class OcclusionSettings(Settings):
    """The `enso.occlusion` section: the test of where the mean state matters to a network."""

    windows: SampleCount = Field(16, ge=0)
    """The maximum number of evenly spaced windows from each period. 0 turns occlusion off."""
    patch: PositiveInt = 1
    """The side, in cells, of the square that is set to zero."""


class CharacterSettings(Settings):
    """The `enso.character` section: ENSO's nonlinearity and the SST trends of the two boxes."""

    years: Period = (1950, 2014)
    """The years over which the nonlinearity and the SST trends are measured."""
    detrend: bool = True
    """Remove each cell's linear trend before finding the principal components."""


class OceanSettings(Settings):
    """The `enso.ocean` section: the Bjerknes index of each ocean that the configuration ingests."""

    reanalysis: Name = "soda"
    """The entry of `sources`, with the recipe `soda`, that the models are compared with."""
    years: Period = (1980, 2014)
    """The years over which the index is computed."""
    future: Period = (2066, 2100)
    """The years of the headline scenario, for the change in the thermocline-wind coupling."""
    isotherm: float = 20
    """The temperature in degC whose depth marks the thermocline in the Bjerknes index."""


class EnsoSettings(Settings):
    """The settings of the ENSO study."""

    models: Names
    """CMIP6 models. Each trains one ensemble, and needs two historical members."""
    observations: Names
    """Entries of `sources` that hold SST. They set the weights."""
    scenarios: Annotated[tuple[Scenario, ...], Listed, Field(min_length=1)] = ("ssp585",)
    """The emission scenarios. The headline is for the highest, which every model must have."""
    variable: Literal["tos", "tas"] = "tos"
    """The CMIP6 variable. `tas` uses air temperature instead of SST, and the release says so."""
    index: IndexChoice = "nino34"
    """The index whose amplitude is projected: `nino34`, `nino3`, `nino4`, `relative-nino34`, or the
    south, north, west and east edges of a box in degrees."""
    window: WindowLength = LENGTH
    """The years in the window of each amplitude and mean state."""
    members: MemberCount = Field(3, ge=2)
    """The maximum number of members per model. The second validates and the others train."""
    control: bool = False
    """Also train on piControl."""
    control_years: YearCount = Field(300, ge=100)
    """The most years of piControl to ingest and train on, from its start. The paper has 300."""
    reference: Period = (1870, 2014)
    """The years whose mean SST is subtracted from every input, and whose mean observed amplitude is
    the base of the projection. All records must cover them."""
    horizon: Year = Field(2100, ge=2044)
    """The last year of the headline's window."""
    network: EnsembleSettings = EnsembleSettings()
    stop_on: Literal["validation", "observations"] = "validation"
    """The data for early stopping. The paper uses `observations`: skill is then in sample and never
    declared, and every change in the observations retrains the networks."""
    pooled: bool = True
    """Also train one ensemble on all models together, if there are several."""
    pooled_stride: PositiveInt = 1
    """The pooled ensemble learns from every n-th window."""
    level: float = Field(0.9, gt=0, lt=1)
    """The probability of the predictive interval."""
    significance: float = Field(0.05, gt=0, lt=1)
    """The largest p-value at which skill is declared, and at which the networks enter the
    headline."""
    surrogates: SampleCount = Field(1999, ge=99)
    """The number of random series, unrelated to the mean state, that give the p-values."""
    institutions: tuple[str, ...] = _INSTITUTIONS
    """For each family of related models, patterns of their names, separated by spaces. The tests on
    left-out models leave out the truth's whole family."""
    occlusion: OcclusionSettings = OcclusionSettings()
    character: CharacterSettings = CharacterSettings()
    ocean: OceanSettings = OceanSettings()

    @property
    def headline_scenario(self) -> str:
        """The scenario with the strongest forcing, which is also the last by name."""
        return max(self.scenarios)
