"""Hashes of a source's settings, which say whether stored values can still be used."""

from tradewind.store.manifests import digest
from tradewind.urls import redact
from tradewind_recipes.recipe import Recipe

READER_VERSION = 1
"""Raise it when the reader or the regridding would give other values for the same files."""


def reading_digest(recipe: Recipe) -> str:
    """A hash of all that decides the values, other than the files."""
    settings = recipe.source.model_dump(include={"variable", "select", "grid", "years", "options"})
    ingest = recipe.ingest.model_dump(include={"expect", "shrink_only"})
    return digest([READER_VERSION, recipe.title, recipe.version, settings, ingest])


def declaration_digest(recipe: Recipe) -> str:
    return digest([reading_digest(recipe), redact(recipe.source.model_dump_json())])
