"""The cache of CMIP6 searches, stored as JSON under the root.

It includes the last choice of runs for each request, which is used when the archives cannot or need
not be searched.
"""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from tradewind.cmip6 import Archives, Inventory, Origin, Request, Run
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind.store.manifests import digest
from tradewind.store.root import Root

_RUNS: TypeAdapter[Any] = TypeAdapter(list[tuple[Run, tuple[File, ...], Origin]])


@dataclass(frozen=True)
class CacheEntry:
    """One cached value. Its key must change whenever the value could."""

    root: Root
    kind: str
    key: Any

    @property
    def path(self) -> str:
        """The path of its file, relative to the root."""
        return f"cache/cmip6/{self.kind}/{digest(self.key)[:32]}.json"

    def read(self) -> Any:
        """Return the cached value, or None if there is none."""
        return json.loads(self.root.read(self.path) or b"null")

    def write(self, value: Any) -> None:
        """Store a value, replacing any earlier one.

        Parameters
        ----------
        value
            Anything that can be serialised as JSON.
        """
        self.root.replace(self.path, json.dumps(value).encode())


def remember(archives: Archives, request: Request, root: Root, found: Inventory) -> None:
    """Cache the chosen runs with their files and origins, but without the notes.

    Parameters
    ----------
    archives, request
        The places that were searched and what was asked for. Together they are the key.
    root
        The root that holds the cache.
    found
        The result of the search.
    """
    runs = [
        (run, tuple(map(_mark_redacted, files)), found.origins[run])
        for run, files in found.runs.items()
    ]
    now = json.loads(_RUNS.dump_json(runs))
    if (entry := _entry(archives, request, root)).read() != now:
        entry.write(now)


def recall(archives: Archives, request: Request, root: Root) -> Inventory | None:
    """Return the runs that `remember` last cached, or None if it never did.

    The addresses have lost their logins and queries; such files are marked `redacted`.

    Parameters
    ----------
    archives, request
        The places to search and what is asked for. Together they are the key.
    root
        The root that holds the cache.
    """
    # An empty result counts too, or an outage would stop a study that goes without those runs.
    if (stored := _entry(archives, request, root).read()) is None:
        return None
    runs = _RUNS.validate_python(stored)
    return Inventory({run: files for run, files, _ in runs}, origins={r: o for r, _, o in runs})


def _mark_redacted(file: File) -> File:
    return file.model_copy(update={"redacted": redact(file.url) != file.url})


def _entry(archives: Archives, request: Request, root: Root) -> CacheEntry:
    places = archives.model_dump_json(exclude={"datasets"})
    return CacheEntry(root, "inventory", [places, request.key()])
