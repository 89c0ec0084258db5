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
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind_recipes import staging
from tradewind_recipes.digests import code_digest, reading_digest
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import Staged


def folder(dataset: str) -> str:
    return f"extracts/{dataset}"


def stage(file: File, fingerprint: str | None, recipe: Recipe, root: Root, scratch: Root) -> Staged:
    """Put a file's extract in `scratch`: one that is already there, or else a new one."""
    if fingerprint and (data := root.read(_path(recipe, fingerprint))):
        return _describe(Staged(redact(file.url), fingerprint, None, ""), data, recipe, scratch)
    with staging.arrived(file, fingerprint, recipe) as whole:
        own, data = _extract(whole, recipe, root)
        if fingerprint and "://" in file.url and not is_zarr(file.url):
            for other in recipe.sharers():
                if other.name != recipe.ingest.name:
                    with suppress(TradewindError):  # its own ingest will report the fault
                        _extract(whole, type(recipe)(other), root)
    return _describe(own, data, recipe, scratch) if data else own


def _path(recipe: Recipe, fingerprint: str) -> str:
    key = digest([fingerprint, reading_digest(recipe), *filter(None, [code_digest(recipe)])])
    return f"{folder(recipe.ingest.name)}/{key[:32]}.nc"


def _extract(whole: Staged, recipe: Recipe, root: Root) -> tuple[Staged, bytes | None]:
    """The wanted years of a file, if any, as a canonical field. Final values are also kept."""
    source = recipe.source
    target = None if recipe.ingest.shrink_only else source.grid or recipe.grid
    with ExitStack() as stack:
        with reading(whole.url):
            piece, dataset = stack.enter_context(whole.open(recipe))
        if not any(map(recipe.wants, piece.header.stamps.months // 12)):
            return whole, None
        staged = whole.described(piece, dataset)
        record = Record([piece.header], lambda _: piece, target, source.years)
        field = concatenate(list(record.blocks()))
    attrs = {"sha256": whole.sha256 or "", "corrections": field.attrs.get("corrections", "")}
    with tempfile.TemporaryDirectory(prefix="tradewind-") as place:
        field.to_dataset().assign_attrs(attrs).to_netcdf(draft := Path(place, "extract.nc"))
        data = draft.read_bytes()
    if whole.fingerprint and not staged.preliminary:
        root.replace(_path(recipe, whole.fingerprint), data)
    return staged, data


def _describe(staged: Staged, data: bytes, recipe: Recipe, scratch: Root) -> Staged:
    scratch.put(name := uuid.uuid4().hex, data)
    staged = replace(staged, path=scratch.url(name), temporary=False, extracted=True)
    with reading(staged.url), staged.open(recipe) as (piece, dataset):
        sha256, notes = dataset.attrs["sha256"] or None, tuple(corrections([dataset.attrs]))
        return replace(staged, header=piece.header, sha256=sha256, corrections=notes)
