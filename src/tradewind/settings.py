"""The base of every group of settings, and the types that several of them use."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_serializer,
)

from tradewind import limits
from tradewind.redaction import redact_settings

FILE_KEYS = ("file", "files", "weights", "states")
"""The settings that name input files, in a plug-in's section too."""


class Settings(BaseModel):
    """Frozen, validated when built, and intolerant of unknown keys.

    Its JSON form and its `repr` hold no credentials, so either may be stored or logged. Attributes
    and `model_dump()` keep the values as they were given.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    @model_serializer(mode="wrap", when_used="json")
    def _redacted(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return redact_settings(serialize(self), keep_queries=info.context is _KEEP_QUERIES)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        for name, value in super().__repr_args__():
            yield name, redact_settings(value, name or "")

    @field_validator("*", mode="wrap")
    @classmethod
    def _truth_is_no_number(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """pydantic would take `members: true` for one member."""
        value = validate(given)
        if _became_number(given, value):
            raise ValueError("must be a number, not true or false")
        return value


_KEEP_QUERIES = object()


def identity(settings: Settings) -> dict[str, Any]:
    """Return settings as JSON-like data to hash, and never to store.

    Unlike their JSON form, it keeps the part of each URL's query that may select data.

    Parameters
    ----------
    settings
        Any section.
    """
    return settings.model_dump(mode="json", context=_KEEP_QUERIES)


def _became_number(given: Any, value: Any) -> bool:
    if isinstance(given, dict) and isinstance(value, dict):
        given, value = list(given.values()), list(value.values())
    if isinstance(given, list | tuple) and isinstance(value, list | tuple):
        return any(map(_became_number, given, value))
    return isinstance(given, bool) and type(value) in (int, float)


def problems(error: ValidationError) -> str:
    """Name each setting at fault, and why. It never repeats a value, which may be a secret.

    Parameters
    ----------
    error
        What pydantic raised.
    """
    found = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
    return found.replace("Value error, ", "")


def _ordered(years: tuple[int, int]) -> tuple[int, int]:
    if years[0] > years[1]:
        raise ValueError("give the first year, then the last")
    return years


def _listed(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and len(set(map(str, items))) < len(items):
        raise ValueError("names the same thing twice")
    return items


Listed = BeforeValidator(_listed)
"""Lets one item stand for a list of it, and refuses repeats."""
Year = Annotated[int, limits.YEARS.validator]
YearCount = Annotated[NonNegativeInt, limits.YEARS.validator]
WindowLength = Annotated[int, Field(ge=10), limits.YEARS.validator]
Period = Annotated[tuple[Year, Year], AfterValidator(_ordered)]
MemberCount = Annotated[PositiveInt, limits.MEMBERS.validator]
SampleCount = Annotated[int, limits.SAMPLES.validator]
Widths = Annotated[
    tuple[Annotated[PositiveInt, limits.WIDTH.validator], ...], limits.LAYERS.validator
]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
Names = Annotated[tuple[Name, ...], Field(min_length=1), Listed]
Locations = Annotated[tuple[str, ...], Listed]
