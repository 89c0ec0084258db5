"""Bringing one input file within reach of the pipeline's workers, and reading its header."""

import hashlib
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tradewind.climate.files import is_zarr, local_copy, reading
from tradewind.climate.piece import Header, Piece
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store import zarrs
from tradewind.urls import file_name, redact
from tradewind_recipes.recipe import Recipe


@dataclass(frozen=True)
class Staged:
    """Where one input's time steps can be read."""

    url: str
    """Its origin, without secrets."""
    fingerprint: str | None
    sha256: str | None
    path: str
    kept: tuple[int, int] | None = None
    """For an unchanged file: `path` is the last dataset, and these are its steps there."""
    header: Header | None = None

    @contextmanager
    def open(self, recipe: Recipe) -> Iterator[Piece]:
        source = recipe.source
        with recipe.open(self.path, file_name(self.url)) as dataset:
            for key, expected in recipe.ingest.expect.items():
                if str(dataset.attrs.get(key, expected)) != expected:
                    raise TradewindError(
                        f"its {key} is {dataset.attrs[key]}, not {expected}. Rename or remove it."
                    )
            yield Piece(dataset, self.url, source.variable or recipe.variable, source.select)


def stage(file: File, fingerprint: str | None, recipe: Recipe, scratch: str) -> Staged:
    """Fetch, verify and unpack a file. A plain local file or a Zarr store is read where it is."""
    url = redact(file.url)
    if is_zarr(file.url):
        staged = Staged(url, fingerprint, None, file.url)
    else:
        with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
            fetched, sha256 = _fetch(file, recipe, Path(folder, file_name(file.url)))
            with reading(url), local_copy(str(fetched)) as plain:
                in_place = plain == str(fetched.absolute()) and fetched.parent != Path(folder)
                path = plain if in_place else _keep(plain, scratch)
        staged = Staged(url, fingerprint, sha256, path)
    with reading(url), staged.open(recipe) as piece:
        return replace(staged, header=piece.header)


def kept_piece(staged: Staged, variable: str) -> Piece:
    """An unchanged file's time steps, from the dataset that already holds them."""
    dataset = zarrs.open_store(staged.path)
    return Piece(dataset.isel(time=slice(*staged.kept or ())), staged.url, variable)


def _fetch(file: File, recipe: Recipe, target: Path) -> tuple[Path, str]:
    """Try each mirror in turn, until one gives the bytes that the provider's checksum names."""
    failures = []
    for url in (file.url, *file.mirrors):
        path = Path(url) if "://" not in url else target
        try:
            if path == target:
                recipe.fetch(file.model_copy(update={"url": url}), target)
            sha256 = _hash(path, "sha256")
            algorithm, _, expected = (file.checksum or f"sha256:{sha256}").lower().partition(":")
            if expected != (sha256 if algorithm == "sha256" else _hash(path, algorithm)):
                raise TradewindError(f"{redact(url)} does not match its checksum. Try later.")
        except TradewindError as error:
            failures.append(str(error))
        else:
            return path, sha256
    raise TradewindError(" ".join(failures))


def _hash(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def _keep(path: str, scratch: str) -> str:
    kept = f"{scratch}/{uuid.uuid4().hex}"
    fs, target = fsspec.url_to_fs(kept)
    if isinstance(fs, LocalFileSystem):
        fs.makedirs(scratch, exist_ok=True)
        shutil.move(path, target)
    else:
        fs.put_file(path, target)
    return kept
