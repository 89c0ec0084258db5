"""Choosing among the copies of a file, so that a dead server costs one brief wait."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar
from urllib.parse import urlsplit

from tradewind.sources import File
from tradewind_recipes.retries import fetching, is_transient, retrying

T = TypeVar("T")

BRIEF_SILENCE = 20.0
"""The timeout in seconds while another server has the same file."""
_AVOIDED_SECONDS = 6 * 3600
_FAILED_AT: dict[str, float] = {}
"""When each service that offers a mirrored file last failed to answer this process."""


class _OneOfSeveral(File):
    """A copy of a file that is given up at its first failure, because others remain."""


def copies(file: File) -> Iterator[File]:
    """Yield a file under each of its addresses, in the order in which to try them.

    Each mirror gets one brief attempt, except on servers that have lately failed to answer. Those,
    and any that fail now, come last and get all the usual retries.

    Parameters
    ----------
    file
        The file. Stop iterating once a copy has been fetched.
    """
    if not file.mirrors:
        yield file
        return
    failing = []
    for url in (file.url, *file.mirrors):
        if not _is_failing(url):
            copy = file.model_copy(update={"url": url})
            # A recipe's own kind of file keeps its class, by which its `fetch` may know it.
            yield _OneOfSeveral(**dict(copy)) if type(file) is File else copy
        if _is_failing(url):
            failing.append(url)
    # The server that failed last is the likeliest to have had only a passing fault.
    for url in sorted(failing, key=lambda url: -_FAILED_AT.get(_service(url), 0)):
        yield file.model_copy(update={"url": url})


def attempt(file: File, request: Callable[[float | None], T]) -> T:
    """Make a request for a file, with as much patience as its place among `copies` calls for.

    Parameters
    ----------
    file
        The file, or one of its `copies`.
    request
        Takes the seconds that the server may be silent, or None for the usual time.
    """
    if not isinstance(file, _OneOfSeveral):
        result = retrying(file.url, lambda: request(None))
        _FAILED_AT.pop(_service(file.url), None)
        return result
    with fetching(file.url):
        try:
            return request(BRIEF_SILENCE)
        except Exception as error:
            if is_transient(error):
                _FAILED_AT[_service(file.url)] = time.time()
            raise


def _is_failing(url: str) -> bool:
    return time.time() < _FAILED_AT.get(_service(url), 0) + _AVOIDED_SECONDS


def _service(url: str) -> str:
    """Return the host and the start of the path, such as `node.example/thredds/fileServer`."""
    place = urlsplit(url)
    return place.netloc + "/".join(place.path.split("/")[:-1][:3])
