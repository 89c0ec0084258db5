"""Finding what nothing needs any more, and deleting it safely while an update may be running.

Anything that no rule here names is kept. Objects are listed before the manifests are read, so
anything that is committed in between counts as needed.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from tradewind.store import artifacts, datasets
from tradewind.store.artifacts import Artifact
from tradewind.store.channel import active_numbers
from tradewind.store.releases import Release, StudyReleases
from tradewind.store.root import ObjectInfo, Root, concurrently
from tradewind.studies import STUDIES

_DAY = 86_400
_FOLDERS = (
    "results",
    "datasets",
    "artifacts",
    "checkpoints",
    "runs",
    "extracts",
    "scratch",
    "orders",
)
_HEX = "[0-9a-f]{32}"
_UNIT = re.compile(rf"(?:runs/.+?|scratch)/{_HEX}(?=/)|(?:results|datasets)/.+?/releases/[^/]+|.+")
"""Matches the unit of deletion that holds a path: a run, an ingest's scratch folder, a release's
store, or the object."""


@dataclass(frozen=True)
class PruneCandidate:
    """An object or folder that may be deleted, with its size in bytes and the reason."""

    path: str
    """Relative to the root."""
    size: int
    reason: str
    due: float
    """When it may be deleted, in seconds since 1970."""


def find(
    root: Root, in_use: Mapping[str, str], unfinished: Collection[str], keep_days: float
) -> list[PruneCandidate]:
    """List what no active release and no update needs, sorted by path. Nothing is deleted.

    Parameters
    ----------
    root
        The store.
    in_use
        The key that an update would now use, for each job that it would not run. Everything that
        belongs to other jobs is kept.
    unfinished
        The datasets that an update would ingest.
    keep_days
        How long an item is kept after it was last written or used. Anything that was never
        committed is kept for at least a day, since its writer may still be running.
    """
    inventory = _Inventory(root, keep_days)
    found = [*inventory.results(), *inventory.datasets(), *inventory.jobs(in_use)]
    found += inventory.leftovers(unfinished)
    return sorted({item.path: item for item in found}.values(), key=lambda item: item.path)


def delete(root: Root, items: Collection[PruneCandidate]) -> list[PruneCandidate]:
    """Delete the items that are due, and return them.

    Manifests are deleted before data, the reverse of the order of writing, so no reader finds a
    manifest whose data are gone.

    Parameters
    ----------
    root
        The store.
    items
        The result of `find`.
    """
    due = [item for item in items if item.due <= time.time()]
    for manifests in (True, False):
        concurrently(root.delete, [i.path for i in due if i.path.endswith(".json") == manifests])
    return due


class _Inventory:
    """One listing of the store, grouped into units of deletion, and the rules for each kind."""

    def __init__(self, root: Root, keep_days: float) -> None:
        self._root, self._days = root, keep_days
        self._units: dict[str, ObjectInfo] = {}
        for listing in concurrently(root.objects, _FOLDERS):
            for path, stored in listing.items():
                unit = _UNIT.findall(path)[0]
                size, written, _ = self._units.get(unit, ObjectInfo(0, 0))
                self._units[unit] = ObjectInfo(size + stored.size, max(written, stored.written))
        self._children: dict[str, list[str]] = defaultdict(list)
        for unit in self._units:
            self._children[unit.rpartition("/")[0]].append(unit)
        self._studies = [(study := StudyReleases(root, name), study.listing()) for name in STUDIES]
        self._releases: list[Release] = [
            release
            for study, listing in self._studies
            for release in study.manifests(active_numbers(listing))
        ]

    def results(self) -> Iterator[PruneCandidate]:
        """Yield the data of failed publishes.

        Withdrawn releases are kept, since people may have cited them. Claims are kept so that no
        number is reused. The fixed addresses lie outside `releases/`, so no rule names them.
        """
        for study, listing in self._studies:
            for unit in self._children[f"{study.folder}/releases"]:
                number, _, suffix = unit.rpartition("/")[2].partition(".")
                if (
                    number in listing["claim"]
                    and number not in listing["json"]
                    and suffix != "claim"
                ):
                    yield self._uncommitted(unit, "never published")

    def datasets(self) -> Iterator[PruneCandidate]:
        """Yield the replaced copies that no active release read, and unfinished ingests."""
        used = {(d["name"], d["release"]) for d in self._provenance("datasets")}
        folders = (re.fullmatch("datasets/(.+)/releases", folder) for folder in self._children)
        names = [match[1] for match in folders if match]
        for found in concurrently(lambda name: list(self._dataset(name, used)), names):
            yield from found

    def _dataset(self, name: str, used: set[tuple[str, str]]) -> Iterator[PruneCandidate]:
        channel = datasets.channel(self._root, name)
        units = self._children[f"{channel.folder}/releases"]
        if sorted(unit.rpartition(".")[2] for unit in units) == ["claim", "json", "zarr"]:
            return  # the dataset has only one copy
        listing = channel.listing()
        copies, newest = (
            channel.manifests(listing["json"]),
            max(active_numbers(listing), default=""),
        )
        # A copy is unneeded from the time that the next one was committed.
        replaced = {
            old.release: new.created.timestamp()
            for old, new in pairwise(copies)
            if old.release != newest and (name, old.release) not in used
        }
        for number, when in replaced.items():
            yield from self._replaced(channel.path(number, "json"), "replaced", when)
        for unit in units:
            # Several manifests may share one Zarr store, which goes only with the last of them.
            owners = [c.release for c in copies if unit == f"{channel.folder}/{c.zarr}"]
            if owners and replaced.keys() >= set(owners):
                yield from self._replaced(unit, "replaced", replaced[owners[-1]])
            elif not owners and re.search(rf"/{_HEX}\.zarr$", unit):
                yield self._uncommitted(unit, "from an ingest that did not finish")

    def jobs(self, in_use: Mapping[str, str]) -> Iterator[PruneCandidate]:
        """Yield each job's unused work, if it is older than the job's newest released result."""
        released = {(a["job"], a["key"], a["created"]): a for a in self._provenance("jobs")}
        kept = [Artifact.model_validate(fields) for fields in released.values()]
        # The time of each job's newest released result. A job is left alone if the update still has
        # to run it, or if it has a checkpoint newer than that result.
        released_at = {a.job: a.created.timestamp() for a in sorted(kept, key=lambda a: a.created)}
        released_at = {
            job: when
            for job, when in released_at.items()
            if job in in_use
            and all(self._units[u].written < when for u in self._children[f"checkpoints/{job}"])
        }
        needed = {(a.job, a.key) for a in kept} | set(in_use.items())
        for artifact in self._artifacts():
            when = released_at.get(artifact.job, 0)
            if (artifact.job, artifact.key) in needed or artifact.created.timestamp() >= when:
                kept.append(artifact)
            else:
                path = f"artifacts/{artifact.job}/{artifact.key}.json"
                yield from self._replaced(path, "not used by an active release", when)
        # Artifacts share files and run folders, so these stay while any kept artifact names them.
        files = {f"artifacts/{a.job}/{h}-{name}" for a in kept for name, h in a.files.items()}
        folders = {_UNIT.findall(f"{folder}/")[0] for a in kept for folder in a.folders}
        for job, when in released_at.items():
            parts = (self._children[f"{top}/{job}"] for top in ("artifacts", "checkpoints", "runs"))
            for unit in {unit for units in parts for unit in units} - files - folders:
                if not re.search(rf"/{_HEX}\.json$", unit):
                    yield self._uncommitted(unit, "not used by an active release", when)

    def leftovers(self, unfinished: Collection[str]) -> Iterator[PruneCandidate]:
        """Yield temporary files, matched by name since a user's files may share their folders."""
        for unit, stored in self._units.items():
            if re.search(rf"\.{_HEX}\.draft$", unit):
                yield self._uncommitted(unit, "from an interrupted write")
            elif extract := re.fullmatch(rf"extracts/(.+)/{_HEX}\.nc", unit):
                if extract[1] not in unfinished:
                    yield self._uncommitted(unit, "from an ingest that did not finish")
            elif re.fullmatch(rf"scratch/{_HEX}", unit):
                yield self._uncommitted(unit, "from an ingest that did not finish")
            elif re.fullmatch(rf"orders/{_HEX}\.json", unit):
                ended = stored.written + 30 * _DAY
                yield self._uncommitted(unit, "for a job that has ended", ended)

    def _artifacts(self) -> Iterator[Artifact]:
        named = (re.fullmatch(rf"artifacts/(.+)/({_HEX})\.json", unit) for unit in self._units)
        found = concurrently(lambda m: artifacts.find(self._root, m[1], m[2]), filter(None, named))
        return filter(None, found)

    def _provenance(self, kind: str) -> list:
        return [entry for r in self._releases for entry in r.provenance.get(kind, {}).values()]

    def _replaced(self, unit: str, reason: str, when: float) -> Iterator[PruneCandidate]:
        if stored := self._units.get(unit):
            yield PruneCandidate(unit, stored.size, reason, when + self._days * _DAY)

    def _uncommitted(self, unit: str, reason: str, used: float = 0) -> PruneCandidate:
        size, written, _ = self._units[unit]
        return PruneCandidate(unit, size, reason, max(written, used) + max(self._days, 1) * _DAY)
