"""Bringing one input file within reach of the pipeline's workers, and reading its header."""

import hashlib
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import fsspec
import xarray as xr
from fsspec.implementations.local import LocalFileSystem

from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.files import is_zarr, local_copy, open_dataset, reading
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind.urls import file_name
from tradewind_recipes.recipe import Recipe


@dataclass(frozen=True)
class Staged:
    """Where one input's time steps can be read."""

    url: str
    """Its origin, without secrets."""
    fingerprint: str | None
    sha256: str | None
    path: str
    temporary: bool = False
    """Whether `path` is a download or an unpacked copy, which is about to be deleted."""
    extracted: bool = False
    """Whether `path` holds the canonical field that was read from the file, not the file."""
    header: Header | None = None
    """None if it holds none of the years that are wanted."""
    corrections: tuple[str, ...] = ()
    preliminary: tuple[int, ...] = ()

    @contextmanager
    def open(self, recipe: Recipe) -> Iterator[tuple[FileVariable, xr.Dataset]]:
        if self.extracted:
            with open_dataset(self.path) as dataset:
                yield FileVariable(dataset, self.url), dataset
            return
        source = recipe.source
        with recipe.open(self.path, file_name(self.url)) as dataset:
            for key, expected in recipe.ingest.expect.items():
                if str(dataset.attrs.get(key, expected)) != expected:
                    raise TradewindError(
                        f"its {key} is {dataset.attrs[key]}, not {expected}. Rename or remove it."
                    )
            select = {**recipe.select, **source.select}
            yield (
                FileVariable(dataset, self.url, source.variable or recipe.variable, select),
                dataset,
            )

    def described(self, piece: FileVariable, dataset: xr.Dataset) -> "Staged":
        months = tuple(map(int, dataset.attrs.get("preliminary_months", ())))
        return replace(self, header=piece.header, preliminary=months)


def stage(file: File, fingerprint: str | None, recipe: Recipe, scratch: str) -> Staged:
    """Put a file in `scratch`. A plain local file or a Zarr store is read where it is."""
    with arrived(file, fingerprint, recipe) as staged:
        if staged.temporary:
            staged = replace(staged, path=_keep(staged.path, scratch), temporary=False)
    with reading(staged.url), staged.open(recipe) as opened:
        return staged.described(*opened)


@contextmanager
def arrived(file: File, fingerprint: str | None, recipe: Recipe) -> Iterator[Staged]:
    """Fetch, verify and unpack a file, for as long as the context lasts."""
    url = redact(file.url)
    if is_zarr(file.url):
        yield Staged(url, fingerprint, None, file.url)
        return
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder, ExitStack() as stack:
        fetched, sha256 = _fetch(file, recipe, Path(folder, file_name(file.url)))
        with reading(url):
            plain = str(fetched)
            plain = plain if recipe.archives else stack.enter_context(local_copy(plain))
        temporary = fetched.parent == Path(folder) or not fetched.samefile(plain)
        yield Staged(url, fingerprint, sha256, plain, temporary)


def _fetch(file: File, recipe: Recipe, target: Path) -> tuple[Path, str]:
    """Try each mirror in turn, until one gives the bytes that the provider's checksum names."""
    failures = []
    for url in (file.url, *file.mirrors):
        path = Path(url) if "://" not in url else target
        try:
            if path == target:
                recipe.fetch(file.model_copy(update={"url": url}), target)
            with reading(redact(url)):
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
        fs.makedirs(str(Path(target).parent), exist_ok=True)
        shutil.move(path, target)
    else:
        fs.put_file(path, target)
    return kept
