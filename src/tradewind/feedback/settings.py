"""The `feedback` section of the configuration."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from tradewind.feedback.network_settings import NetworkSettings
from tradewind.settings import (
    Listed,
    Locations,
    MemberCount,
    Name,
    Names,
    Period,
    Settings,
    WindowLength,
    Year,
)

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
AMIP_MODELS = (
    *("CanESM5", "CESM2", "CNRM-CM6-1", "HadGEM3-GC31-LL"),
    *("IPSL-CM6A-LR", "MIROC6", "MRI-ESM2-0", "TaiESM1"),
)
"""The eight models whose amip-piForcing runs Van Loon et al. use."""

_OFF = BeforeValidator(lambda value: None if value is False else value)
"""Lets `false` switch a part off, as `null` does."""


class FineTuning(Settings):
    """The amip-piForcing runs on which the networks are fine-tuned."""

    models: Names | None = None
    """CMIP6 models with an amip-piForcing run. By default those of the study's `models` that have
    one or, if none has, those of the paper's eight that can be found."""
    years: Period = (1870, 2014)
    """The first and last year of the amip-piForcing runs to use."""
    block: int = Field(5, ge=1, le=10)
    """How many consecutive years go together to training, validation or testing. The paper splits
    single years."""


class Sst(Settings):
    """The SST monitor, whose networks read only the ocean."""

    global_temperature: Name
    """The entry of `sources` with the observed air temperature, as maps or as a global mean."""
    latitude: float = Field(60, ge=30, le=90)
    """The ocean is read up to this latitude. Beyond 60, records differ by how they treat ice."""


class Method(Settings):
    """How a record becomes a feedback: the settings of that name in `FeedbackSettings`."""

    reference: Period
    window: WindowLength
    sst: Sst | None

    @property
    def latitude(self) -> float | None:
        """The latitude up to which the ocean is read, or None if the whole globe is."""
        return self.sst.latitude if self.sst else None


class Satellite(Settings):
    """The sources for a second estimate of the feedback, from the observed net flux."""

    ceres: Name
    """The entry of `sources` with CERES's net flux at the top of the atmosphere."""
    forcing: Name
    """The entry of `sources` with the radiative forcing, which is subtracted from the net flux."""
    deep_c: Name | None = None
    """The entry of `sources` with DEEP-C's net flux, for the years before CERES."""


class Members(Settings):
    """An ensemble of one temperature product, such as HadCRUT5's, whose spread enters the
    interval."""

    source: Name
    """An entry of `sources` whose parts are numbered from 1."""
    count: MemberCount = Field(200, ge=2)
    """The number of members to use, from the first on."""
    fill: Name | None = None
    """The entry of `sources` whose anomalies fill the members' gaps. Any gaps that remain are
    interpolated."""


class Simulation(Settings):
    """The members of one experiment of one model."""

    model: Name
    """The name of the model, as in CMIP6 or in `cmip6.runs`."""
    experiment: Name
    """The name of the experiment."""
    forcing: Name
    """`constant`, or the experiment whose mean fluxes are the forcing, such as piClim-histall."""
    years: Period
    """The first and last year to use. They must cover `feedback.reference` and one window."""
    members: MemberCount = 10
    """The largest number of members to use."""
    components: bool = False
    """Split the feedback into shortwave, longwave, clear sky and cloud. Needs rsutcs and rlutcs."""
    maps: bool = False
    """Also compute local feedbacks, which needs the fluxes as maps."""
    control: Name | None = None
    """The entry of `simulations` that this one perturbs. The release tests their difference."""
    files: Locations = ()
    """Folders or patterns with its files, named as CMIP6 names them. By default the runs are found
    through the `cmip6` section."""
    optional: bool = False
    """Whether to publish the release without this entry if its runs are not found. The release then
    says so."""


class FeedbackSettings(Settings):
    """The feedback study, which monitors the global radiative feedback."""

    models: Names
    """CMIP6 models, or your own from `cmip6.runs`. Each needs two historical members and a
    piClim-histall run. One that lacks them is left out if others remain, and the release says
    so."""
    products: Names
    """Entries of `sources` that hold observed surface temperature, monthly or annual."""
    members: MemberCount = Field(20, ge=2)
    """The largest number of historical members to use from each model."""
    years: Period = (1871, 2014)
    """The first and last year of the historical runs to train on."""
    scenario_end: Annotated[Annotated[int, Field(ge=2015, le=2100)] | None, _OFF] = 2080
    """Each model that has ssp245, and piClim-histall as far, also trains on the years from 2015 to
    this one. `null` gives the paper's period, and so do `years` that end before 2014."""
    reference: Period = (1980, 1999)
    """Anomalies are from each record's own mean over these years."""
    window: WindowLength = 30
    """The number of years that each feedback is regressed over."""
    sst: Sst | None = None
    """Makes the networks read SST alone. `products` must then be records of SST."""
    network: NetworkSettings = NetworkSettings()
    fine_tuning: Annotated[FineTuning | None, _OFF] = FineTuning()
    """The networks are fine-tuned on amip-piForcing whenever such runs are found. `false` switches
    that off."""
    sweep: Annotated[tuple[Architecture, ...], Listed] = ()
    """Architectures from the paper's Table S3 to compare on the validation years. Each is an
    independent job that replaces the widths, activation and learning rate of `network`, and changes
    no other result. The defaults of `network` are `hpt0`."""
    leave_models_out: bool = False
    """Whether to train the networks again without each model, to measure their error on an unseen
    one. Otherwise ridge regression measures that error."""
    pdo: Name | None = None
    """The entry of `sources` with the monthly PDO index, which one variant of the feedback
    regresses out."""
    without_years: Annotated[tuple[Year, ...], Listed] = Field((2015, 2016), max_length=10)
    """The years that one variant of the feedback leaves out of its regression."""
    periods: Annotated[tuple[Year, ...], Listed] = (1980, 2010)
    """The last years of the windows whose maps are differenced. The latest window is added."""
    weakened_since: Year | None = None
    """The last year of the window that the test of weakening starts from. By default that of the
    record's minimum, and the test then allows for the choice."""
    weakened_by: Year | None = None
    """The last year of the window that the test of weakening ends with. By default the latest."""
    block: int = Field(5, ge=1, le=10)
    """The block length of the bootstrap in the test of weakening, in years."""
    seed: NonNegativeInt = 0
    """The random seed of the bootstraps and of the split of years for fine-tuning."""
    satellite: Satellite | None = None
    product_members: Members | None = None
    simulations: dict[Name, Simulation] = {}
    """Further model experiments, under names of your choice. The release gives each one's feedback
    both from its own fluxes and from the networks."""

    @property
    def method(self) -> Method:
        """The settings that the jobs on observed records share."""
        return Method(reference=self.reference, window=self.window, sst=self.sst)

    @property
    def sources(self) -> tuple[str, ...]:
        """Every entry of `sources` that the study reads."""
        names = [*self.products, self.pdo, self.sst.global_temperature if self.sst else None]
        if self.satellite:
            names += self.satellite.model_dump().values()
        if self.product_members:
            names += [self.product_members.source, self.product_members.fill]
        return tuple(name for name in names if name)

    @model_validator(mode="after")
    def _years_cover_the_reference_and_a_window(self) -> Self:
        spans = {f"simulations.{name}.years": s.years for name, s in self.simulations.items()}
        spans["years"] = self.years
        # Fine-tuning that nobody asked for is skipped if it does not fit, and the release says so.
        if self.fine_tuning and self.fine_tuning != FineTuning():
            spans["fine_tuning.years"] = self.fine_tuning.years
        for place, (first, last) in spans.items():
            if self.reference[0] < first or self.reference[1] > last:
                raise ValueError(f"`reference` must lie within `{place}`")
            if last - first + 1 < self.window:
                raise ValueError(f"`{place}` must span {self.window} years or more, the `window`")
        if 2 * max(self.block, len(self.without_years)) > self.window:
            raise ValueError("`window` must be at least twice `block` and `without_years`")
        return self

    @model_validator(mode="after")
    def _comparisons_are_possible(self) -> Self:
        for name, simulation in self.simulations.items():
            if simulation.control not in {None, *self.simulations} - {name}:
                raise ValueError(f"`simulations.{name}.control` must name another simulation")
        since, by = self.weakened_since, self.weakened_by
        if since is not None and by is not None and by <= since:
            raise ValueError("`weakened_by` must come after `weakened_since`")
        if self.leave_models_out and len(self.models) < 2:
            raise ValueError("`leave_models_out` needs two `models` or more")
        return self
