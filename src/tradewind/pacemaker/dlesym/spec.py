"""What specifies a DLESyM run: the model's variables, and the options that a user can set.

Both the settings and the emulator import this module, so it needs neither torch nor earth2studio.
"""

from datetime import date
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from tradewind import limits
from tradewind.climate.calendars import Years
from tradewind.climate.quantities import GRAVITY
from tradewind.pacemaker.emulator import EmulatorSettings
from tradewind.settings import Name

Version = Literal["v0", "v1.0"]
Pair = tuple[NonNegativeInt, NonNegativeInt]
_Pairs = Annotated[tuple[Pair, ...], Field(min_length=1), limits.MEMBERS.validator]
_Location = Annotated[str, Field(min_length=1)]
_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
KELVIN = 273.15


class Published(NamedTuple):
    """One version's package on the model hub."""

    repository: str
    revision: str
    """The commit that earth2studio 1.0.0 names."""
    training_years: Years


PUBLISHED: dict[Version, Published] = {
    "v0": Published(
        "nvidia/dlesym-v0-isccp-era5", "924b2d62644ef61289dd960e018f60d6e067bfca", (1983, 2017)
    ),
    "v1.0": Published(
        "nvidia/dlesym-v1-era5", "b88155cfc2c988a2a9058d5e35a41220e2b01941", (1979, 2017)
    ),
}


class Output(NamedTuple):
    """One variable of the model. Its output value is (model value - `offset`) / `scale`.

    Parameters
    ----------
    long_name
        The description that the output carries.
    units
        The units of the output.
    rounding
        Stored maps are rounded to multiples of this power of two, in `units`.
    mean
        The range of a plausible global mean in the model's units, for checking initial states.
    scale, offset
        The conversion from the model's units, which are geopotential for heights and kelvin for
        temperatures.
    """

    long_name: str
    units: str
    rounding: float
    mean: tuple[float, float]
    scale: float = 1
    offset: float = 0


FIELDS = {
    "z500": Output("500 hPa geopotential height", "m", 2**-4, (45e3, 65e3), scale=GRAVITY),
    "tau300-700": Output("thickness from 700 to 300 hPa", "m", 2**-4, (50e3, 75e3), scale=GRAVITY),
    "z1000": Output("1000 hPa geopotential height", "m", 2**-4, (200, 6e3), scale=GRAVITY),
    "t2m": Output("2 m air temperature", "degC", 2**-8, (250, 320), offset=KELVIN),
    "tcwv": Output("total column water vapour", "kg m-2", 2**-8, (5, 80)),
    "t850": Output("850 hPa air temperature", "degC", 2**-8, (240, 320), offset=KELVIN),
    "z250": Output("250 hPa geopotential height", "m", 2**-4, (90e3, 120e3), scale=GRAVITY),
    "ws10m": Output("10 m wind speed", "m s-1", 2**-8, (1, 15)),
    "rlut": Output("outgoing longwave radiation, as in ISCCP", "W m-2", 2**-6, (150, 450)),
    "sst": Output("sea surface temperature", "degC", 2**-10, (270, 320), offset=KELVIN),
}
INPUTS = FIELDS | {"ttr": Output("top net thermal radiation in an hour", "J m-2", 0, (-13e5, -5e5))}
"""The variables of an initial state. ERA5's `ttr` may take the place of `rlut`."""


def fields_of(version: Version | None) -> dict[str, Output]:
    """Return a version's variables. Only v0 has `rlut`.

    Parameters
    ----------
    version
        None gives those of any version.
    """
    return {name: f for name, f in FIELDS.items() if name != "rlut" or version != "v1.0"}


def era5_parts(radiation: bool) -> tuple[str, ...]:
    """Return the parts of the `era5-initial-states` recipe that make up one date's state.

    Parameters
    ----------
    radiation
        Whether the model has `rlut`.
    """
    return ("z", "t850", "t2m", "tcwv", "u10m", "v10m", "sst") + ("ttr",) * radiation


class DLESyMSpec(EmulatorSettings):
    """The options of a DLESyM run. Its subclass `DLESyMSettings` builds the emulator from them."""

    kind: str = "dlesym"
    """`dlesym` selects this emulator."""
    version: Version | None = None
    """The version of the model. The default is `v0`, which is validated for runs of centuries. With
    `weights`, it is the version that the folder holds. With other `checkpoints` or another
    `revision`, it is `v1.0`."""
    revision: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    """A full commit hash of the version's repository on Hugging Face. The default is the one that
    earth2studio 1.0.0 names. A branch could move, and is refused."""
    checkpoints: Pair | _Pairs | Literal["all"] = (0, 0)
    """The checkpoints of the atmosphere and of the ocean, each counted from 0. Given a list of such
    pairs, such as `[[0, 0], [1, 1]]`, or `all`, the members take the pairs in turn."""
    weights: _Location | None = None
    """A folder or a bucket's URL with a copy of the version's repository, to use instead of Hugging
    Face."""
    initial_states: Name = "era5-initial-states"
    """The entry of `sources` with the ERA5 fields that start the members."""
    dates: tuple[date, ...] = Field(
        tuple(date(year, 1, 1) for year in range(1950, 1960)), min_length=1
    )
    """The dates of the initial states, which the members cycle through. Each must be among the
    `options.dates` of `initial_states`, and within 15 days of a 1 January."""
    states: _Location | None = None
    """A Zarr store or NetCDF file of states on the model's own grid, in place of ERA5."""
    precision: Literal["float32", "float16", "bfloat16"] = "float32"
    """The precision of the atmosphere's convolutions. Neither kind of half precision has been shown
    to leave the climate unchanged."""
    compile: bool = False
    """Whether to pass the atmosphere through `torch.compile`, which needs a C++ compiler."""
    weights_sha256: _Hash | None = None
    """The expected hash of `weights`. Files with any other content are refused. If it is left out,
    it is computed when planning."""
    states_sha256: _Hash | None = None
    """The expected hash of `states`. Files with any other content are refused. If it is left out,
    it is computed when planning."""

    @field_validator("dates")
    @classmethod
    def _in_season(cls, dates: tuple[date, ...]) -> tuple[date, ...]:
        for day in dates:
            if (1, 16) < (day.month, day.day) < (12, 17):
                raise ValueError(f"{day} must be within 15 days of 1 January, when runs start")
        return dates

    @model_validator(mode="after")
    def _one_origin_each(self) -> Self:
        for chosen, others in (
            ("weights", ["revision"]),
            ("states", ["initial_states", "dates"]),
        ):
            for other in others:
                usual = [type(self).model_fields[other].default]
                usual += [each.revision for each in PUBLISHED.values()]
                if getattr(self, chosen) and getattr(self, other) not in usual:
                    raise ValueError(f"give `{chosen}` or `{other}`, not both")
            if getattr(self, f"{chosen}_sha256") and not getattr(self, chosen):
                raise ValueError(f"`{chosen}_sha256` needs `{chosen}`")
        return self

    @property
    def known_version(self) -> Version | None:
        """The version to run, or None if only the files of `weights` can tell."""
        if self.version or self.weights:
            return self.version
        # v0 has one pair of checkpoints and one usual commit, so a choice among them means v1.0.
        chosen = self.checkpoints != (0, 0) or self.revision not in (None, PUBLISHED["v0"].revision)
        return "v1.0" if chosen else "v0"

    def date_of(self, member: int) -> date:
        """Return the date of the ERA5 state that starts a member.

        Parameters
        ----------
        member
            The member's number, counted from 1.
        """
        return self.dates[(member - 1) % len(self.dates)]

    def era5_prefix(self, member: int) -> str:
        """Return the common prefix of the names of the ERA5 datasets that start a member.

        Parameters
        ----------
        member
            The member's number, counted from 1.
        """
        return f"{self.initial_states}/{self.date_of(member)}"
