"""Finding runs through ESGF's search indexes: their versions, retractions, files and replicas."""

import json
from collections.abc import Iterable
from functools import partial
from itertools import product, starmap
from typing import Any, Literal
from urllib.parse import urlencode

from tradewind.cmip6 import Request, Run
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind.store.root import Root
from tradewind_recipes import retries, transfer
from tradewind_recipes.cmip6.cache import CacheEntry
from tradewind_recipes.cmip6.offers import (
    DENSITY_LAYERS,
    OCEAN_INTERIOR,
    Contents,
    Offer,
    Part,
    Place,
    monthly_table,
)
from tradewind_recipes.sources.cmip6 import stated_months

Document = dict[str, Any]

_PUBLIC_INDEXES = (
    "https://esgf-node.ornl.gov/esgf-1-5-bridge",
    "https://esgf.ceda.ac.uk/esg-search/search",
    "https://esgf-data.dkrz.de/esg-search/search",
)
_PAGE_SIZE = 500
# ORNL's bridge refuses `retracted` and `fields`, and the indexes spell lists of values differently.
_FIXED_QUERY = {"project": "CMIP6", "format": "application/solr+json", "distrib": "true"}


class _Indexes:
    """Search indexes to try in turn. One that has failed is not tried again."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._failures: dict[str, str | None] = dict.fromkeys(urls)

    def search(self, kind: str, **facets: str) -> list[Document]:
        """Return every `Dataset` or `File` document that matches, of all versions and replicas."""
        for url in self._failures:
            if self._failures[url] is None:
                try:
                    return _all_pages(url, _FIXED_QUERY | facets | {"type": kind})
                except TradewindError as error:
                    self._failures[url] = str(error)
        reasons = " ".join(filter(None, self._failures.values()))
        raise TradewindError(
            f"no ESGF index gave a complete answer, so no runs were chosen. {reasons} "
            "Try again later, or name other indexes in `cmip6.esgf`."
        )


def _values(document: Document, key: str) -> list[Any]:
    """Return a field as a list. The indexes differ in which fields they give as scalars."""
    found = document.get(key, [])
    return found if isinstance(found, list) else [found]


def _value(document: Document, key: str) -> Any:
    """Return the first value of a field, or None."""
    return next(iter(_values(document, key)), None)


def _all_pages(url: str, query: dict[str, str]) -> list[Document]:
    """Fetch every page of a search, and raise an error if any result is missing."""
    found: dict[str, Document] = {}
    offset = 0
    while True:
        total, page = _page(url, query | {"limit": str(_PAGE_SIZE), "offset": str(offset)})
        found |= {_value(document, "id"): document for document in page}
        offset += len(page)
        if offset >= total or not page:
            break
    if len(found) < total:
        raise TradewindError(f"{redact(url)} sent {len(found)} of its {total} results.")
    return list(found.values())


def _page(url: str, query: dict[str, str]) -> tuple[int, list[Document]]:
    fs, path = transfer.filesystem(f"{url}{'&' if '?' in url else '?'}{urlencode(query)}")
    reply = retries.retrying(url, lambda: fs.cat_file(path))
    try:
        response = json.loads(reply)["response"]
        return int(response["numFound"]), list(response["docs"])
    except (ValueError, KeyError, TypeError):
        raise TradewindError(
            f"{redact(url)} sent a web page or other text in place of search results."
        ) from None


def search(urls: Iterable[str] | Literal[True], request: Request, root: Root) -> list[Offer]:
    """List each version of each requested run. It is retracted if any of its replicas is.

    Parameters
    ----------
    urls
        The search indexes to try in turn, or True for the public ones.
    request
        The models, experiments and variables to look for.
    root
        The root that caches each version's list of files.

    Raises
    ------
    TradewindError
        If no index gives a complete answer.
    """
    indexes = _Indexes(_PUBLIC_INDEXES if urls is True else urls)
    queries = starmap(_facets, product(request.models, request.experiments, request.variables))
    replicas: dict[str, list[Document]] = {}
    for found in transfer.in_parallel(lambda facets: indexes.search("Dataset", **facets), queries):
        for dataset in found:
            replicas.setdefault(_instance(dataset, "id"), []).append(dataset)
    offers = []
    for instance, datasets in sorted(replicas.items()):
        *_, model, experiment, member, _, variable, grid, version = instance.split(".")
        run = Run(model, experiment, member, variable)
        contents = partial(_contents, indexes, run, grid, datasets, root)
        retracted = any(_is_set(dataset, "retracted") for dataset in datasets)
        offers.append(Offer(run, grid, int(version.lstrip("v")), Place.ESGF, contents, retracted))
    return offers


def _facets(model: str, experiment: str, variable: str) -> dict[str, str]:
    return {
        "source_id": model,
        "experiment_id": experiment,
        "variable_id": variable,
        "table_id": monthly_table(variable),
    }


def _instance(document: Document, key: str) -> str:
    """Return an identifier without the name of the data node that follows it."""
    return str(_value(document, key)).partition("|")[0]


def _is_set(document: Document, key: str) -> bool:
    return str(_value(document, key)).lower() == "true"


def _contents(
    indexes: _Indexes, run: Run, grid: str, datasets: list[Document], root: Root
) -> Contents:
    """List a version's files. They never change, so the list is cached until its replicas do."""
    # The index does not describe levels, and a file cannot be opened without downloading it.
    if run.model.startswith("NorESM2") and grid == "gn" and run.variable in OCEAN_INTERIOR:
        return DENSITY_LAYERS
    instance = _instance(datasets[0], "id")
    entry = CacheEntry(root, "esgf", sorted(f"{d['id']} {d.get('_timestamp')}" for d in datasets))
    if (files := entry.read()) is None:
        facets = _facets(run.model, run.experiment, run.variable)
        copies: dict[str, list[Document]] = {}
        for document in indexes.search("File", member_id=run.member, **facets):
            if _instance(document, "dataset_id") == instance:
                copies.setdefault(_value(document, "title"), []).append(document)
        files = {name: _file(documents) for name, documents in sorted(copies.items())}
        stated = max(int(_value(dataset, "number_of_files") or 1) for dataset in datasets)
        if len(files) >= stated:
            entry.write(files)
        elif any(_is_set(dataset, "latest") for dataset in datasets):  # older ones lose files
            return Contents(fault=f"lists {len(files)} of its {stated} files", passing=True)
    return Contents([Part(File(**f), stated_months(name)) for name, f in files.items() if f])


def _file(copies: list[Document]) -> dict[str, object] | None:
    """Describe a file and its mirrors, or return None if no copy has a URL and a checksum."""
    copies = sorted(copies, key=lambda copy: (_is_set(copy, "replica"), _value(copy, "id")))
    links = [link.split("|") for copy in copies for link in _values(copy, "url")]
    urls = list(dict.fromkeys(link[0] for link in links if link[-1] == "HTTPServer"))
    hashed = [copy for copy in copies if _value(copy, "checksum") and _value(copy, "checksum_type")]
    if not urls or not hashed:
        return None
    algorithm = _value(hashed[0], "checksum_type").replace("-", "")
    return {
        "url": urls[0],
        "mirrors": urls[1:],
        "checksum": f"{algorithm}:{_value(hashed[0], 'checksum')}".lower(),
        "size": _value(hashed[0], "size"),
    }
