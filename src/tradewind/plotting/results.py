"""A figure for the result of each command on files."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.plotting.builder import FigureBuilder, draw
from tradewind.plotting.formats import format_of
from tradewind.plotting.formatting import typeset
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import view_of
from tradewind.plotting.style import BLACK
from tradewind.studies import modules_named
from tradewind.urls import Location, write_file


def plot(result: xr.Dataset | xr.DataArray, path: Location | None = None) -> Figure:
    """Draw what one of the functions on files returned. `path` may end in .png, .pdf or .svg."""
    kind = path and format_of(str(path))
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "field").assign_attrs(result.attrs)
    drawings = [entry for module in modules_named("plots") for entry in module.PLOTS.items()]
    drawing = next((d for names, d in drawings if set(names) <= set(result)), _field)
    sheet = draw(drawing, result)
    if kind:
        write_file(str(path), sheet.to_bytes(kind))
    return sheet.figure


def _field(result: xr.Dataset) -> FigureBuilder:
    """A series whole, or a field's last step at its first level."""
    timed = [field for field in result.values() if "time" in field.dims]
    if len(timed) != 1:
        raise TradewindError("this has no plot. Give what one of the functions on files returned.")
    field = timed[0]
    label = f"{field.name} ({typeset(field.attrs.get('units', 'no units'))})"
    if field.ndim == 1:
        sheet, time = FigureBuilder(result, "a", 3), field.time.dt
        ax = sheet.panel("a", str(field.name))
        ax.plot(time.year + (time.dayofyear - 1) / time.days_in_year, field, color=BLACK, lw=0.7)
        ax.set(xlabel="Year", ylabel=label)
        return sheet
    others = [dim for dim in field.dims if dim not in ("time", *Grid.of(field).dims)]
    field = field.isel({"time": -1, **dict.fromkeys(others, 0)}).load()
    place = [str(field.time.values)[:10], *(f"{dim} {field[dim].item():g}" for dim in others)]
    sheet = FigureBuilder(result, "a", 4.3)
    scale = Scale.between(label, field.values) if np.isfinite(field).any() else Scale.of(label)
    chart = Map(sheet.panel("a", ", ".join(place)), view_of(field))
    (chart.cells if "lat" in field.dims else chart.points)(field, scale)
    scale.bar([chart.ax])
    return sheet
