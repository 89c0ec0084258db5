"""The reference of the configuration, from the settings' docstrings and defaults."""

import inspect
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from tools.reference import page, table
from tradewind.config import Config
from tradewind.pacemaker.dlesym.settings import DLESyMSettings
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind_recipes.sources import recipes

_SET_BY_THE_CODE = {"member", "equatorial"}
"""The options that a recipe gives to one part of its source."""


def _sections_in(annotation: Any, path: str) -> Iterator[tuple[str, type[BaseModel]]]:
    """Yield the groups of settings that a value may hold, each with its path."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield path, annotation
    origin = get_origin(annotation)
    step = ".NAME" if origin is dict else "[]" if origin is tuple else ""
    for argument in get_args(annotation):
        yield from _sections_in(argument, path + step)


def _choices(annotation: Any) -> list[Any]:
    """Return the fixed words that a setting accepts, if it has any."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    arguments = get_args(annotation)[: 1 if get_origin(annotation) is Annotated else None]
    return [choice for argument in arguments for choice in _choices(argument)]


def _yaml(value: Any) -> str:
    return "`" + json.dumps(to_jsonable_python(value)).replace('"', "") + "`"


def _summary(model: type[BaseModel]) -> str:
    return " ".join(inspect.cleandoc(model.__doc__ or "").partition("\n\n")[0].split())


def _row(path: str, name: str, field: FieldInfo) -> tuple[str, str, str]:
    inner = list(_sections_in(field.annotation, f"{path}.{name}".lstrip(".")))
    meaning = field.description or (_summary(inner[0][1]) if inner else "")
    if not meaning:
        raise ValueError(f"the setting {path}.{name} has no docstring")
    choices = dict.fromkeys(_choices(field.annotation))
    if any(isinstance(choice, str) and choice not in meaning for choice in choices):
        meaning += f" It accepts {', '.join(map(_yaml, choices))}."
    if inner:
        anchor = inner[0][0].replace(".", "").replace("[]", "").lower()
        meaning += f" See [its settings](#{anchor})."
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    is_empty = default is None or isinstance(default, BaseModel) or default in ((), {})
    shown = "required" if field.is_required() else "" if is_empty else _yaml(default)
    return f"`{name}`", shown, meaning


def _table(path: str, model: type[BaseModel], without: Any = ()) -> str:
    rows = [_row(path, *item) for item in model.model_fields.items() if item[0] not in without]
    return table(("Setting", "Default", "Meaning"), rows) if rows else ""


def _walk(path: str, model: type[BaseModel], found: dict[str, list[type[BaseModel]]]) -> None:
    for name, field in model.model_fields.items():
        key = f"{path}.{name}".lstrip(".")
        inner = list(_sections_in(field.annotation, key))
        if key == "pacemaker.emulator":  # its class is chosen by `kind`, when the file is read
            inner = [(key, LinearSettings), (key, DLESyMSettings)]
        for place, section in inner:
            found[place].append(section)
            _walk(place, section, found)


def text() -> str:
    """Return the page. Raises `ValueError` if a setting has no docstring."""
    _walk("", Config, sections := defaultdict(list))
    parts = [_table("", Config)]
    for path, models in sections.items():
        parts.append(f"{'###' if '.' in path.removesuffix('.NAME') else '##'} `{path}`")
        for model in dict.fromkeys(models):
            parts += [_summary(model) if len(models) > 1 else "", _table(path, model)]
    parts += ["## Options of the recipes", "These go under `sources.NAME.options`."]
    for name, recipe in sorted(recipes().items()):
        if options := _table(f"{name}.options", recipe.Options, _SET_BY_THE_CODE):
            parts += [f"### Recipe `{name}`", options]
    return page(
        "Settings",
        "These are all the keys of [the configuration](../configuration.md). `NAME` stands for a "
        "name of your choice, and `[]` for an item of a list. A period is `[first, last]`, in "
        "years, and includes both.",
        *parts,
    )
