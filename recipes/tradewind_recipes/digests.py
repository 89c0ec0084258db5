"""Hashes of a source's settings and code, which say whether stored values can still be used."""

from itertools import product
from typing import Any

from tradewind import plugins
from tradewind.redaction import redact_credit, redact_settings
from tradewind.sources import Source
from tradewind.store.datasets import DatasetManifest
from tradewind.store.manifests import digest
from tradewind_recipes.recipe import Recipe

READER_VERSION = 1
"""Raise it when the reader or the regridding would give other values for the same files."""


def reading_digest(recipe: Recipe) -> str:
    """A hash of all the settings that decide the values, other than the files."""
    settings = recipe.source.model_dump(include={"variable", "select", "grid", "years", "options"})
    # Releases publish this hash, and a short password could be guessed from it.
    settings = redact_settings(settings, keep_queries=True)
    ingest = recipe.ingest.model_dump(include={"expect", "shrink_only"})
    return digest([READER_VERSION, recipe.title, recipe.version, settings, ingest])


def declaration_digest(recipe: Recipe, source: Source | None = None) -> str:
    """A hash of all the settings of the recipe's source, or of one that is read in the same way."""
    return digest([reading_digest(recipe), (source or recipe.source).model_dump_json()])


def code_digest(recipe: Recipe) -> str | None:
    """A hash of a plug-in's source code and of its options in full. None for a built-in recipe."""
    kind: type = type(recipe)
    if not plugins.is_plugin(kind):
        return None
    return digest([plugins.source_digest(kind), recipe.source.options])


def made_by(dataset: DatasetManifest, recipe: Recipe) -> bool:
    """Whether a dataset was ingested with the settings and the code that the recipe has now."""
    return (dataset.declaration, dataset.code) == (declaration_digest(recipe), code_digest(recipe))


def credits(recipe: Recipe) -> dict[str, Any]:
    """The licence and citation that a dataset of this recipe carries, by the manifest's fields."""
    return {
        "licence": redact_credit(recipe.source.licence or recipe.licence),
        "citation": redact_credit(recipe.source.citation or recipe.citation),
        "commercial_use": recipe.commercial_use,
    }


def differs_only_in_credits(dataset: DatasetManifest, recipe: Recipe) -> bool:
    """Whether a dataset's settings were today's, but perhaps for the licence and the citation."""
    # Each was either set to what the manifest holds, or left to the recipe.
    return any(
        declaration_digest(recipe, recipe.source.model_copy(update={"licence": a, "citation": b}))
        == dataset.declaration
        for a, b in product((None, dataset.licence), (None, dataset.citation))
    )
