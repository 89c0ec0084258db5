"""Runs on ESGF: their versions, retractions, files and replicas."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

from tradewind.cmip6 import Request, Run
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store.root import Root
from tradewind_recipes.cmip6.cache import Entry
from tradewind_recipes.cmip6.index import Document, Indexes, value, values
from tradewind_recipes.cmip6.offers import Offer, Part, Place, monthly_table, stated_months

_CONCURRENT_SEARCHES = 4


def search(indexes: Indexes, request: Request, root: Root) -> list[Offer]:
    """Every version that is listed now. It is retracted if any of its replicas is."""
    asked = product(request.models, request.experiments, request.variables)
    replicas: dict[str, list[Document]] = {}
    with ThreadPoolExecutor(_CONCURRENT_SEARCHES) as pool:
        for found in pool.map(lambda names: indexes.search("Dataset", **_facets(*names)), asked):
            for dataset in found:
                replicas.setdefault(_instance(dataset, "id"), []).append(dataset)
    offers = []
    for instance, datasets in sorted(replicas.items()):
        *_, model, experiment, member, _, variable, grid, version = instance.split(".")
        run = Run(model, experiment, member, variable)
        look = partial(_parts, indexes, run, datasets, root)
        retracted = any(_is_set(dataset, "retracted") for dataset in datasets)
        offers.append(Offer(run, grid, int(version.lstrip("v")), Place.ESGF, look, retracted))
    return offers


def _facets(model: str, experiment: str, variable: str) -> dict[str, str]:
    return {
        "source_id": model,
        "experiment_id": experiment,
        "variable_id": variable,
        "table_id": monthly_table(variable),
    }


def _instance(document: Document, key: str) -> str:
    """An identifier without the data node that follows it."""
    return str(value(document, key)).partition("|")[0]


def _is_set(document: Document, key: str) -> bool:
    return str(value(document, key)).lower() == "true"


def _parts(indexes: Indexes, run: Run, datasets: list[Document], root: Root) -> list[Part]:
    """A version's files never change, so they are searched for again only if its replicas do."""
    instance = _instance(datasets[0], "id")
    entry = Entry(root, "esgf", sorted(f"{d['id']} {d.get('_timestamp')}" for d in datasets))
    if (files := entry.read()) is None:
        facets = _facets(run.model, run.experiment, run.variable)
        copies: dict[str, list[Document]] = {}
        for document in indexes.search("File", member_id=run.member, **facets):
            if _instance(document, "dataset_id") == instance:
                copies.setdefault(value(document, "title"), []).append(document)
        files = {name: _file(documents) for name, documents in sorted(copies.items())}
        stated = max(int(value(dataset, "number_of_files") or 1) for dataset in datasets)
        if len(files) >= stated:
            entry.write(files)
        elif any(_is_set(dataset, "latest") for dataset in datasets):  # older ones lose files
            raise TradewindError(f"ESGF lists {len(files)} of its {stated} files. Try later.")
    return [Part(File(**file), stated_months(name)) for name, file in files.items() if file]


def _file(copies: list[Document]) -> dict[str, object] | None:
    """The original and its mirrors. None if no copy can be downloaded and verified."""
    copies = sorted(copies, key=lambda copy: (_is_set(copy, "replica"), value(copy, "id")))
    links = [link.split("|") for copy in copies for link in values(copy, "url")]
    urls = list(dict.fromkeys(link[0] for link in links if link[-1] == "HTTPServer"))
    signed = [copy for copy in copies if value(copy, "checksum") and value(copy, "checksum_type")]
    if not urls or not signed:
        return None
    algorithm = value(signed[0], "checksum_type").replace("-", "")
    return {
        "url": urls[0],
        "mirrors": urls[1:],
        "checksum": f"{algorithm}:{value(signed[0], 'checksum')}".lower(),
        "size": value(signed[0], "size"),
    }
