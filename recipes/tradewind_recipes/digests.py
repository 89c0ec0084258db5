"""Hashes of a source's settings and code, which say whether stored values can still be used."""

from itertools import product
from typing import Any

from tradewind import plugins
from tradewind.redaction import redact_credit, redact_settings
from tradewind.sources import Source
from tradewind.store.datasets import DatasetManifest
from tradewind.store.manifests import digest
from tradewind_recipes.recipe import Recipe

_LAYOUT = 1
"""Increasing this downloads and ingests everything again. `audit.READER_VERSION` is gentler."""


def reading_digest(recipe: Recipe) -> str:
    """Hash everything that decides a dataset's values, except its files and plug-in code.

    Parameters
    ----------
    recipe
        The recipe. Its title, its version and its source's reading settings are hashed.
    """
    reading = {"variable", "select", "stamps", "grid", "years", "options"}
    settings = recipe.source.model_dump(include=reading)
    # Releases publish this hash, and a short password could be guessed from it.
    settings = redact_settings(settings, keep_queries=True)
    ingest = recipe.ingest.model_dump(include={"expect", "shrink_only"})
    return digest([_LAYOUT, recipe.title, recipe.version, settings, ingest])


def declaration_digest(recipe: Recipe, source: Source | None = None) -> str:
    """Hash all the settings of a source, including its addresses and credits.

    Parameters
    ----------
    recipe
        The recipe that reads the source.
    source
        A source to hash in place of the recipe's own. It must have the same reading settings.
    """
    return digest([reading_digest(recipe), (source or recipe.source).model_dump_json()])


def code_digest(recipe: Recipe) -> str | None:
    """Hash a plug-in recipe's source code and its unredacted options.

    Parameters
    ----------
    recipe
        Any recipe. A built-in one gives None, because its `version` stands for its code.
    """
    kind: type = type(recipe)
    if not plugins.is_plugin(kind):
        return None
    return digest([plugins.source_digest(kind), recipe.source.options])


def holds(dataset: DatasetManifest, recipe: Recipe) -> bool:
    """Return whether a dataset was read with the recipe's settings, or with those but all years.

    Parameters
    ----------
    dataset
        A stored release.
    recipe
        The recipe as it is configured now. A plug-in's values might depend on its `years`.
    """
    if dataset.reading == reading_digest(recipe):
        return True
    source = recipe.source.model_copy(update={"years": None})
    complete = type(recipe)(recipe.ingest.model_copy(update={"source": source}))
    return not code_digest(recipe) and dataset.reading == reading_digest(complete)


def made_by(dataset: DatasetManifest, recipe: Recipe) -> bool:
    """Return whether a dataset was ingested with the recipe's present settings and code.

    Parameters
    ----------
    dataset
        A stored release.
    recipe
        The recipe as it is configured now.
    """
    return (dataset.declaration, dataset.code) == (declaration_digest(recipe), code_digest(recipe))


def credits(recipe: Recipe) -> dict[str, Any]:
    """Return the `licence`, `citation` and `commercial_use` fields for a dataset's manifest.

    Parameters
    ----------
    recipe
        The recipe. A licence or citation in its source's settings overrides its own.
    """
    return {
        "licence": redact_credit(recipe.source.licence or recipe.licence),
        "citation": redact_credit(recipe.source.citation or recipe.citation),
        "commercial_use": recipe.commercial_use,
    }


def differs_only_in_credits(dataset: DatasetManifest, recipe: Recipe) -> bool:
    """Return whether a dataset's settings match today's, ignoring the licence and citation.

    Parameters
    ----------
    dataset
        A stored release.
    recipe
        The recipe as it is configured now.
    """
    # Each was either set to what the manifest holds, or left to the recipe.
    return any(
        declaration_digest(recipe, recipe.source.model_copy(update={"licence": a, "citation": b}))
        == dataset.declaration
        for a, b in product((None, dataset.licence), (None, dataset.citation))
    )
