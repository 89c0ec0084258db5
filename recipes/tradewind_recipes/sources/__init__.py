"""The built-in recipes, with one module for each source, and their lookup by name."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules, resolve_name

from tradewind.errors import TradewindError
from tradewind.sources import Ingest
from tradewind_recipes.recipe import Recipe


@cache
def recipes() -> dict[str, type[Recipe]]:
    """Return the built-in recipes by name. Each module here lists its own in `RECIPES`."""
    found = {"files": Recipe}
    for module in iter_modules(__path__):
        found |= import_module(f"{__name__}.{module.name}").RECIPES
    return found


def recipe_for(ingest: Ingest) -> Recipe:
    """Create the recipe that reads a dataset.

    Parameters
    ----------
    ingest
        The dataset. Its source's `recipe`, or else its own name, is the name of a built-in recipe
        or an import path `package.module:Class`. A source with `files` or a
        `pattern`, or that is `stored`, needs neither.

    Raises
    ------
    TradewindError
        If there is no such recipe, or it cannot be imported.
    """
    known, source = recipes(), ingest.source
    name = source.recipe or ingest.name
    if source.stored:
        return Recipe(ingest)
    if name in known:
        return known[name](ingest)
    if not source.recipe and source.is_own:
        return Recipe(ingest)
    if ":" in name:
        try:
            return resolve_name(name)(ingest)
        except (ImportError, AttributeError, ValueError) as error:
            raise TradewindError(f"cannot import the recipe {name}: {error}.") from error
    raise TradewindError(
        f"sources.{ingest.name}: there is no recipe '{name}'. "
        f"Set `files`, `pattern` or `stored`, or choose one of: {', '.join(sorted(known))}."
    )
