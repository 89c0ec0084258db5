"""Bringing one dataset up to date with its source."""

import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import BoundedSemaphore
from typing import TypeVar
from urllib.parse import urlsplit

from tradewind.errors import TradewindError
from tradewind.sources import File, Ingest, Pipelines
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest
from tradewind.store.root import Root
from tradewind.store.study import CREDITS
from tradewind_recipes import extracts, transfer
from tradewind_recipes.build import Build
from tradewind_recipes.digests import code_digest, credits, declaration_digest, made_by
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.registry import recipe_for
from tradewind_recipes.reuse import Kept

T = TypeVar("T")

_CONCURRENT_QUESTIONS = 8
_FEW_FILES = 12
_QUESTIONS: dict[str, BoundedSemaphore] = {}


@dataclass(frozen=True)
class Survey:
    """A source's files now, beside what the store holds of them. It downloads nothing."""

    recipe: Recipe
    files: dict[str, tuple[File, str | None]]
    stored: DatasetManifest | None

    @property
    def reason(self) -> str | None:
        """Why the dataset must be ingested, or None if it is current."""
        if self.stored is None:
            return "new"
        if self.stored.declaration != declaration_digest(self.recipe):
            return "its settings changed"
        if self.stored.code != code_digest(self.recipe):
            return "its recipe's code or options changed"
        if self.stored.model_dump(include=set(CREDITS)) != credits(self.recipe):
            return "its licence or citation changed"
        if self.stored.preliminary:
            return "it holds preliminary months"
        now = {fingerprint for _, fingerprint in self.files.values()}
        if None in now:
            return "its server cannot say whether it changed"
        return None if now == {f.fingerprint for f in self.stored.files} else "its files changed"

    @property
    def kept(self) -> Kept | None:
        return Kept.find(self.stored, self.recipe, (mark for _, mark in self.files.values()))

    @property
    def wanted(self) -> dict[str, tuple[File, str | None]]:
        """The files that are new or changed."""
        held = kept.files if (kept := self.kept) else {}
        return {url: (file, mark) for url, (file, mark) in self.files.items() if mark not in held}

    @property
    def download_bytes(self) -> int | None:
        """The size of the remote files that are new or changed, or None if it is unknown.

        A file that several datasets share is divided among them, so that their sum is right.
        """
        files = [file for file, _ in self.wanted.values()] if self.reason else []
        with ThreadPoolExecutor(_CONCURRENT_QUESTIONS) as pool:
            sizes = list(pool.map(partial(_ask, transfer.download_size), files))
        return None if None in sizes else sum(filter(None, sizes)) // len(self.recipe.sharers())

    def is_large(self, root: Root, limit: float) -> bool:
        """Whether ingesting downloads over `limit` bytes, or many files of unknown size."""
        if len(root.list(extracts.folder(self.recipe.ingest.name))) >= len(self.wanted):
            return False
        if (share := self.download_bytes) is None:
            return not self.kept or len(self.wanted) > _FEW_FILES
        return share * len(self.recipe.sharers()) > limit


def survey(ingest: Ingest, root: Root) -> Survey:
    recipe = recipe_for(ingest)
    if problems := recipe.problems():
        raise TradewindError(" ".join(problems))
    if not (files := recipe.files()):
        raise TradewindError("the provider lists no files. Check its address, and `years`.")
    with ThreadPoolExecutor(_CONCURRENT_QUESTIONS) as pool:
        marked = zip(files, pool.map(partial(_ask, recipe.fingerprint), files), strict=True)
        found = {file.url: (file, fingerprint) for file, fingerprint in marked}
    return Survey(recipe, found, datasets.channel(root, ingest.name).latest())


def _ask(question: Callable[[File], T], file: File) -> T:
    """However many surveys overlap, one server meets few questions at once."""
    host = urlsplit(file.url).netloc
    with _QUESTIONS.setdefault(host, BoundedSemaphore(_CONCURRENT_QUESTIONS)):
        return question(file)


def ingest(found: Survey, root: Root, settings: Pipelines) -> DatasetManifest:
    """Run the recipe. If it fails, the last good dataset stays."""
    return commit(found, root, prepare(found, root, settings))


def prepare(found: Survey, root: Root, settings: Pipelines) -> DatasetManifest | None:
    """Store the values, and give their manifest. None if the stored one says the same."""
    from tradewind_recipes import pipeline  # Beam takes seconds to import

    attempt, draft = uuid.uuid4().hex, None
    zarr = f"releases/{attempt}.zarr"
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        scratch = Root(settings.scratch or folder)
        place, recipe = scratch.url(attempt), found.recipe
        try:
            build = Build(recipe, root.url(""), zarr, place, found.wanted, found.stored, found.kept)
            pipeline.run(build, settings.beam)
            draft = build.draft()
        finally:
            scratch.delete(attempt)
            if not draft or draft.zarr != zarr:
                root.delete(f"{datasets.channel(root, recipe.ingest.name).folder}/{zarr}")
    return draft


def commit(found: Survey, root: Root, draft: DatasetManifest | None) -> DatasetManifest:
    """Make what was prepared current. It opens no file, so it may run in any thread."""
    recipe = found.recipe
    channel = datasets.channel(root, recipe.ingest.name)
    if draft:
        channel.commit(draft.model_copy(update={"release": channel.claim()}))
    if recipe.bulky:
        root.delete(extracts.folder(recipe.ingest.name))
    dataset = channel.latest()
    if dataset is None or not made_by(dataset, recipe):
        raise TradewindError("another update replaced it with other settings. Run one at a time.")
    return dataset
