"""Redrawing a published release's report and figures for a user, and exporting its numbers."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from tradewind.engine.spec import spec_of
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.report.citation import bibtex
from tradewind.report.page import compose, render_figures
from tradewind.store import netcdf
from tradewind.store.metadata import warnings
from tradewind.store.opening import find_release, withdrawal
from tradewind.store.root import Root
from tradewind.studies import STUDIES
from tradewind.urls import Location

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 100_000
"""A larger variable, such as a two-dimensional density, is only in the NetCDF file."""


def export_report(
    root: Location,
    study: str,
    folder: Location,
    as_of: str | date | None = None,
    *,
    release: int | str | None = None,
    notes: bool = True,
) -> list[str]:
    """Write a release's page, its figures as PDF and PNG, its numbers, and its BibTeX entry.

    The NetCDF file holds every variable, in a form that CDO opens. Those that are not maps are also
    in CSV files, one for each set of dimensions, such as `feedback-000007-by-year.csv`.
    The figures have the style of the published report, whatever your `rcParams`.

    Parameters
    ----------
    root
        The path or URL of the store.
    study
        The name of the study, such as "enso".
    folder
        The path or URL to write to. File names begin with the release's id, as in
        `enso-000007-figure-2.pdf`, and existing files of the same names are replaced.
    as_of
        Export the release that was current at this date, as in `tradewind.open`. By default the
        latest.
    release
        Export the release of this number instead.
    notes
        Whether to draw the notes at the foot of each figure. Legends, and the warnings about
        synthetic data and stand-in emulators, are always drawn.
        Notes that are left out go into the page's captions.

    Returns
    -------
    list
        The paths of the files written, with the page first.

    Examples
    --------
    >>> tradewind.export_report("demo", "feedback", "paper", release=1)[0]
    '.../paper/feedback-000001.html'
    """
    (target := Root(folder)).check()
    channel, manifest = find_release(root, study, as_of, release)
    result = channel.open(manifest.zarr).load().assign_attrs(withdrawal(channel, manifest))
    name = f"{channel.name}-{manifest.release}"
    earlier = [entry.release for entry in manifest.history[:-1] if not entry.withdrawn]
    previous = channel.manifest(earlier[-1]) if earlier else None
    drawn = list(render_figures(spec := spec_of(channel.name), result, 300, notes=notes))
    files = {f"{name}.html": compose(spec, result, manifest, previous, drawn)}
    for figure in drawn:
        files |= {f"{name}-figure-{figure.number}.{kind}": d for kind, d in figure.files.items()}
        for note in figure.notes:
            log.warning("Figure %d: %s", figure.number, note)
    files |= {f"{name}-{label}.csv": table for label, table in _tables(result)}
    files[f"{name}.nc"] = _netcdf(result)
    files[f"{name}.bib"] = bibtex(channel.name, result.attrs["title"], manifest).encode()
    target.replace_all(files)
    return [f"{target}/{file}" for file in files]


def _tables(result: xr.Dataset) -> Iterator[tuple[str, bytes]]:
    """Yield a table for each set of dimensions but those of maps, and one of all the units."""
    groups = defaultdict(list)
    for name, values in result.items():
        is_map = any(str(dim).endswith("lat") for dim in values.dims)
        if not is_map and values.size <= _MOST_ROWS:
            groups[tuple(sorted(map(str, values.dims)))].append(name)
    tables = {}
    for dims, names in groups.items():
        part = result[names] if dims else result[names].expand_dims("row")
        table = part.to_dataframe(dims or None).reset_index(drop=not dims)
        tables["-".join(("by", *dims)) if dims else "values"] = table
    tables["variables"] = pd.DataFrame(
        {"variable": name, "dimensions": " ".join(map(str, values.dims))}
        | {key: values.attrs.get(key) for key in ("units", "long_name")}
        for name, values in result.variables.items()
    )
    notes = warnings(result) + ["WITHDRAWN"] * ("withdrawn" in result.attrs)
    for label, table in tables.items():
        labelled = table.assign(warning="; ".join(notes)) if notes else table
        yield label, labelled.to_csv(index=False, lineterminator="\n").encode()


def _netcdf(result: xr.Dataset) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        netcdf.write(result, path := f"{folder}/result.nc")
        return Path(path).read_bytes()


def figures(release: xr.Dataset, *, notes: bool = True) -> dict[int, "Figure"]:
    """Return the matplotlib figures of a release, by their numbers in the paper.

    Whatever you have changed in matplotlib's `rcParams` wins over Tradewind's style, except that
    text is never parsed as a formula.

    Parameters
    ----------
    release
        What `tradewind.open` returned. A figure is left out if the release lacks its inputs.
    notes
        Whether to draw the notes at the foot of each figure. Legends, and the warnings about
        synthetic data and stand-in emulators, are always drawn.

    Returns
    -------
    dict
        Each `matplotlib.figure.Figure`, by its number from 1.

    Examples
    --------
    >>> figures = tradewind.figures(tradewind.open("demo", "feedback"))
    >>> figures[1].savefig("feedback.svg")
    """
    from tradewind.plotting.builder import MissingInputError, draw  # imports matplotlib

    study = str(getattr(release, "attrs", {}).get("id")).rpartition("-")[0]
    if study not in STUDIES:
        raise TradewindError("this is not a release. Pass the result of `tradewind.open`.")
    found, release = {}, release.compute()
    for number, drawing in enumerate(spec_of(study).figures().values(), 1):
        with suppress(MissingInputError):
            found[number] = draw(drawing, release, notes=notes, personal=True).figure
    return found
