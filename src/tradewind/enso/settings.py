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
    """The occlusion test, which shows where the mean state matters to a network."""

    windows: SampleCount = Field(16, ge=0)
    """The most windows, evenly spaced, that are tested in each period. 0 turns occlusion off."""
    patch: PositiveInt = 1
    """The side, in cells, of the square that is set to zero."""


class CharacterSettings(Settings):
    """How ENSO's nonlinearity and the central and eastern Pacific's SST trends are measured."""

    years: Period = (1950, 2014)
    """The years over which the nonlinearity and the SST trends are measured."""
    detrend: bool = True
    """Whether to remove each cell's linear trend before the nonlinearity is measured."""


class OceanSettings(Settings):
    """The Bjerknes index, which is computed for each ocean that the configuration ingests."""

    reanalysis: Name = "soda"
    """The entry of `sources`, with the recipe `soda`, that the models are compared with."""
    years: Period = (1980, 2014)
    """The historical years over which the Bjerknes index is computed, five or more."""
    future: Period = (2066, 2100)
    """The years of the headline scenario, for the change in the thermocline-wind coupling."""
    isotherm: float = 20
    """The temperature in degC whose depth marks the thermocline in the Bjerknes index."""


class EnsoSettings(Settings):
    """The ENSO study, which projects the amplitude of ENSO."""

    models: Names
    """CMIP6 models, or your own from `cmip6.runs`. Each trains one ensemble of networks. It needs
    two historical members, one of which continues into the highest scenario."""
    observations: Names
    """Entries of `sources` that hold observed SST. They give the base of the projection and the
    weights of the networks."""
    scenarios: Annotated[tuple[Scenario, ...], Listed, Field(min_length=1)] = ("ssp585",)
    """The emission scenarios. The headline is for the highest, which every model must have. The
    paper uses all four."""
    variable: Literal["tos", "tas"] = "tos"
    """The CMIP6 variable. `tas` uses air temperature instead of SST, and the release says so."""
    index: IndexChoice = "nino34"
    """The index whose amplitude is projected: `nino34`, `nino3`, `nino4`, `relative-nino34`, or a
    box as `[south, north, west, east]` in degrees. If it reaches beyond the tropical Pacific, each
    run is ingested on the global grid too."""
    window: WindowLength = LENGTH
    """The years in the window of each amplitude and mean state, at least 10."""
    members: MemberCount = Field(3, ge=2)
    """The most members to use from each model. The second is held out for validation, and the
    others are trained on."""
    control: bool = False
    """Whether to train on piControl too, as the paper does."""
    control_years: YearCount = Field(300, ge=100)
    """The most years of piControl to ingest and train on, from its start. The paper has 300."""
    reference: Period = (1870, 2014)
    """The years whose mean SST is subtracted from every input, and whose mean observed amplitude is
    the base of the projection. All records must cover them."""
    horizon: Year = Field(2100, ge=2044)
    """The last year of the headline's window."""
    network: EnsembleSettings = EnsembleSettings()
    stop_on: Literal["validation", "observations"] = "validation"
    """The data whose error decides when training stops. `validation` is the held-out member. The
    paper uses `observations`: skill is then in sample and never declared, and every change in the
    observations retrains the networks."""
    pooled: bool = True
    """Whether to train one more ensemble on all models together, if there are several. It costs as
    much as all the others."""
    pooled_stride: PositiveInt = 1
    """With a stride of n, the pooled ensemble trains on every n-th window."""
    level: float = Field(0.9, gt=0, lt=1)
    """The probability that the projection's interval should hold the true amplitude."""
    significance: float = Field(0.05, gt=0, lt=1)
    """The largest p-value at which skill is declared, and at which the networks enter the
    headline."""
    surrogates: SampleCount = Field(1999, ge=99)
    """The number of random series, unrelated to the mean state, that give the p-values."""
    institutions: tuple[str, ...] = _INSTITUTIONS
    """The families of related models, which the tests on left-out models leave out together. Each
    entry holds the name patterns of one family, separated by spaces, such as `HadGEM* UKESM*`. A
    model that matches none is its own family."""
    occlusion: OcclusionSettings = OcclusionSettings()
    character: CharacterSettings = CharacterSettings()
    ocean: OceanSettings = OceanSettings()

    @property
    def headline_scenario(self) -> str:
        """The scenario with the strongest forcing, which is also the last by name."""
        return max(self.scenarios)
