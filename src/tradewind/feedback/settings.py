"""The `feedback` section of the configuration."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from tradewind.feedback.network_settings import NetworkSettings
from tradewind.settings import Listed, MemberCount, Name, Names, Period, Settings, Year

Architecture = Literal["hpt0", "hpt1", "hpt2", "hpt3", "hpt4", "hpt5"]

_HPT0 = {"filters": (32, 32), "dense": (32, 16), "activation": "elu", "learning_rate": 1e-5}
ARCHITECTURES: dict[str, dict[str, Any]] = {
    "hpt0": _HPT0,
    "hpt1": _HPT0 | {"filters": (32, 32, 32)},
    "hpt2": _HPT0 | {"activation": "relu"},
    "hpt3": _HPT0 | {"dense": (16, 8)},
    "hpt4": _HPT0 | {"learning_rate": 1e-4},
    "hpt5": _HPT0 | {"filters": (16, 16)},
}
"""The network settings of each row of Table S3 of Van Loon et al."""


class FineTuning(Settings):
    """The amip-piForcing runs on which the networks are fine-tuned."""

    models: Names
    """CMIP6 models with an amip-piForcing run."""
    years: Period = (1870, 2014)
    block: int = Field(5, ge=1, le=10)
    """How many consecutive years share a role in the split. The paper splits single years."""


class Satellite(Settings):
    """Entries of `sources` with the global net flux and the forcing."""

    ceres: Name
    forcing: Name
    deep_c: Name | None = None
    """The net flux for the years before CERES."""


class Members(Settings):
    """An ensemble of one reconstruction, such as HadCRUT5's."""

    source: Name
    """An entry of `sources` whose parts are numbered from 1."""
    count: MemberCount = Field(200, ge=2)
    fill: Name | None = None
    """The entry of `sources` whose anomalies fill the gaps. Without one, their anomaly is 0."""


class Simulation(Settings):
    """The members of one experiment of one model, found through the `cmip6` section."""

    model: Name
    experiment: Name
    forcing: Name
    """`constant`, or the experiment whose mean fluxes are the forcing, such as piClim-histall."""
    years: Period
    members: MemberCount = 10
    """The largest number of members to use."""
    components: bool = False
    """Split the feedback into shortwave, longwave, clear sky and cloud. Needs rsutcs and rlutcs."""
    maps: bool = False
    """Also compute local feedbacks, which needs the fluxes as maps."""
    control: Name | None = None
    """The simulation that this one perturbs."""


class FeedbackSettings(Settings):
    """The settings of the radiative feedback study."""

    models: Names
    """CMIP6 models. Each needs two historical members and a piClim-histall run."""
    products: Names
    """Entries of `sources` that hold surface temperature, monthly or annual."""
    members: MemberCount = Field(20, ge=2)
    """The largest number of historical members to use from each model."""
    years: Period = (1871, 2014)
    """The first and last year of the historical runs to train on."""
    reference: Period = (1980, 1999)
    """Anomalies are from each record's own mean over these years."""
    network: NetworkSettings = NetworkSettings()
    fine_tuning: FineTuning | None = None
    sweep: Annotated[tuple[Architecture, ...], Listed] = ()
    """Architectures to train and score beside `network`."""
    leave_models_out: bool = False
    """Measure the error on an unseen model by training without each in turn, not by ridge."""
    pdo: Name | None = None
    """The entry of `sources` with the monthly PDO index."""
    without_years: Annotated[tuple[Year, ...], Listed] = Field((2015, 2016), max_length=10)
    """The years that one variant of the feedback leaves out of its regression."""
    periods: Annotated[tuple[Year, ...], Listed] = (1980, 2010)
    """The last years of the windows whose maps are differenced. The latest window is added."""
    weakened_since: Year = 2010
    """The last year of the window that the test of weakening starts from."""
    weakened_by: Year | None = None
    """The last year of the window that the test ends with. By default the latest."""
    block: int = Field(5, ge=1, le=10)
    """The block length of that test's bootstrap, in years."""
    seed: NonNegativeInt = 0
    """The random seed of the bootstraps and of the split of years for fine-tuning."""
    satellite: Satellite | None = None
    product_members: Members | None = None
    simulations: dict[Name, Simulation] = {}

    @property
    def sources(self) -> tuple[str, ...]:
        """Every entry of `sources` that the study reads."""
        names = [*self.products, self.pdo]
        if self.satellite:
            names += self.satellite.model_dump().values()
        if self.product_members:
            names += [self.product_members.source, self.product_members.fill]
        return tuple(name for name in names if name)

    @model_validator(mode="after")
    def _years_cover_the_reference_and_a_window(self) -> Self:
        spans = {f"simulations.{name}.years": s.years for name, s in self.simulations.items()}
        spans["years"] = self.years
        if self.fine_tuning:
            spans["fine_tuning.years"] = self.fine_tuning.years
        for place, (first, last) in spans.items():
            if self.reference[0] < first or self.reference[1] > last:
                raise ValueError(f"`reference` must lie within `{place}`")
            if last - first < 29:
                raise ValueError(f"`{place}` must span 30 years or more")
        return self

    @model_validator(mode="after")
    def _comparisons_are_possible(self) -> Self:
        for name, simulation in self.simulations.items():
            if simulation.control not in {None, *self.simulations} - {name}:
                raise ValueError(f"`simulations.{name}.control` must name another simulation")
        if self.weakened_by is not None and self.weakened_by <= self.weakened_since:
            raise ValueError("`weakened_by` must come after `weakened_since`")
        if self.leave_models_out and len(self.models) < 2:
            raise ValueError("`leave_models_out` needs two `models` or more")
        return self
