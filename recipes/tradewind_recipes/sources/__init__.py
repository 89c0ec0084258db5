"""One module for each source: a declaration and its quirks."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules, resolve_name

from tradewind.errors import TradewindError
from tradewind.sources import Ingest
from tradewind_recipes.recipe import Recipe


@cache
def recipes() -> dict[str, type[Recipe]]:
    """The built-in recipes: each module of `sources` lists its own in `RECIPES`."""
    found = {"files": Recipe}
    for module in iter_modules(__path__):
        found |= import_module(f"{__name__}.{module.name}").RECIPES
    return found


def recipe_for(ingest: Ingest) -> Recipe:
    """A built-in recipe by name, or a user's by its import path, `package.module:Class`."""
    known, source = recipes(), ingest.source
    name = source.recipe or ingest.name
    if name in known:
        return known[name](ingest)
    if not source.recipe and source.files:
        return Recipe(ingest)
    if ":" in name:
        try:
            return resolve_name(name)(ingest)
        except (ImportError, AttributeError, ValueError) as error:
            raise TradewindError(f"cannot import the recipe {name}: {error}.") from error
    raise TradewindError(
        f"sources.{ingest.name}: there is no recipe '{name}'. "
        f"Set `files`, or choose one of: {', '.join(sorted(known))}."
    )
