"""Staging: fetching an input file to where all workers can read it, and reading its header.

A bulky file is staged as an extract, which holds only the field that will be stored. Extracts are
cached under the root until their dataset is ingested. A long ingest that fails therefore resumes
where it stopped, and one download serves all the datasets that share the file.
"""

import hashlib
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import fsspec
import xarray as xr
from fsspec.implementations.local import LocalFileSystem

from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.files import is_zarr, local_copy, open_dataset, reading
from tradewind.climate.record import Record, concatenate, corrections
from tradewind.climate.stamps import settle
from tradewind.errors import TradewindError, about, explain
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.store.root import Root
from tradewind.urls import file_name
from tradewind_recipes import mirrors
from tradewind_recipes.audit import READER_VERSION
from tradewind_recipes.digests import code_digest, reading_digest
from tradewind_recipes.recipe import Recipe

T = TypeVar("T")

NETCDF_LOCK = RLock()
"""Held by threads that open files in parallel, because the NetCDF library is not thread-safe."""
_MAX_UPLOADS = 4


@dataclass(frozen=True)
class StagedFile:
    """An input file at a location where its time steps can be read."""

    url: str
    """The address that it came from, without secrets."""
    fingerprint: str | None
    sha256: str | None
    path: str
    temporary: bool = False
    """Whether `path` is a download or an unpacked copy, which is about to be deleted."""
    extracted: bool = False
    """Whether `path` holds an extract and not the original file."""
    header: Header | None = None
    """None until it has been read, and for a bulky file that holds none of the wanted years."""
    corrections: tuple[str, ...] = ()
    preliminary: tuple[int, ...] = ()
    """The months that the provider will replace, counted from January of year 0."""

    @contextmanager
    def open(self, recipe: Recipe) -> Iterator[tuple[FileVariable, xr.Dataset]]:
        """Open the file lazily, and yield its variable and the dataset that contains it.

        Parameters
        ----------
        recipe
            The recipe that opens the file and chooses the variable. An extract does not need it.

        Raises
        ------
        TradewindError
            If a global attribute contradicts the ingest's `expect`.
        """
        if self.extracted:
            with open_dataset(self.path) as dataset:
                yield FileVariable(dataset, self.url, settled=True), dataset
            return
        with recipe.open(self.path, file_name(self.url)) as dataset:
            for key, expected in recipe.ingest.expect.items():
                if str(dataset.attrs.get(key, expected)) != expected:
                    raise TradewindError(
                        f"its {key} is {dataset.attrs[key]}, not {expected}. Rename or remove it."
                    )
            yield select_variable(dataset, self.url, recipe), dataset

    def with_header(self, variable: FileVariable, dataset: xr.Dataset) -> "StagedFile":
        """Return a copy that records the file's header and preliminary months.

        Parameters
        ----------
        variable, dataset
            The pair that `open` yields.
        """
        months = tuple(map(int, dataset.attrs.get("preliminary_months", ())))
        return replace(self, header=variable.header, preliminary=months)


def select_variable(dataset: xr.Dataset, label: str, recipe: Recipe) -> FileVariable:
    """Pick the field that a recipe stores. Among several, a part takes the one of its own name.

    Parameters
    ----------
    dataset
        An opened file.
    label
        Its name in messages.
    recipe
        The recipe of the dataset.
    """
    name, part = recipe.source.variable or recipe.variable, recipe.ingest.name.split("/")[1:]
    return FileVariable(dataset, label, name, recipe.selection, tuple(map(str.lower, part)))


def sharing_grids(files: Sequence[StagedFile]) -> list[StagedFile]:
    """Return the files with one object for each distinct grid, so that it is pickled once.

    Parameters
    ----------
    files
        The files of one dataset.
    """
    grids = {file.header.grid: file.header.grid for file in files if file.header}
    return [
        replace(file, header=replace(file.header, grid=grids[file.header.grid]))
        if file.header
        else file
        for file in files
    ]


def caught(step: Callable[..., T], *inputs: Any) -> T | TradewindError:
    """Return a step's result, or its error without the causes, which may hold secret URLs.

    Parameters
    ----------
    step
        A function that works on one dataset, whose failure must not stop the others.
    *inputs
        Its arguments.
    """
    try:
        return step(*inputs)
    except Exception as error:
        return TradewindError(explain(error))


def stage(file: File, fingerprint: str | None, recipe: Recipe, scratch: str) -> StagedFile:
    """Fetch and unpack a file into `scratch`, and read its header.

    An uncompressed local file or a Zarr store is read where it is.

    Parameters
    ----------
    file
        The file to fetch.
    fingerprint
        Its fingerprint, to record in the manifest.
    recipe
        The recipe that downloads and opens it.
    scratch
        The URL of a folder that all workers can reach.
    """
    with _local_file(file, fingerprint, recipe) as staged:
        if staged.temporary:
            staged = replace(staged, path=move_to_scratch(staged.path, scratch), temporary=False)
    with reading(staged.url), NETCDF_LOCK, staged.open(recipe) as opened:
        return staged.with_header(*opened)


@contextmanager
def _local_file(file: File, fingerprint: str | None, recipe: Recipe) -> Iterator[StagedFile]:
    """Fetch, verify and unpack a file. Temporary copies are deleted when the context ends."""
    url = redact(file.url)
    if is_zarr(file.url):
        yield StagedFile(url, fingerprint, None, file.url)
        return
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder, ExitStack() as stack:
        fetched, sha256 = _fetch_verified(file, recipe, Path(folder, file_name(file.url)))
        with reading(url):
            plain = str(fetched)
            plain = plain if recipe.archives else stack.enter_context(local_copy(plain))
        temporary = fetched.parent == Path(folder) or not fetched.samefile(plain)
        yield StagedFile(url, fingerprint, sha256, plain, temporary)


def _fetch_verified(file: File, recipe: Recipe, target: Path) -> tuple[Path, str]:
    """Try each mirror in turn until one matches the checksum. Return the path and its SHA-256."""
    failures = []
    for copy in mirrors.copies(file):
        url = copy.url
        path = Path(url) if "://" not in url else target
        try:
            if path == target:
                recipe.fetch(copy, target)
            with reading(redact(url)):
                sha256 = _hash(path, "sha256")
            algorithm, _, expected = (file.checksum or f"sha256:{sha256}").lower().partition(":")
            if expected != (sha256 if algorithm == "sha256" else _hash(path, algorithm)):
                raise TradewindError(f"{redact(url)} does not match its checksum. Retry later.")
        except TradewindError as error:
            failures.append(str(error))
        else:
            return path, sha256
    raise TradewindError(" ".join(dict.fromkeys(failures)))


def _hash(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def move_to_scratch(path: str, scratch: str) -> str:
    """Move or upload a temporary file to where all workers can reach it, and return its new URL.

    Parameters
    ----------
    path
        The local file.
    scratch
        The URL of the folder.
    """
    kept = f"{scratch}/{uuid.uuid4().hex}"
    fs, target = fsspec.url_to_fs(kept)
    if isinstance(fs, LocalFileSystem):
        fs.makedirs(str(Path(target).parent), exist_ok=True)
        shutil.move(path, target)
    else:
        fs.put_file(path, target)
    return kept


def extracts_folder(dataset: str) -> str:
    """Return the folder that caches a dataset's extracts, relative to the root.

    Parameters
    ----------
    dataset
        The dataset's name.
    """
    return f"extracts/{dataset}"


def stage_extracts(
    file: File, fingerprint: str | None, recipes: Sequence[Recipe], root: Root, scratch: str
) -> list[StagedFile | TradewindError]:
    """Put each dataset's extract of a bulky file in `scratch`, with one download at most.

    Parameters
    ----------
    file
        The file to fetch, unless all the extracts are cached.
    fingerprint
        Its fingerprint, which keys the cache. With None, nothing is cached.
    recipes
        The recipe of each dataset. The first one downloads the file.
    root
        The root that holds the cache.
    scratch
        The URL of a folder that all workers can reach.

    Returns
    -------
    list
        The staged extract of each dataset, or the error that stops that dataset alone.
    """
    cached: Sequence[bytes | None] = [None] * len(recipes)
    if fingerprint:
        cached = root.read_all(_extract_path(recipe, fingerprint) for recipe in recipes)
    with ExitStack() as stack:
        known = original = StagedFile(redact(file.url), fingerprint, None, "")
        if not all(cached):
            original = stack.enter_context(_local_file(file, fingerprint, recipes[0]))
        threads, uploads = stack.enter_context(ThreadPoolExecutor(_MAX_UPLOADS)), []

        def extract(recipe: Recipe) -> tuple[StagedFile, bytes | None]:
            with NETCDF_LOCK:
                staged, data = _extract(original, recipe)
            if data and fingerprint and not staged.preliminary:
                path = _extract_path(recipe, fingerprint)
                uploads.append(threads.submit(root.replace, path, data))
            return staged, data

        def stage_one(recipe: Recipe, data: bytes | None) -> StagedFile:
            staged, data = (known, data) if data else extract(recipe)
            return _put_extract(staged, data, recipe, scratch) if data else staged

        results = [caught(stage_one, *pair) for pair in zip(recipes, cached, strict=True)]
        # While the download is at hand, cache the extracts of the other datasets that share it.
        if original is not known and fingerprint and "://" in file.url and not is_zarr(file.url):
            names = {recipe.ingest.name for recipe in recipes}
            for other in recipes[0].sharers():
                if other.name not in names:
                    with suppress(TradewindError):  # its own ingest will report the error
                        extract(type(recipes[0])(other))
    for upload in uploads:
        upload.result()
    return results


def _extract_path(recipe: Recipe, fingerprint: str) -> str:
    key = digest([fingerprint, READER_VERSION, reading_digest(recipe), code_digest(recipe)])
    return f"{extracts_folder(recipe.ingest.name)}/{key[:32]}.nc"


def _extract(original: StagedFile, recipe: Recipe) -> tuple[StagedFile, bytes | None]:
    """Read the wanted years as a canonical field, and return it as NetCDF bytes, if it has any."""
    source = recipe.source
    target = None if recipe.ingest.shrink_only else source.grid or recipe.grid
    with ExitStack() as stack:
        with reading(original.url):
            variable, dataset = stack.enter_context(original.open(recipe))
        with about(original.url):
            (time_axis,), _ = settle([variable.header.time_axis], recipe.stamped_at)
        if not any(map(recipe.wants, time_axis.months // 12)):
            return original, None
        staged = original.with_header(variable, dataset)
        record = Record(
            [variable.header], lambda _: variable, target, source.years, stamps=recipe.stamped_at
        )
        field = concatenate(list(record.blocks()))
    attrs = {"sha256": original.sha256 or "", "corrections": field.attrs.get("corrections", "")}
    with tempfile.TemporaryDirectory(prefix="tradewind-") as place:
        field.to_dataset().assign_attrs(attrs).to_netcdf(draft := Path(place, "extract.nc"))
        data = draft.read_bytes()
    return staged, data


def _put_extract(staged: StagedFile, data: bytes, recipe: Recipe, scratch: str) -> StagedFile:
    """Write an extract to `scratch`, and restore the hash and corrections that it recorded."""
    folder, name = Root(scratch), uuid.uuid4().hex
    folder.put(name, data)
    staged = replace(staged, path=folder.url(name), temporary=False, extracted=True)
    with reading(staged.url), NETCDF_LOCK, staged.open(recipe) as (variable, dataset):
        sha256, notes = dataset.attrs["sha256"] or None, tuple(corrections([dataset.attrs]))
        return replace(staged, header=variable.header, sha256=sha256, corrections=notes)
