"""Redrawing a published release's report and figures for a user."""

from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING

import xarray as xr

from tradewind.engine.spec import spec_of
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.report.page import compose, render_figures
from tradewind.store.opening import find_study, open_release
from tradewind.store.root import Root
from tradewind.studies import STUDIES
from tradewind.urls import Location

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def export_report(
    root: Location, study: str, folder: Location, as_of: str | date | None = None
) -> list[str]:
    """Write a release's page, and each of its figures as a PDF and a 300-dpi PNG.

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

    Returns
    -------
    list
        The paths of the files written, with the page first.
    """
    target, channel = Root(folder), find_study(root, study)[0]
    target.check()
    result = open_release(root, study, as_of).load()
    name = result.attrs["id"]
    release = channel.manifest(name.removeprefix(f"{channel.name}-"))
    if release is None:
        raise TradewindError(f"the manifest of {name} is missing from {channel.root}. Restore it.")
    earlier = [entry.release for entry in release.history[:-1] if not entry.withdrawn]
    previous = channel.manifest(earlier[-1]) if earlier else None
    drawn = list(render_figures(spec := spec_of(channel.name), result, 300))
    files = {f"{name}.html": compose(spec, result, release, previous, drawn)}
    for figure in drawn:
        files |= {f"{name}-figure-{figure.number}.{kind}": d for kind, d in figure.files.items()}
        for note in figure.notes:
            log.warning("Figure %d: %s", figure.number, note)
    target.replace_all(files)
    return [f"{target}/{file}" for file in files]


def figures(release: xr.Dataset) -> dict[int, "Figure"]:
    """Return the matplotlib figures of a release, by their numbers in the paper.

    Parameters
    ----------
    release
        What `tradewind.open` returned. A figure is left out if the release lacks its inputs.
    """
    from tradewind.plotting.builder import MissingInputError, draw  # imports matplotlib

    study = str(getattr(release, "attrs", {}).get("id")).rpartition("-")[0]
    if study not in STUDIES:
        raise TradewindError("this is not a release. Pass the result of `tradewind.open`.")
    found, release = {}, release.compute()
    for number, drawing in enumerate(spec_of(study).figures().values(), 1):
        with suppress(MissingInputError):
            found[number] = draw(drawing, release).figure
    return found
