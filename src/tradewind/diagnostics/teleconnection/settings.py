"""The settings of the teleconnection statistics."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, NonNegativeInt, ValidationError, model_validator

from tradewind.climate.indices import Edges, SstIndex, chosen_index, sst_index
from tradewind.climate.regions import GLOBE, Box
from tradewind.climate.seasons import Season
from tradewind.errors import TradewindError
from tradewind.settings import SampleCount, Settings, problems

OBSERVED = "observed"
"""The name under which the reanalysis and the forcing SST are listed with the experiments."""
_EXTRATROPICS = 20


def _accepted_by(parse: Any) -> AfterValidator:
    """Check a setting with the function that later interprets it."""

    def check(value: Any) -> Any:
        try:
            parse(value)
        except TradewindError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return value

    return AfterValidator(check)


Initials = Annotated[str, _accepted_by(Season.named), AfterValidator(lambda s: s.strip().upper())]
Region = Annotated[Edges, _accepted_by(Box.from_edges)]


class Response(Settings):
    """The season of a response, and the SST index that it is a response to."""

    season: Initials = "DJF"
    """The season of the response, as the initials of the months that are averaged."""
    index: Annotated[str, _accepted_by(sst_index)] | None = None
    """The SST index: `nino34`, `nino3`, `nino4`, `relative-nino34`, `atlantic-nino` or `iod`. The
    default is Nino3.4, or in a study the index that suits `mask`."""
    box: Region | None = None
    """The south, north, west and east edges, in degrees, of a box whose mean SST takes the place of
    `index`."""
    index_season: Initials | None = None
    """The initials of the months of the index. The default is NDJ for a DJF response, and otherwise
    the season itself."""

    @model_validator(mode="after")
    def _one_index(self) -> Self:
        if self.index is not None and self.box is not None:
            raise ValueError("both `index` and `box` are given. Leave one out")
        return self

    @property
    def months(self) -> Season:
        """The season of the response."""
        return Season.named(self.season)

    @property
    def index_months(self) -> Season:
        """The season of the index."""
        return Season.named(self.index_season or ("NDJ" if self.season == "DJF" else self.season))

    @property
    def in_winter(self) -> "Response":
        """The December-February response to the same index."""
        return Response(index=self.index, box=self.box)

    @property
    def sst_index(self) -> SstIndex:
        """The index that `index` or `box` names."""
        return chosen_index(self.index, self.box)


class Statistics(Response):
    """Where a response is scored, and how it is tested."""

    detrend: bool = True
    """Whether to remove a linear trend that is fitted jointly with the index. The paper keeps the
    trend."""
    region: Region | None = None
    """The south, north, west and east edges of the region of the scores, in degrees. By default
    heights are scored north of 20N, and other fields over the globe."""
    north_of: float | None = Field(None, ge=-90, le=70)
    """In place of `region`: the scores cover all that lies north of this latitude."""
    samples: SampleCount = Field(2000, ge=100)
    """The number of resampled composites behind each 5-95% range."""
    seed: NonNegativeInt = 0
    """The seed of the resampling."""
    spectrum_years: int = Field(20, ge=5, le=100)
    """The length of the segments of the index's power spectrum, in years."""

    @model_validator(mode="after")
    def _one_region(self) -> Self:
        if self.region is not None and self.north_of is not None:
            raise ValueError("both `region` and `north_of` are given. Leave one out")
        return self

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Return the settings for a function's arguments, or raise `TradewindError`.

        Parameters
        ----------
        **options
            Values of the fields.
        """
        try:
            return cls(**options)
        except ValidationError as error:
            raise TradewindError(f"{problems(error).removeprefix(': ')}.") from None

    @property
    def response(self) -> Response:
        """Only the seasons and the index, for the key of a job that needs no more."""
        return Response(**self.model_dump(include=set(Response.model_fields)))

    def scored_region(self, is_height: bool = True) -> Box:
        """Return the region of the scores.

        Parameters
        ----------
        is_height
            Whether the field is a geopotential height, which is scored in the northern
            extratropics unless a region is set.
        """
        if self.region:
            return Box.from_edges(self.region)
        if self.north_of is None and not is_height:
            return GLOBE
        south = _EXTRATROPICS if self.north_of is None else self.north_of
        return Box(f"north of {south:g}N", south, 90, 0, 360)
