"""The last choice of runs for a request: for when the archives cannot or need not be asked."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from tradewind.cmip6 import Archives, Inventory, Origin, Request, Run
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind.store.root import Root
from tradewind_recipes.cmip6.cache import Entry

_RUNS: TypeAdapter[Any] = TypeAdapter(list[tuple[Run, tuple[File, ...], Origin]])


def remember(archives: Archives, request: Request, root: Root, found: Inventory) -> None:
    runs = [
        (run, tuple(map(_flag, files)), found.origins[run]) for run, files in found.runs.items()
    ]
    now = json.loads(_RUNS.dump_json(runs))
    if (entry := _entry(archives, request, root)).read() != now:
        entry.write(now)


def recall(archives: Archives, request: Request, root: Root) -> Inventory | None:
    """None if these archives never answered this request. The addresses lack their secrets."""
    if not (runs := _RUNS.validate_python(_entry(archives, request, root).read() or [])):
        return None
    return Inventory({run: files for run, files, _ in runs}, origins={r: o for r, _, o in runs})


def _flag(file: File) -> File:
    return file.model_copy(update={"redacted": redact(file.url) != file.url})


def _entry(archives: Archives, request: Request, root: Root) -> Entry:
    places = archives.model_dump_json(exclude={"datasets"})
    return Entry(root, "inventory", [places, asdict(request)])
