"""Finding CMIP6 runs among the user's own files, by their names and folders."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath

from tradewind.cmip6 import Request, Run
from tradewind.redaction import redact
from tradewind.store.root import Root
from tradewind.urls import expand, file_name
from tradewind_recipes.cmip6.offers import Offer, Place, read_parts

_FLUXES = ("rsdt", "rsut", "rlut")
_MONTHLY_TABLES = ("amon", "omon", "mon")


def search(patterns: Iterable[str], request: Request, root: Root) -> list[Offer]:
    """List each version of each requested run among the user's files.

    Monthly files are named `VARIABLE_TABLE_MODEL_EXPERIMENT_MEMBER_GRID[_DATES].nc`, and tables of
    annual global-mean fluxes `MODEL_EXPERIMENT_MEMBER[_ANYTHING].csv`. A parent folder named
    `vYYYYMMDD` gives a file's version.

    Parameters
    ----------
    patterns
        Paths, URLs or `*` patterns. A folder stands for all the `.nc` files below it.
    request
        The models, experiments and variables to look for.
    root
        The root that caches the files' time coverage.
    """
    found: dict[tuple[Run, str, int], dict[str, str]] = {}
    for url in expand(map(_files_below, patterns)):
        for run, grid in _runs(name := file_name(url)):
            if request.includes(run):
                # A tree links to each file of a version several times, so names are deduplicated.
                version = _version(url)
                found.setdefault((run, grid, version), {}).setdefault(name if version else url, url)
    return [
        Offer(run, grid, version, Place.ARCHIVE, partial(read_parts, [*urls.values()], run, root))
        for (run, grid, version), urls in found.items()
    ]


def _files_below(pattern: str) -> str:
    path = Path(pattern).expanduser()
    return f"{path}/**/*.nc" if path.is_dir() and path.suffix != ".zarr" else pattern


def _runs(name: str) -> list[tuple[Run, str]]:
    """Return the runs that a file's name announces, each with its grid label."""
    stem, _, suffix = name.removesuffix(".gz").rpartition(".")
    parts, suffix = stem.split("_"), suffix.lower()
    if suffix == "csv" and len(parts) >= 3:
        return [(Run(parts[0], parts[1], parts[2], flux), "table") for flux in _FLUXES]
    if suffix in ("nc", "nc4", "zarr") and len(parts) >= 6 and parts[1].lower() in _MONTHLY_TABLES:
        return [(Run(parts[2], parts[3], parts[4], parts[0]), parts[5])]
    return []


def _version(url: str) -> int:
    """Return the version in the name of a file's folder, or 0.

    ESGF's trees also have `latest`, which links to a version, and `files/dYYYYMMDD`.
    """
    folder = PurePosixPath(redact(url)).parent if "://" in url else Path(url).parent.resolve()
    dated = re.fullmatch(r"[vd](\d{8})", folder.name)
    return int(dated[1]) if dated else 0
