"""Checking everything that an update needs, in one pass and without ingesting."""

import uuid
from collections.abc import Iterable, Iterator
from functools import partial

from pydantic import BaseModel, RootModel

from tradewind.config import Config
from tradewind.engine import graph
from tradewind.engine.spec import Check, spec_of
from tradewind.errors import TradewindError, explain
from tradewind.sources import Ingest
from tradewind.store.root import Root, concurrently
from tradewind_flows.scheduler.graph import build_graph
from tradewind_flows.scheduler.scheduler import Scheduler
from tradewind_recipes import sampling, update
from tradewind_recipes.cmip6.selection import find_runs
from tradewind_recipes.sources import recipe_for


class CheckResult(BaseModel):
    """One entry of `doctor --json`."""

    check: str
    ok: bool
    detail: str
    """What was found, or the remedy."""


class Diagnosis(RootModel[list[CheckResult]]):
    """The results of all the checks."""

    def lines(self) -> list[str]:
        """Return the results as text for people."""
        width = max(len(result.check) for result in self.root)
        return [f"{'ok' if r.ok else 'FAIL':4} {r.check:{width}}  {r.detail}" for r in self.root]


def diagnose(config: Config, root: Root, sample: bool = False) -> Diagnosis:
    """Check the store, each source, each study's needs and the plan.

    Parameters
    ----------
    config, root
        The configuration and its store.
    sample
        Also fetch a small piece of each source and CMIP6 model, and put it through its recipe.
    """
    checks = list(_checks(config, root))
    results = concurrently(lambda entry: _run(*entry[1:]), checks)
    failed = {step for (step, *_), result in zip(checks, results, strict=True) if not result.ok}
    if results[0].ok:  # the store, which the plan reads
        # After the others, since it opens NetCDF files, which only one thread may do at a time.
        results.append(_run("plan", partial(_plan, config, root, failed)))
        if sample:
            ingests = build_graph(config, root).ingests.values()
            samples = _samples(i for i in ingests if i.name.partition("/")[0] not in failed)
            results += concurrently(lambda entry: _run(*entry), list(samples))
    return Diagnosis(results)


def _samples(ingests: Iterable[Ingest]) -> Iterator[tuple[str, Check]]:
    """Yield a check for each source, and for each variable of each CMIP6 model.

    The models are many, so a time step is read of only the first with each variable.
    """
    sources: dict[str, dict[str | None, Ingest]] = {}
    runs: dict[tuple[str, str | None], Ingest] = {}
    for ingest in ingests:
        source, *path = ingest.name.split("/")
        if ingest.located:
            runs.setdefault((path[0], ingest.source.variable), ingest)
        elif not ingest.source.stored:
            sources.setdefault(source, {}).setdefault(ingest.source.variable, ingest)
    for source, parts in sources.items():
        yield f"{source} sample", partial(sampling.read_sample, list(parts.values()))
    read = set()
    for (model, variable), ingest in runs.items():
        check = partial(sampling.read_sample, [ingest])
        if variable in read:
            check = partial(sampling.look_at, ingest)
        read.add(variable)
        yield f"{model} {variable} sample", check


def _run(name: str, check: Check) -> CheckResult:
    try:
        return CheckResult(check=name, ok=True, detail=check())
    except Exception as error:
        return CheckResult(check=name, ok=False, detail=explain(error))


def _checks(config: Config, root: Root) -> Iterator[tuple[str, str, Check]]:
    """Each check with the source or study that it covers, if any, and with its name."""
    yield "", "store", partial(_store, root)
    if config.ingest.beam:
        yield "", "ingest runner", partial(_runner, config, root)
    for name, source in config.sources.items():
        yield name, name, partial(_source, Ingest(name=name, source=source), root)
    own: dict[str, Check] = {}
    for study, settings in config.studies.items():
        if (spec := spec_of(study)).uses_cmip6:
            yield study, f"{study} models", partial(_models, config, study, root)
        own |= spec.checks(settings, config.device)  # by name, so that a shared one runs once
    yield from (("", name, check) for name, check in own.items())


def _store(root: Root) -> str:
    root.check()
    path = f"doctor-{uuid.uuid4().hex}"
    try:
        root.create(path, b"probe")
        root.delete(path)
    except OSError as error:
        raise TradewindError(f"{root} cannot be written ({error}). Grant write access.") from None
    return f"{root} can be read and written"


def _runner(config: Config, root: Root) -> str:
    if problems := update.runner_problems(config.ingest, root):
        raise TradewindError(" ".join(problems))
    return "nothing that can be seen from here stops it"


def _source(ingest: Ingest, root: Root) -> str:
    recipe = recipe_for(ingest)
    if problems := recipe.problems():
        raise TradewindError(" ".join(problems))
    survey = update.survey(recipe.parts()[0], root)
    terms = "" if recipe.commercial_use else f"; not for commercial use ({recipe.licence})"
    return f"{len(survey.files)} file(s) found{terms}"


def _models(config: Config, study: str, root: Root) -> str:
    built = graph.build({study: config.studies[study]}, lambda r: find_runs(config.cmip6, r, root))
    if built.broken:
        raise TradewindError(built.broken[study])
    return f"{len(built.ingests)} run(s) found; `plan` lists those left out"


def _plan(config: Config, root: Root, reported: set[str]) -> str:
    """Find the errors that only the full graph shows, such as a record that misses a period."""
    unreported = (
        step
        for step in Scheduler(config, root).run().failures
        if (step.name.partition("/")[0] if step.kind == "ingest" else step.name) not in reported
    )
    if new := {step.reason: step.name for step in unreported}:
        raise TradewindError(" ".join(f"{name}: {reason}" for reason, name in new.items()))
    return "no period lies outside a record whose dates are known"
