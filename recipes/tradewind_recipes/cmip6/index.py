"""Complete answers from ESGF's search indexes."""

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind_recipes import retries, transfer

Document = dict[str, Any]

PUBLIC = (
    "https://esgf-node.ornl.gov/esgf-1-5-bridge",
    "https://esgf.ceda.ac.uk/esg-search/search",
    "https://esgf-data.dkrz.de/esg-search/search",
)
_PAGE = 500
# ORNL's bridge refuses `retracted` and `fields`, and the indexes spell lists of values differently.
_ALWAYS = {"project": "CMIP6", "format": "application/solr+json", "distrib": "true"}


class Indexes:
    """Indexes to ask in turn. One that has failed is not asked again."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._failures: dict[str, str | None] = dict.fromkeys(urls)

    def search(self, kind: str, **facets: str) -> list[Document]:
        """Every document of this kind, of all versions and replicas. Each facet takes one value."""
        for url in self._failures:
            if self._failures[url] is None:
                try:
                    return _all_pages(url, _ALWAYS | facets | {"type": kind})
                except TradewindError as error:
                    self._failures[url] = str(error)
        reasons = " ".join(filter(None, self._failures.values()))
        raise TradewindError(
            f"no ESGF index gave a complete answer, so no runs were chosen. {reasons} "
            "Try later, or name other indexes in `cmip6.esgf`."
        )


def values(document: Document, key: str) -> list[Any]:
    """A field as a list: the indexes differ in which fields they give as scalars."""
    found = document.get(key, [])
    return found if isinstance(found, list) else [found]


def value(document: Document, key: str) -> Any:
    """A field of one value, or None."""
    return next(iter(values(document, key)), None)


def _all_pages(url: str, query: dict[str, str]) -> list[Document]:
    found: dict[str, Document] = {}
    offset = 0
    while True:
        total, page = _page(url, query | {"limit": str(_PAGE), "offset": str(offset)})
        found |= {value(document, "id"): document for document in page}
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
