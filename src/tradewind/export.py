"""A published release's report and figures, drawn anew for a user."""

from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING

import xarray as xr

from tradewind.engine.spec import spec_of
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind.report.page import compose, render_figures
from tradewind.store import releases
from tradewind.store.opening import open_release
from tradewind.store.root import Root
from tradewind.studies import STUDIES
from tradewind.urls import Location

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def export_report(
    root: Location, study: str, folder: Location, as_of: str | date | None = None
) -> list[str]:
    """Write a release's page, and each figure as PDF and 300-dpi PNG. Returns their paths.

    The arguments are those of `tradewind.open`. The files' names begin with the release's, as in
    `enso-000007-figure-2.pdf`, and replace any of the same name.
    """
    target, channel = Root(folder), releases.channel(Root(root), study)
    target.check()
    result = open_release(root, study, as_of).load()
    name = result.attrs["id"]
    release = channel.manifest(name.removeprefix(f"{channel.name}-"))
    if release is None:
        raise TradewindError(f"{channel.root} has lost the manifest of {name}. Restore it.")
    earlier = [entry.release for entry in release.history[:-1] if not entry.withdrawn]
    previous = channel.manifest(earlier[-1]) if earlier else None
    drawn = list(render_figures(spec := spec_of(channel.name), result, 300))
    files = {f"{name}.html": compose(spec, result, release, previous, drawn)}
    for plate in drawn:
        files |= {f"{name}-figure-{plate.number}.{kind}": d for kind, d in plate.files.items()}
        for note in plate.notes:
            log.warning("Figure %d: %s", plate.number, note)
    target.replace_all(files)
    return [f"{target}/{file}" for file in files]


def figures(release: xr.Dataset) -> dict[int, "Figure"]:
    """The matplotlib figures of an opened release, by their numbers in the paper.

    A figure is absent if the release lacks its inputs.
    """
    from tradewind.plotting.builder import MissingInputError, draw

    study = str(getattr(release, "attrs", {}).get("id")).rpartition("-")[0]
    if study not in STUDIES:
        raise TradewindError("this is no release. Give what `tradewind.open` returns.")
    found, release = {}, release.compute()
    for number, drawing in enumerate(spec_of(study).figures().values(), 1):
        with suppress(MissingInputError):
            found[number] = draw(drawing, release).figure
    return found
