"""Staging a bulky file as the little that is read from it.

Extracts lie under the root until their dataset is ingested. So a long ingest that fails resumes
where it stopped, and one download serves all the datasets that share the file.
"""

import tempfile
import uuid
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from tradewind.climate.files import is_zarr, reading
from tradewind.climate.record import Record, concatenate, corrections
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind.urls import redact
from tradewind_recipes import staging
from tradewind_recipes.digests import reading_digest
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import Staged


def folder(dataset: str) -> str:
    return f"extracts/{dataset}"


def stage(file: File, fingerprint: str | None, recipe: Recipe, root: Root) -> Staged:
    """The extract of a file: one that is already there, or else a new one."""
    path = _path(recipe, fingerprint)
    if fingerprint and root.read(path) is not None:
        return _describe(Staged(redact(file.url), fingerprint, None, root.url(path)), recipe)
    with staging.arrived(file, fingerprint, recipe) as whole:
        own = _extract(whole, recipe, root)
        if fingerprint and "://" in file.url and not is_zarr(file.url):
            for other in recipe.sharers():
                if other.name != recipe.ingest.name:
                    with suppress(TradewindError):  # its own ingest will report the fault
                        _extract(whole, type(recipe)(other), root)
    return _describe(own, recipe) if own.extracted else own


def _path(recipe: Recipe, fingerprint: str | None) -> str:
    key = digest([fingerprint or uuid.uuid4().hex, reading_digest(recipe)])
    return f"{folder(recipe.ingest.name)}/{key[:32]}.nc"


def _extract(whole: Staged, recipe: Recipe, root: Root) -> Staged:
    """Read and check the wanted years of a file, and keep them as a canonical field."""
    source = recipe.source
    target = None if recipe.ingest.shrink_only else source.grid or recipe.grid
    with ExitStack() as stack:
        with reading(whole.url):
            piece, dataset = stack.enter_context(whole.open(recipe))
        if not any(map(recipe.wants, piece.header.stamps.months // 12)):
            return whole
        staged = whole.described(piece, dataset)
        record = Record([piece.header], lambda _: piece, target, source.years)
        field = concatenate(list(record.blocks()))
    path = _path(recipe, None if staged.preliminary else whole.fingerprint)
    attrs = {"sha256": whole.sha256 or "", "corrections": field.attrs.get("corrections", "")}
    with tempfile.TemporaryDirectory(prefix="tradewind-") as place:
        field.to_dataset().assign_attrs(attrs).to_netcdf(draft := Path(place, "extract.nc"))
        root.replace(path, draft.read_bytes())
    return replace(staged, path=root.url(path), temporary=False, extracted=True)


def _describe(staged: Staged, recipe: Recipe) -> Staged:
    staged = replace(staged, extracted=True)
    with reading(staged.url), staged.open(recipe) as (piece, dataset):
        sha256, notes = dataset.attrs["sha256"] or None, tuple(corrections([dataset.attrs]))
        return replace(staged, header=piece.header, sha256=sha256, corrections=notes)
