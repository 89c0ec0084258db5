"""The last choice of runs for a request: for when the archives cannot or need not be asked."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from tradewind.cmip6 import Archives, Inventory, Origin, Request, Run
from tradewind.sources import File
from tradewind.store.root import Root
from tradewind.urls import redact
from tradewind_recipes.cmip6.cache import Entry

_RUNS: TypeAdapter[Any] = TypeAdapter(list[tuple[Run, tuple[File, ...], Origin]])


def remember(archives: Archives, request: Request, root: Root, found: Inventory) -> None:
    runs = [(run, files, found.origins[run]) for run, files in found.runs.items()]
    now = json.loads(redact(_RUNS.dump_json(runs).decode()))
    if (entry := _entry(archives, request, root)).read() != now:
        entry.write(now)


def recall(archives: Archives, request: Request, root: Root) -> Inventory | None:
    """None if these archives never answered this request. The addresses lack their secrets."""
    if not (runs := _RUNS.validate_python(_entry(archives, request, root).read() or [])):
        return None
    return Inventory({run: files for run, files, _ in runs}, origins={r: o for r, _, o in runs})


def _entry(archives: Archives, request: Request, root: Root) -> Entry:
    places = redact(archives.model_dump_json(exclude={"datasets"}))
    return Entry(root, "inventory", [places, asdict(request)])
