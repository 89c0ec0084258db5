"""Finding CMIP6 runs among the user's own files, by their names and folders."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from tradewind.cmip6 import Archives, Request, Run
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.sources import Ingest
from tradewind.store.root import Root
from tradewind.urls import expand, file_name
from tradewind_recipes.cmip6.offers import Offer, Place, read_contents
from tradewind_recipes.sources.cmip6 import FLUXES

_SUFFIXES = ("nc", "nc4", "zarr")
_MONTHLY_TABLES = ("amon", "omon", "mon")


def search(patterns: Iterable[str], request: Request, root: Root) -> list[Offer]:
    """List each version of each requested run among the user's files.

    Monthly files are named `VARIABLE_TABLE_MODEL_EXPERIMENT_MEMBER_GRID[_DATES].nc`, and tables of
    annual global-mean fluxes `MODEL_EXPERIMENT_MEMBER[_ANYTHING].csv`. A parent folder named
    `vYYYYMMDD` gives a file's version.

    Parameters
    ----------
    patterns
        Paths, URLs or `*` patterns. A folder stands for all the files below it.
    request
        The models, experiments and variables to look for.
    root
        The root that caches the files' time coverage.
    """
    found: dict[tuple[Run, str, int], dict[str, str]] = {}
    for url in list_files(patterns):
        for run, grid in _runs(name := file_name(url), request.means):
            if request.includes(run):
                # A tree links to each file of a version several times, so names are deduplicated.
                version = _version(url)
                found.setdefault((run, grid, version), {}).setdefault(name if version else url, url)
    return [
        Offer(
            run, grid, version, Place.ARCHIVE, partial(read_contents, [*urls.values()], run, root)
        )
        for (run, grid, version), urls in found.items()
    ]


def list_files(patterns: Iterable[str]) -> list[str]:
    """Return the files and Zarr stores that paths, URLs and patterns name.

    Parameters
    ----------
    patterns
        A local folder stands for all that is below it, except for hidden files.
    """
    urls: list[str] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if not path.is_dir() or path.suffix == ".zarr":
            urls += expand(pattern)
            continue
        for url in expand(f"{path}/**/*"):
            below = url[len(str(path.absolute())) :]
            wanted = url.endswith(".zarr") or not Path(url).is_dir()
            if wanted and "/." not in below and ".zarr/" not in below:
                urls.append(url)
    return list(dict.fromkeys(urls))


def holds_data(url: str) -> bool:
    """Return whether a file's suffix is that of NetCDF, Zarr or CSV.

    Parameters
    ----------
    url
        A path or URL.
    """
    return _parse(file_name(url))[1] in (*_SUFFIXES, "csv")


def ignored(archives: Archives, used: Iterable[Ingest]) -> dict[str, str]:
    """Return the user's files that nothing reads, without their logins, and the reason for each.

    Parameters
    ----------
    archives
        The `cmip6` settings. A place that cannot be listed is skipped: the search reports it.
    used
        All datasets. One of `sources` may have its files in the same folder.
    """
    # A tree's `latest` links to files that are used under another path.
    read = set[str]()
    for ingest in used:
        with suppress(TradewindError):
            urls = [file.url for file in ingest.located] or expand(ingest.source.files)
            read.update(map(_identity, urls))
    runs_read = {run for url in read for run, _ in _runs(file_name(url))}
    reasons = {}
    for listed, patterns in [(False, archives.files), *((True, r.files) for r in archives.runs)]:
        with suppress(TradewindError):
            for url in list_files(patterns):
                if _identity(url) not in read:
                    reasons[redact(url)] = _why_ignored(url, listed, runs_read)
    return reasons


def _identity(url: str) -> str:
    return redact(url) if "://" in url else str(Path(url).resolve())


def _why_ignored(url: str, listed: bool, runs_read: set[Run]) -> str:
    parts, suffix = _parse(file_name(url))
    runs = {run for run, _ in _runs(file_name(url))}
    if not holds_data(url):
        return "it is not NetCDF, Zarr or CSV"
    if runs & runs_read:
        return "another version or grid of its run is read, or its years are not needed"
    if runs or listed:
        return "no step reads its model, experiment, member and variable"
    if suffix != "csv" and len(parts) >= 6 and re.fullmatch(r"r\d+i\d+\w*", parts[4]):
        return "its table is not Amon or Omon, the monthly ones"
    form = "MODEL_EXPERIMENT_MEMBER.csv"
    form = form if suffix == "csv" else "VARIABLE_TABLE_MODEL_EXPERIMENT_MEMBER_GRID.nc"
    return f"its name is not {form}. To use it, list it in `cmip6.runs`"


def _parse(name: str) -> tuple[list[str], str]:
    """Return the parts of a file's name, and its suffix in lower case."""
    stem, _, suffix = name.removesuffix(".gz").rpartition(".")
    return stem.split("_"), suffix.lower()


def _runs(name: str, means: tuple[str, ...] = ()) -> list[tuple[Run, str]]:
    """Return the runs that a file's name announces, each with its grid label."""
    parts, suffix = _parse(name)
    if suffix == "csv" and len(parts) >= 3:
        return [(Run(parts[0], parts[1], parts[2], v), "table") for v in (*FLUXES, *means)]
    if suffix in _SUFFIXES and len(parts) >= 6 and parts[1].lower() in _MONTHLY_TABLES:
        return [(Run(parts[2], parts[3], parts[4], parts[0]), parts[5])]
    return []


def _version(url: str) -> int:
    """Return the version in the name of a file's folder, or 0.

    ESGF's trees also have `latest`, which links to a version, and `files/dYYYYMMDD`.
    """
    folder = PurePosixPath(redact(url)).parent if "://" in url else Path(url).parent.resolve()
    dated = re.fullmatch(r"[vd](\d{8})", folder.name)
    return int(dated[1]) if dated else 0
