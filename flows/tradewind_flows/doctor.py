"""Checking everything that an update needs, in one pass and without ingesting."""

import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from tradewind.config import Config
from tradewind.engine import graph
from tradewind.engine.spec import Check, spec_of
from tradewind.errors import TradewindError, explain
from tradewind.sources import Ingest
from tradewind.store.root import Root, concurrently
from tradewind_flows.scheduler.scheduler import Scheduler
from tradewind_recipes import update
from tradewind_recipes.cmip6.selection import find_runs
from tradewind_recipes.registry import recipe_for


def examine(config: Config, root: Root) -> list[dict[str, Any]]:
    """For each check: its name, whether it is `ok`, and what was found or must be done."""
    checks = concurrently(lambda named: _attempt(*named), _checks(config, root))
    failed = {check["check"].split()[0] for check in checks if not check["ok"]}
    if "store" in failed:
        return checks
    # After the others, since it opens NetCDF files, which one thread may do at a time.
    return [*checks, _attempt("plan", partial(_plan, config, root, failed))]


def _attempt(name: str, check: Check) -> dict[str, Any]:
    try:
        return {"check": name, "ok": True, "detail": check()}
    except Exception as error:
        return {"check": name, "ok": False, "detail": explain(error)}


def _checks(config: Config, root: Root) -> Iterator[tuple[str, Check]]:
    yield "store", partial(_store, root)
    for name, source in config.sources.items():
        yield name, partial(_source, Ingest(name=name, source=source), root)
    own: dict[str, Check] = {}
    for study, settings in config.studies.items():
        if (spec := spec_of(study)).uses_cmip6:
            yield f"{study} models", partial(_models, config, study, root)
        own |= spec.checks(settings, config.device)  # by name, so that a shared one runs once
    yield from own.items()


def _store(root: Root) -> str:
    root.check()
    path = f"doctor-{uuid.uuid4().hex}"
    try:
        root.create(path, b"probe")
        root.delete(path)
    except OSError as error:
        raise TradewindError(f"{root} cannot be written ({error}). Grant write access.") from None
    return f"{root} can be read and written"


def _source(ingest: Ingest, root: Root) -> str:
    recipe = recipe_for(ingest)
    if problems := recipe.problems():
        raise TradewindError(" ".join(problems))
    found = update.survey(recipe.parts()[0], root)
    terms = "" if recipe.commercial_use else f"; not for commercial use ({recipe.licence})"
    return f"{len(found.files)} file(s) found{terms}"


def _models(config: Config, study: str, root: Root) -> str:
    laid_out = graph.build(
        {study: config.studies[study]}, lambda request: find_runs(config.cmip6, request, root)
    )
    if laid_out.broken:
        raise TradewindError(" ".join(laid_out.broken.values()))
    return f"{len(laid_out.ingests)} run(s) found; `plan` lists those left out"


def _plan(config: Config, root: Root, reported: set[str]) -> str:
    """The faults that only the whole graph shows, such as a record that misses a period."""
    failures = Scheduler(config, root).go().failures
    unreported = (
        step
        for step in failures
        if (step.name.partition("/")[0] if step.kind == "ingest" else step.name) not in reported
    )
    if new := {step.reason: step.name for step in unreported}:
        raise TradewindError(" ".join(f"{name}: {reason}" for reason, name in new.items()))
    return "no period lies outside a record whose dates are known"
