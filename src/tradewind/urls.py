"""Addresses of files: expanding patterns, and showing them without their secrets."""

import glob
import re
from collections.abc import Iterable
from os import PathLike

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError

Location = str | PathLike[str]
_LOGIN_WITH_SLASH = r"""[^/\s:'"@[]+:(?!\d*/|\d+[\s'"])[^\s'"?@]*/[^\s'"?@]*@"""
"""As in a cloud's secret key. A host and its port are no login."""


def redact(text: Location) -> str:
    """Remove the user, password and query of every URL in `text`."""
    anonymous = re.sub(rf"(?<=://)(?:{_LOGIN_WITH_SLASH}|[^/\s]*@)", "", str(text))
    return re.sub(r"(://[^\s?\"]*)\?[^\s'\"]*[^\s'\":,.]", r"\1", anonymous)


def conceal(message: str) -> str:
    """As `redact`, also where a library has shown an address without its scheme."""
    anonymous = re.sub(r"[^\s/'\"(:]+:[^\s/'\"]*@(?!sha256:)", "", redact(message))
    return re.sub(r"\?[\w.%-]+=[^\s'\"]*[^\s'\":,.)]", "", anonymous)


def file_name(url: str) -> str:
    """The last part of the path."""
    return redact(url).rstrip("/").rpartition("/")[2]


def expand(patterns: Location | Iterable[Location]) -> list[str]:
    """The distinct files that paths, URLs and `*` patterns name. Each must match something."""
    urls: dict[str, None] = {}
    for pattern in map(str, [patterns] if isinstance(patterns, str | PathLike) else patterns):
        fs, path = url_to_fs(pattern)
        local = isinstance(fs, LocalFileSystem)
        if local and fs.exists(path):
            found = [path]
        elif local or glob.has_magic(redact(pattern)):
            fs.invalidate_cache()
            found = [p if local else fs.unstrip_protocol(p) for p in sorted(fs.glob(path))]
        else:
            found = [pattern]
        if not found:
            raise TradewindError(f"{redact(pattern)}: no such file. Check the path.")
        urls.update(dict.fromkeys(found))
    return list(urls)
