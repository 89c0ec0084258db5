"""Putting a small piece of a source through its recipe, to learn early that something changed."""

import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext

import numpy as np

from tradewind.climate.files import IN_PLACE, is_zarr, reading
from tradewind.climate.record import Record
from tradewind.errors import TradewindError, about
from tradewind.redaction import redact
from tradewind.sources import File, Ingest
from tradewind.urls import file_name
from tradewind_recipes import mirrors, transfer
from tradewind_recipes.build import refuse_implausible, step_months
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.sources import recipe_for
from tradewind_recipes.staging import NETCDF_LOCK, StagedFile, stage

LARGEST_DOWNLOAD = 300_000_000
"""In bytes. A larger NetCDF file is read where it is, if its server sends ranges of bytes."""


def read_sample(parts: Sequence[Ingest]) -> str:
    """Read, regrid and check one time step of some datasets, and describe it. Nothing is stored.

    Parameters
    ----------
    parts
        Datasets of one source. A file that several of them share is fetched once.

    Raises
    ------
    TradewindError
        With the message that the ingest would give.
    """
    fetched: dict[str, StagedFile | None] = {}
    found = []
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        for recipe in map(recipe_for, parts):
            file = recipe.sample(files := recipe.files())
            if file.url not in fetched:
                fetched[file.url] = _stage(file, recipe, folder)
            if staged := fetched[file.url]:
                found.append(_read_step(staged, recipe, one_of_several=len(files) > 1))
            else:
                found.append(_only_reached(file))
    return "; ".join(found)


def look_at(ingest: Ingest) -> str:
    """Check a dataset without downloading values: open its axes, or else only ask for a file.

    Parameters
    ----------
    ingest
        The dataset. Its axes are opened if it is a Zarr store or is local.

    Raises
    ------
    TradewindError
        If no server has the file, or the recipe refuses its layout.
    """
    recipe = recipe_for(ingest)
    file = recipe.sample(recipe.files())
    if "://" in file.url and not is_zarr(file.url):
        return _only_reached(file)
    staged = StagedFile(redact(file.url), None, None, file.url)
    with reading(staged.url), _lock(staged), staged.open(recipe) as (variable, _):
        return f"the axes of {variable.header.name} were read, but no values"


def _stage(file: File, recipe: Recipe, folder: str) -> StagedFile | None:
    """Fetch a file, or address it where it is. Return None if it is too large for either."""
    # A recipe that has its own way to fetch may need a login, or may ask for a part.
    is_usual = type(recipe).fetch is Recipe.fetch
    if is_usual and (transfer.download_size(file) or 0) > LARGEST_DOWNLOAD:
        if file.checksum:  # ESGF's files scatter their dates, so that most of a file would be read
            return None
        is_plain = transfer.is_web(file.url) and redact(file.url) == file.url
        if is_plain and file.url.endswith((".nc", ".nc4")) and transfer.sends_ranges(file.url):
            return StagedFile(file.url, None, None, file.url + IN_PLACE)
    return stage(file, None, recipe, folder)


def _only_reached(file: File) -> str:
    failures = []
    for copy in mirrors.copies(file):
        try:
            transfer.reach(copy)
        except TradewindError as error:
            failures.append(str(error))
        else:
            return f"{file_name(file.url)} is on its server, but was not downloaded"
    raise TradewindError(" ".join(dict.fromkeys(failures)))


def _lock(staged: StagedFile) -> AbstractContextManager:
    return nullcontext() if is_zarr(staged.path) else NETCDF_LOCK


def _read_step(staged: StagedFile, recipe: Recipe, one_of_several: bool) -> str:
    source = recipe.source
    target = None if recipe.ingest.shrink_only else source.grid or recipe.grid
    # One file may be too short to show how it is stamped, where the complete record would.
    stamps = recipe.stamped_at or ("start" if one_of_several else None)
    with _lock(staged), ExitStack() as stack:
        with reading(staged.url):
            variable, _ = stack.enter_context(staged.open(recipe))
        record = Record([variable.header], lambda _: variable, target, None, True, stamps)
        wanted = np.flatnonzero([recipe.wants(year) for year in step_months(record.timeline) // 12])
        step = record.read(wanted[-1:] if wanted.size else slice(0, 1))
    with about(staged.url):
        refuse_implausible(step, recipe)
    values = f"{float(step.min()):.4g} to {float(step.max()):.4g} {step.attrs.get('units', '')}"
    return f"{step.name} of {str(step.time.values[0])[:10]} runs from {values}".rstrip()
