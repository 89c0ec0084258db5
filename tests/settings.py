"""Every setting that a configuration can hold, found by walking the models."""

from typing import get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from tradewind.config import Config
from tradewind.pacemaker.dlesym.settings import DLESyMSettings
from tradewind.pacemaker.linear.settings import LinearSettings
from tradewind_recipes.sources import recipes


def _models(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


def walk(model, prefix=""):
    """Each field of a model and of the models within it, with its dotted path."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        for inner in _models(field.annotation):
            yield from walk(inner, f"{prefix}{name}.")


FIELDS = [
    *walk(Config),
    *walk(LinearSettings, "pacemaker.emulator."),
    *walk(DLESyMSettings, "pacemaker.emulator."),
    *(pair for r in recipes().values() for pair in walk(r.Options, "sources.options.")),
]


def accepting(*values):
    """The paths of the settings whose own type takes any of these values."""
    found = set()
    for path, field in FIELDS:
        adapter = TypeAdapter(field.rebuild_annotation())
        for value in values:
            try:
                adapter.validate_python(value)
            except ValidationError:
                continue
            found.add(path)
    return found
