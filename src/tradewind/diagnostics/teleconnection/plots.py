"""What `--plot` draws for `tradewind teleconnection`, and the view that suits a response."""

from dataclasses import replace

import xarray as xr

from tradewind.climate.regridding import regrid
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.plotting.atlas import Tile, atlas, tested
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.formatting import typeset


def tile(
    subject: Subject,
    title: str,
    field: xr.DataArray,
    scale: str,
    dots: xr.DataArray | None = None,
    signed: bool = True,
) -> Tile:
    """Return a map in the view that shows the region of the scores: a polar cap, or all of it.

    Parameters
    ----------
    subject
        Gives the region. One that does not circle the globe is outlined.
    title, field, scale, dots, signed
        As for `Tile`. The maps may be on any grid.
    """
    box = subject.box
    if "lat" not in field.dims:
        field = regrid(field, "global")
        dots = None if dots is None else regrid(dots.astype("float32"), "global") > 0.5
    polar = box.width == 360 and (box.south >= 0 or box.north <= 0)
    if polar and box.north <= 0:
        field = field.sel(lat=slice(0))
        dots = None if dots is None else dots.sel(lat=slice(0))
    outlined = box if box.width < 360 else None
    shown = Tile(typeset(title), field, scale, dots, signed=signed, northern=polar, box=outlined)
    return replace(shown, lines_label="Region of the scores") if outlined else shown


def _response(result: xr.Dataset) -> FigureBuilder:
    subject, dots = Subject.recorded_in(result), {}
    names = [name for name in ("composite", "regression") if name in result]
    if ensemble := "member" in result.dims:
        result = result[[*names, "width"]].mean("member", keep_attrs=True)
    else:
        dots = {name: tested(result, name)[1] for name in names}
    titles = {
        "composite": (f"{subject.contrast}, {subject.season}", subject.label),
        "regression": (f"Regression on {subject.sst_index}", f"{subject.label} per K"),
    }
    tiles = [tile(subject, titles[n][0], result[n], titles[n][1], dots.get(n)) for n in names]
    title = "Width of the composite's\n5\N{EN DASH}95% bootstrap range"
    tiles.append(tile(subject, title, result.width, f"Width, {subject.label}", signed=False))
    builder = atlas(result, tiles, len(tiles) if tiles[0].northern else 2)
    if ensemble:
        builder.explain("Each map is the mean of the members' maps.")
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {("composite", "width"): _response}
"""Each figure, keyed by the variables that a result must have. The first match is drawn."""
