"""Choosing the CMIP6 runs for a study, from all the places that the configuration names."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from tradewind.cmip6 import Archives, Inventory, Output, Request, Run
from tradewind.errors import TradewindError
from tradewind.sources import Ingest
from tradewind.store.root import Root
from tradewind_recipes.cmip6 import archive, catalogue, esgf, members, own_runs
from tradewind_recipes.cmip6.continuity import LastSelection
from tradewind_recipes.cmip6.offers import Contents, Offer
from tradewind_recipes.cmip6.versions import Choice
from tradewind_recipes.sources.cmip6 import BJERKNES_VARIABLES
from tradewind_recipes.transfer import in_parallel

_MODELS_AT_ONCE = 8


def find_runs(archives: Archives, request: Request, root: Root) -> Inventory:
    """Search the configured places, and choose members, grids and versions.

    Parameters
    ----------
    archives
        The `cmip6` settings.
    request
        What is asked for.
    root
        The root that holds the cache.

    Returns
    -------
    Inventory
        The chosen runs with their files, and notes on what was left out.

    Raises
    ------
    TradewindError
        If a place cannot be searched or a file cannot be read. Choosing other runs instead would
        silently change what a study is trained on.
    """
    offers = _offers(archives, request, root)

    def choose(model: str) -> tuple[list[Choice], list[members.Note]]:
        last = LastSelection(model, archives, request, root)
        own = last.mark_retractions([offer for offer in offers if offer.run.model == model])
        excluded = {offer.path: offer.run for offer in own if archives.excludes(offer.path)}
        own = [offer for offer in own if offer.path not in excluded]
        last.require_still_offered(own)
        choices, notes = members.select(model, own, request)
        last.replace_with(choices)
        skipped = ((excluded[p], f"{p} is left out by `exclude`") for p in sorted(excluded))
        return choices, [*skipped, *notes]

    inventory = Inventory()
    for choices, notes in in_parallel(choose, dict.fromkeys(request.models), _MODELS_AT_ONCE):
        for choice in choices:
            run = choice.offers[0].run
            inventory.runs[run], inventory.origins[run] = choice.files, choice.origin
        inventory.left_out += [note for _, note in notes]
        inventory.run_notes += [(about, note) for about, note in notes if about]
    return inventory


def extra_ingests(
    archives: Archives, search: Callable[[Request], Inventory]
) -> tuple[list[Ingest], list[str]]:
    """Declare the datasets that `cmip6.datasets` asks for.

    Parameters
    ----------
    archives
        The `cmip6` settings.
    search
        Finds the runs for a request, as `find_runs` does.

    Returns
    -------
    ingests
        One for each distinct dataset.
    left_out
        The notes on what was left out, without repeats.
    """
    ingests: dict[str, Ingest] = {}
    left_out: list[str] = []
    for output in archives.datasets:
        experiments = {name: output.years_of(name) for name in output.experiments}
        trim = output.years is not None
        request = Request(output.models, experiments, output.variables, output.members, trim)
        inventory = search(request)
        for run in inventory.runs:
            ingest = _output_ingest(inventory.ingest(run, output.grid), run, output)
            ingests.setdefault(ingest.name, ingest)
        left_out += inventory.left_out
    return list(ingests.values()), list(dict.fromkeys(left_out))


def _offers(archives: Archives, request: Request, root: Root) -> list[Offer]:
    archives = Archives(files=request.files) if request.files else archives
    offers = archive.search(archives.files, request, root)
    if archives.catalogue:
        offers += catalogue.search(archives.catalogue, archives.stores, request, root)
    if archives.esgf:
        offers += esgf.search(archives.esgf, request, root)
    # An entry is the user's word on a run, so no other copy of that run competes with it.
    own = {offer.run: offer for offer in own_runs.search(archives.runs, request, root)}
    offers = [*own.values(), *(offer for offer in offers if offer.run not in own)]
    return [replace(offer, contents=cache(partial(_contents, offer))) for offer in offers]


def _contents(offer: Offer) -> Contents:
    """Find an offer's files. If that fails, say how to exclude the offer."""
    try:
        return offer.contents()
    except TradewindError as error:
        raise offer.failure(str(error)) from error


def _output_ingest(ingest: Ingest, run: Run, output: Output) -> Ingest:
    """Apply an entry's settings, and put them in the name so that no two datasets clash."""
    default = {"level": 500.0} if run.variable == "zg" else {}
    select = default if output.select is None else output.select
    cut = run.variable in BJERKNES_VARIABLES and not output.grid
    labels: list[str] = [output.grid or ("equatorial" if cut else "native")]
    labels += [f"{axis}{str(label).removesuffix('.0')}" for axis, label in sorted(select.items())]
    labels += map(str, (output.years and output.years_of(run.experiment)) or ())
    changes = {
        "select": ingest.source.select | select,
        "options": ingest.source.options | ({"equatorial": True} if cut else {}),
    }
    return ingest.model_copy(
        update={
            "name": f"cmip6-output/{run.path}-{'-'.join(labels)}",
            "source": ingest.source.model_copy(update=changes),
            "shrink_only": False,
        }
    )
