"""The `emulator` section for DLESyM. Reading it needs neither torch nor earth2studio."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from tradewind.pacemaker.dlesym.variables import ERA5_PARTS, FIELDS
from tradewind.pacemaker.emulator import Cost, Emulator, EmulatorSettings, Frequency, Setup
from tradewind.pacemaker.files import sha256
from tradewind.settings import Name

REVISION = "b88155cfc2c988a2a9058d5e35a41220e2b01941"
"""The commit of the published package that earth2studio 1.0.0 names."""
Precision = Literal["float32", "float16", "bfloat16"]
_Location = Annotated[str, Field(min_length=1)]
_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class DLESyMSettings(EmulatorSettings):
    kind: str = "dlesym"
    version: Literal["v1.0"] = "v1.0"
    """The deterministic networks."""
    revision: str = Field(REVISION, pattern=r"^[0-9a-f]{40}$")
    """A commit of nvidia/dlesym-v1-era5 on the model hub. A branch could move, so is refused."""
    checkpoints: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    """Which atmosphere and which ocean, each counted from 0."""
    weights: _Location | None = None
    """A folder or a bucket's URL with a copy of that package, in place of the hub."""
    initial_states: Name = "era5-initial-states"
    """The entry of `sources` with the ERA5 fields that start the members."""
    dates: tuple[date, ...] = Field(
        tuple(date(year, 1, 1) for year in range(1950, 1960)), min_length=1
    )
    """The dates of that entry which the members take in turn."""
    states: _Location | None = None
    """A Zarr store or NetCDF file of states on the model's own grid, in place of ERA5."""
    precision: Precision = "float32"
    """Of the atmosphere's convolutions. The others have not been shown to be harmless."""
    compile: bool = False
    """Whether to pass the atmosphere through `torch.compile`."""
    weights_sha256: _Hash | None = None
    states_sha256: _Hash | None = None
    """The content of `weights` and of `states`. If left out, they are found when planning."""

    @field_validator("dates")
    @classmethod
    def _in_season(cls, dates: tuple[date, ...]) -> tuple[date, ...]:
        for day in dates:
            if (1, 16) < (day.month, day.day) < (12, 17):
                raise ValueError(f"runs start on 1 January, and {day} is over 15 days from one")
        return dates

    @model_validator(mode="after")
    def _one_origin_each(self) -> Self:
        for chosen, others in (
            ("weights", ["revision"]),
            ("states", ["initial_states", "dates"]),
        ):
            for other in others:
                changed = getattr(self, other) != type(self).model_fields[other].default
                if getattr(self, chosen) and changed:
                    raise ValueError(f"give `{chosen}` or `{other}`, not both")
            if getattr(self, f"{chosen}_sha256") and not getattr(self, chosen):
                raise ValueError(f"`{chosen}_sha256` needs `{chosen}`")
        return self

    def pinned(self) -> Self:
        """With the hashes of the user's files. Those already given must still hold."""
        return self.model_copy(
            update={
                "weights_sha256": self.weights and sha256(self.weights, self.weights_sha256),
                "states_sha256": self.states and sha256(self.states, self.states_sha256),
            }
        )

    def build(self, setup: Setup) -> Emulator:
        from tradewind.pacemaker.dlesym.emulator import DLESyM

        return DLESyM(self.pinned(), setup)

    def offers(self) -> Mapping[str, Frequency]:
        return {name: "monthly" if name == "sst" else "daily" for name in FIELDS}

    def date_of(self, member: int) -> date:
        return self.dates[(member - 1) % len(self.dates)]

    def datasets(self, members: Sequence[int]) -> list[str]:
        days = () if self.states else dict.fromkeys(map(self.date_of, members))
        return [f"{self.initial_states}/{day}_{part}" for day in days for part in ERA5_PARTS]

    def cost(self, members: int) -> Cost:
        """The time is that published for an A100: about 90 years an hour."""
        return Cost(seconds=40, map_bytes=110_000, gpu=True, memory_gb=6 + members)
