"""Bringing datasets up to date with their sources."""

import math
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from threading import BoundedSemaphore
from typing import TypeVar
from urllib.parse import urlsplit

from tradewind.errors import TradewindError, missing_extra
from tradewind.sources import File, Ingest, Pipelines
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest
from tradewind.store.release_manifest import CREDITS
from tradewind.store.root import Root, concurrently
from tradewind_recipes import audit, digests, transfer
from tradewind_recipes.build import Build, Outcome
from tradewind_recipes.patterns import DatasetPattern
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.reuse import ReusableFiles
from tradewind_recipes.sources import recipe_for
from tradewind_recipes.staging import extracts_folder

T = TypeVar("T")

_MAX_REQUESTS = 8
"""The maximum number of concurrent metadata requests to one host."""
_FEW_FILES = 12
_MAX_BATCH = 12
"""The most datasets of local files in one local pipeline. None is committed before it ends."""
_RUNNER_MODULES = {"dask": "distributed", "dataflow": "apitools"}
"""For each runner that is an extra, a module that shows whether it is installed."""
SCRATCH = "scratch"
"""The folder under the root for the staged files of workers that may be on other machines."""
_HOST_SEMAPHORES: dict[str, BoundedSemaphore] = {}


@dataclass(frozen=True)
class Survey:
    """A comparison of a source's present files with the stored dataset. It downloads nothing."""

    recipe: Recipe
    files: dict[str, tuple[File, str | None]]
    """Each file and its fingerprint, by URL."""
    stored: DatasetManifest | None
    """The dataset's latest release, or None if it has never been ingested."""
    misread: bool = False
    """Whether an earlier reader may have misread its files, so that all must be read again."""
    faulty: bool = False
    """Whether its stored copy even shows such a fault."""

    @property
    def only_confirming(self) -> bool:
        """Whether its files are read only to confirm its values, which will probably stay."""
        return self.misread and not self.faulty and not replace(self, misread=False).reason

    @property
    def reason(self) -> str | None:
        """A phrase for the user on why the dataset must be ingested, or None if it is current."""
        if self.stored is None:
            return "new"
        if self.recipe.source.stored:
            return None
        if self.stored.declaration != digests.declaration_digest(self.recipe):
            return "its settings changed"
        if self.stored.code != digests.code_digest(self.recipe):
            return "its recipe's code or options changed"
        if self.stored.model_dump(include=set(CREDITS)) != digests.credits(self.recipe):
            return "its licence or citation changed"
        if self.stored.preliminary:
            return "it holds preliminary months"
        now = {fingerprint for _, fingerprint in self.files.values()}
        if None in now:
            return "its server cannot say whether it changed"
        if now != {f.fingerprint for f in self.stored.files}:
            return "its files changed"
        return "this version may read its files differently" if self.misread else None

    @property
    def kept(self) -> ReusableFiles | None:
        """The unchanged files, or None if no release was read with the same settings and code."""
        if not (old := self.stored) or self.misread or not digests.holds(old, self.recipe):
            return None
        if old.code != digests.code_digest(self.recipe):
            return None
        current = {fingerprint for _, fingerprint in self.files.values()}
        unchanged = (f for f in old.files if f.steps and f.fingerprint in current)
        return ReusableFiles(old, {f.fingerprint: f for f in unchanged if f.fingerprint})

    @property
    def wanted(self) -> dict[str, tuple[File, str | None]]:
        """The entries of `files` that are new or changed."""
        held = kept.files if (kept := self.kept) else {}
        return {url: entry for url, entry in self.files.items() if entry[1] not in held}

    @property
    def download_bytes(self) -> int | None:
        """The size of the remote files that are new or changed, or None if it is unknown.

        A file that several datasets share is divided among them, so that their sum is right.
        """
        files = [file for file, _ in self.wanted.values()] if self.reason else []
        sizes = _ask_servers(transfer.download_size, files)
        return None if None in sizes else sum(filter(None, sizes)) // len(self.recipe.sharers())

    def build(self, root: Root, scratch: str) -> Build:
        """Begin an attempt at a new release, with a Zarr store of its own.

        Parameters
        ----------
        root
            The root to store the dataset in.
        scratch
            The URL of a folder that all workers can reach.
        """
        zarr, old = f"releases/{uuid.uuid4().hex}.zarr", self.stored
        url = root.url("")
        return Build(self.recipe, url, zarr, scratch, self.wanted, old, self.kept, self.misread)

    def is_large(self, root: Root, limit: float) -> bool:
        """Return whether the download is large enough to need a container of its own.

        If its size is unknown, it is large on a first ingest or if there are many files to fetch.

        Parameters
        ----------
        root
            The root, whose cached extracts may make the download unnecessary.
        limit
            The size in bytes above which a download is large.
        """
        if len(root.list(extracts_folder(self.recipe.ingest.name))) >= len(self.wanted):
            return False
        if (share := self.download_bytes) is None:
            return not self.kept or len(self.wanted) > _FEW_FILES
        return share * len(self.recipe.sharers()) > limit


def survey(ingest: Ingest, root: Root) -> Survey:
    """List a source's files and their fingerprints, and look up its latest release.

    Parameters
    ----------
    ingest
        The dataset to check.
    root
        The root that stores it.

    Raises
    ------
    TradewindError
        If the recipe reports a problem, the provider cannot be reached, or it lists no files.
    """
    recipe = recipe_for(ingest)
    if ingest.source.stored:
        if stored := datasets.channel(root, ingest.name).latest():
            return Survey(recipe, {}, stored)
        raise TradewindError(
            f"{root} has no dataset of this name. Run the pipeline that stores it, and if that "
            "stores several parts, list them under `stored`."
        )
    if problems := recipe.problems():
        raise TradewindError(" ".join(problems))
    if not (files := recipe.files()):
        raise TradewindError("the provider lists no files. Check its address, and `years`.")
    pairs = zip(files, _ask_servers(recipe.fingerprint, files), strict=True)
    found = {file.url: (file, fingerprint) for file, fingerprint in pairs}
    stored = datasets.channel(root, ingest.name).latest()
    if not (stored and digests.holds(stored, recipe) and audit.is_pending(stored, root)):
        return Survey(recipe, found, stored)
    faulty = audit.shows_a_fault(stored, root)
    return Survey(recipe, found, stored, faulty or audit.only_files_can_tell(recipe, found), faulty)


def _ask_servers(request: Callable[[File], T], files: list[File]) -> list[T]:
    """Make a request for each file, with a limit for each host that all surveys share."""

    def throttled(file: File) -> T:
        host = urlsplit(file.url).netloc
        with _HOST_SEMAPHORES.setdefault(host, BoundedSemaphore(_MAX_REQUESTS)):
            return request(file)

    return transfer.in_parallel(throttled, files, _MAX_REQUESTS)


def ingest(found: Survey, root: Root, settings: Pipelines) -> DatasetManifest:
    """Run `prepare` and `commit`, and return the latest release. On failure the last one stays.

    Parameters
    ----------
    found
        The result of `survey`.
    root
        The root to store the dataset in.
    settings
        How to run the Beam pipeline.
    """
    return commit(found, root, prepare(found, root, settings))


def prepare(found: Survey, root: Root, settings: Pipelines) -> DatasetManifest | None:
    """Fetch the files and store their values, without making them current.

    Parameters
    ----------
    found
        The result of `survey`.
    root
        The root to store the dataset in.
    settings
        How to run the Beam pipeline.

    Returns
    -------
    DatasetManifest or None
        A draft manifest for `commit`, or None if the stored one says the same.
    """
    (outcome,) = prepare_all([found], root, settings)
    if isinstance(outcome, TradewindError):
        raise outcome
    return outcome


def batches(surveys: Sequence[Survey], settings: Pipelines, workers: int) -> list[list[Survey]]:
    """Say which datasets should share a pipeline. No two of the batches share a download.

    On Dask and Dataflow all do. Locally those do that share a download, and those of local files,
    which take hardly longer than the start of a pipeline.

    Parameters
    ----------
    surveys
        The datasets to ingest.
    settings
        How the pipelines run.
    workers
        The number of local processes to keep busy.
    """
    if settings.distributed:
        return [list(surveys)] if surveys else []
    by_download, local = defaultdict(list), []
    for found in surveys:
        sharers = found.recipe.sharers()
        if len(sharers) == 1 and not any("://" in url for url in found.wanted):
            local.append(found)
        else:
            by_download[sharers[0].name].append(found)
    count = min(workers * math.ceil(len(local) / (workers * _MAX_BATCH)), len(local))
    return [*by_download.values(), *(local[first::count] for first in range(count))]


def prepare_all(surveys: Sequence[Survey], root: Root, settings: Pipelines) -> list[Outcome]:
    """Do what `prepare` does for several datasets, in one pipeline.

    Parameters
    ----------
    surveys
        The result of `survey` for each.
    root
        The root to store them in.
    settings
        How to run the Beam pipeline.

    Returns
    -------
    list
        For each dataset, what `prepare` would return, or the `TradewindError` that it would raise.

    Raises
    ------
    TradewindError
        If the runner itself cannot be used.
    """
    from tradewind_recipes import pipeline  # Beam takes a second to import

    if problems := runner_problems(settings, root):
        raise TradewindError(" ".join(problems))
    urls = {found.recipe.ingest.name: list(found.files) for found in surveys}
    pattern, attempt = DatasetPattern(urls, surveys[0].recipe.merge_dims), uuid.uuid4().hex
    outcomes: list[Outcome] = [None] * len(surveys)
    with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
        scratch = Root(settings.scratch or (root.url(SCRATCH) if settings.distributed else folder))
        builds = [found.build(root, scratch.url(attempt)) for found in surveys]
        try:
            pipeline.run(pattern, builds, settings)
            outcomes = concurrently(Build.outcome, builds)
        finally:
            scratch.delete(attempt)
            pairs = zip(builds, outcomes, strict=True)
            concurrently(lambda pair: Build.discard_unless_used(*pair), pairs)
    return outcomes


def runner_problems(settings: Pipelines, root: Root) -> list[str]:
    """List what would stop Beam's runner and can be detected offline, each with its remedy.

    Parameters
    ----------
    settings
        How to run the pipelines.
    root
        The root that the workers write to.
    """
    runner, found = settings.runner, []
    if runner in _RUNNER_MODULES:
        found += [f"Beam's runner: {p}" for p in missing_extra(_RUNNER_MODULES[runner], runner)]
    places = (root.url(""), settings.scratch or root.url(""))
    if runner == "dataflow" and any("://" not in p or p.startswith("file:") for p in places):
        found.append("Dataflow cannot reach a folder. Put the root and `scratch` in a bucket.")
    return found


def commit(found: Survey, root: Root, draft: DatasetManifest | None) -> DatasetManifest:
    """Make a prepared release current, and return the latest manifest.

    It opens no NetCDF file, so it may run in any thread.

    Parameters
    ----------
    found
        The survey that was passed to `prepare`.
    root
        The root that stores the dataset.
    draft
        The result of `prepare`.

    Raises
    ------
    TradewindError
        If a concurrent update with other settings has replaced the release.
    """
    recipe = found.recipe
    channel = datasets.channel(root, recipe.ingest.name)
    if draft:
        channel.commit(draft.model_copy(update={"release": channel.claim()}))
    if recipe.bulky:
        root.delete(extracts_folder(recipe.ingest.name))
    dataset = channel.latest()
    if dataset is None or not digests.made_by(dataset, recipe):
        raise TradewindError("an update with other settings replaced it. Run one update at a time.")
    audit.confirm(dataset, root)
    return dataset
