"""The months that files and stores hold, from their time axes."""

import tempfile
from contextlib import nullcontext
from pathlib import Path
from threading import Lock

import numpy as np

from tradewind.climate.files import is_zarr, reading
from tradewind.redaction import redact
from tradewind.sources import File, Ingest, Source
from tradewind.store.root import Root
from tradewind.urls import file_name
from tradewind_recipes.cmip6.cache import Entry
from tradewind_recipes.cmip6.offers import Part
from tradewind_recipes.sources.cmip6 import CMIP6, held_months, is_table
from tradewind_recipes.transfer import is_web

_OPENING = Lock()
"""The NetCDF library takes one thread at a time."""


def read_parts(urls: list[str], variable: str, root: Root) -> list[Part]:
    """Each is opened once, and then not until it changes. One that cannot be read is an error."""
    recipe = CMIP6(Ingest(name="cmip6", source=Source(variable=variable)))
    files = [File(url=url) for url in urls]
    fingerprints = [recipe.fingerprint(file) for file in files]
    entry = Entry(root, "months", [variable, fingerprints])
    if (months := entry.read()) is None:
        months = [_read_months(file, recipe, variable).tolist() for file in files]
        if all(fingerprints):
            entry.write(months)
    return [Part(file, np.array(held, int)) for file, held in zip(files, months, strict=True)]


def _read_months(file: File, recipe: CMIP6, variable: str) -> np.ndarray:
    name = file_name(file.url)
    with reading(redact(file.url)), tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        path = file.url
        if "://" in path and not is_zarr(path):
            path = f"{folder}/{name}"
            recipe.fetch(file, Path(path))
        turn = nullcontext() if is_zarr(path) and is_web(path) else _OPENING
        with turn, recipe.open(path, name) as dataset:
            months = held_months(dataset, variable)
    return np.add.outer(months // 12 * 12, np.arange(12)).ravel() if is_table(name) else months
