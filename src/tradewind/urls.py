"""Addresses of files: expanding the patterns among inputs, and writing to a literal path."""

import glob
import re
from collections.abc import Iterable
from os import PathLike

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from tradewind.errors import TradewindError
from tradewind.redaction import redact

Location = str | PathLike[str]


def filesystem(url: Location, **options: object) -> tuple[AbstractFileSystem, str]:
    """Return the file system of a path or URL, and the path within it.

    Parameters
    ----------
    url
        A path or URL.
    **options
        fsspec's storage options.
    """
    refuse_bucket_login(url)
    return url_to_fs(str(url), **options)


def refuse_bucket_login(url: Location) -> None:
    """Raise `TradewindError` if a bucket's URL holds a login.

    A cloud's client would take the login for the bucket's name, and repeat it in an error.

    Parameters
    ----------
    url
        A path or URL.
    """
    if re.match(r"(s3a?|gc?s)://[^/]*[:@]", str(url)):
        raise TradewindError(
            f"{redact(url)}: a bucket's URL cannot hold a login. Set it in the environment."
        )


def file_name(url: str) -> str:
    """Return the last part of a path, without any query.

    Parameters
    ----------
    url
        A path or URL.
    """
    return redact(url).rstrip("/").rpartition("/")[2]


def expand(patterns: Location | Iterable[Location]) -> list[str]:
    """Return the distinct files that paths, URLs and `*` patterns name.

    The name of a file or folder that exists is never read as a pattern.

    Parameters
    ----------
    patterns
        One or several. Each must match something.
    """
    urls: dict[str, None] = {}
    for pattern in map(str, [patterns] if isinstance(patterns, str | PathLike) else patterns):
        fs, path = filesystem(pattern)
        if isinstance(fs, LocalFileSystem):
            found = _matches(fs, path)
        elif glob.has_magic(redact(pattern)):
            fs.invalidate_cache()
            found = [fs.unstrip_protocol(match) for match in _matches(fs, path)]
        else:
            found = [pattern]
        if not found:
            raise TradewindError(f"{redact(pattern)}: no such file. Check the path.")
        urls.update(dict.fromkeys(found))
    return list(urls)


def _matches(fs: AbstractFileSystem, path: str) -> list[str]:
    parts, literal = path.split("/"), 0
    for count, part in enumerate(parts, 1):
        if glob.has_magic(part):
            # A web server may answer to any name, so a remote * is not looked up.
            remote_star = "*" in part and not isinstance(fs, LocalFileSystem)
            if remote_star or not fs.exists("/".join(parts[:count])):
                break
        literal = count
    folder, rest = "/".join(parts[:literal]), "/".join(parts[literal:])
    if not glob.has_magic(folder):
        return sorted(fs.glob(path))
    if not rest:
        return [folder] if fs.exists(folder) else []
    # fsspec's glob cannot start below a folder whose name looks like a pattern.
    depth = None if "**" in rest else rest.count("/") + 1
    wanted = re.compile(glob_translate(rest))
    below = fs.find(folder, maxdepth=depth, withdirs=True)
    return sorted(
        name for name in below if name != folder and wanted.match(name[len(folder) + 1 :])
    )


def write_file(url: Location, data: bytes) -> None:
    """Write one file. Unlike `fsspec.open`, this does not treat a `*` in its name as a pattern.

    Parameters
    ----------
    url
        A path or URL.
    data
        The content. It replaces an existing file.
    """
    fs, path = filesystem(url, **({} if "://" in str(url) else {"auto_mkdir": True}))
    fs.pipe_file(path, data)
