"""Bringing one dataset up to date with its source."""

import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import takewhile

from tradewind.errors import TradewindError
from tradewind.sources import File, Ingest, Pipelines
from tradewind.store import datasets
from tradewind.store.datasets import Dataset
from tradewind.store.root import Root
from tradewind_recipes.build import Build, declaration_digest
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.registry import recipe_for


@dataclass(frozen=True)
class Survey:
    """A source's files now, beside what the store holds of them. It downloads nothing."""

    recipe: Recipe
    files: dict[str, tuple[File, str | None]]
    stored: Dataset | None

    @property
    def reason(self) -> str | None:
        """Why the dataset must be ingested, or None if it is current."""
        if self.stored is None:
            return "new"
        if self.stored.declaration != declaration_digest(self.recipe):
            return "its settings changed"
        now = [fingerprint for _, fingerprint in self.files.values()]
        if None in now:
            return "its server cannot say whether it changed"
        return (
            None if set(now) == {f.fingerprint for f in self.stored.files} else "its files changed"
        )


def survey(ingest: Ingest, root: Root) -> Survey:
    recipe = recipe_for(ingest)
    if not (files := recipe.files()):
        raise TradewindError("the provider lists no files. Check its address.")
    with ThreadPoolExecutor(8) as pool:
        marked = zip(files, pool.map(recipe.fingerprint, files), strict=True)
        found = {file.url: (file, fingerprint) for file, fingerprint in marked}
    return Survey(recipe, found, datasets.channel(root, ingest.name).latest())


def ingest(found: Survey, root: Root, settings: Pipelines) -> Dataset:
    """Run the recipe. If it fails, the last good dataset stays."""
    from tradewind_recipes import pipeline  # Beam takes seconds to import

    channel = datasets.channel(root, found.recipe.ingest.name)
    attempt = uuid.uuid4().hex
    zarr = f"releases/{attempt}.zarr"
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        scratch = Root(settings.scratch or folder)
        place = scratch.url(attempt) if settings.scratch else folder
        try:
            build = Build(found.recipe, root.url(""), zarr, place, found.files, found.stored)
            pipeline.run(build, settings.beam)
        finally:
            scratch.delete(attempt)
            newer = takewhile(lambda release: release != found.stored, channel.history())
            if not any(release.zarr == zarr for release in newer):
                root.delete(f"{channel.folder}/{zarr}")
    dataset = channel.latest()
    if dataset is None or dataset.declaration != declaration_digest(found.recipe):
        raise TradewindError("another update replaced it with other settings. Run one at a time.")
    return dataset
