"""The base of every group of settings, and the types that several of them use."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError


class Settings(BaseModel):
    """Frozen, validated when built, and intolerant of unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def problems(error: ValidationError) -> str:
    """Each setting at fault, and why. It never repeats a value, which may be a secret."""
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
Period = Annotated[tuple[int, int], AfterValidator(_ordered)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
Names = Annotated[tuple[Name, ...], Field(min_length=1), Listed]
Locations = Annotated[tuple[str, ...], Listed]
