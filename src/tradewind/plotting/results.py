"""A figure for the result of each command on files."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder, draw
from tradewind.plotting.formats import format_of
from tradewind.plotting.formatting import typeset
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import view_of
from tradewind.studies import modules_named
from tradewind.urls import Location, write_file


def plot(
    result: xr.Dataset | xr.DataArray, path: Location | None = None, *, notes: bool = True
) -> Figure:
    """Draw the result of one of Tradewind's functions on files, as `--plot` does.

    Whatever you have changed in matplotlib's `rcParams` wins over Tradewind's style, except that
    text is never parsed as a formula.

    Parameters
    ----------
    result
        What the function returned. Its variables decide which figure is drawn.
    path
        A path or URL to save the figure to, ending in .png, .pdf or .svg.
    notes
        Whether to draw the notes at the foot of the figure. Legends, and the warnings about
        synthetic data and stand-in emulators, are always drawn.

    Raises
    ------
    TradewindError
        If there is no figure for such a result, or `path` has another suffix.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which may be changed and saved again.

    Examples
    --------
    >>> figure = tradewind.plot(tradewind.enso_amplitude("sst.nc"), "amplitude.pdf")
    """
    kind = path and format_of(str(path))
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "field").assign_attrs(result.attrs)
    for axis in ("year", "winter"):  # a command's NetCDF file has its years along `time`
        if axis in result.coords and result[axis].dims == ("time",):
            result = result.swap_dims(time=axis).drop_vars("time")
    drawings = [entry for module in modules_named("plots") for entry in module.PLOTS.items()]
    drawing = next((d for names, d in drawings if set(names) <= set(result)), _field)
    builder = draw(drawing, result, notes=notes, personal=True)
    if kind:
        write_file(str(path), builder.to_bytes(kind))
    return builder.figure


def _field(result: xr.Dataset) -> FigureBuilder:
    """Draw a time series in full, or a field's last time step at its first level."""
    timed = [field for field in result.values() if "time" in field.dims]
    if len(timed) != 1:
        raise TradewindError("this dataset has no plot. Pass the result of a Tradewind function.")
    field = timed[0]
    label = f"{field.name} ({typeset(field.attrs.get('units', 'no units'))})"
    if set(field.dims) <= {"member", "time"}:
        builder, time = FigureBuilder(result, "a", 3), field.time.dt
        ax = builder.panel("a", str(field.name))
        ax.plot(
            time.year + (time.dayofyear - 1) / time.days_in_year,
            field.transpose("time", ...),
            color=style.ink(),
            lw=style.line(0.7),
        )
        ax.set(xlabel="Year", ylabel=label)
        return builder
    others = [dim for dim in field.dims if dim not in ("time", *Grid.of(field).dims)]
    field = field.isel({"time": -1, **dict.fromkeys(others, 0)}).load()
    place = [str(field.time.values)[:10]]
    place += [f"{dim} {str(field[dim].item()).removesuffix('.0')}" for dim in others]
    builder = FigureBuilder(result, "a", 4.3)
    scale = Scale.between(label, field.values) if np.isfinite(field).any() else Scale.of(label)
    chart = Map(builder.panel("a", ", ".join(place)), view_of(field))
    (chart.cells if "lat" in field.dims else chart.points)(field, scale)
    scale.bar([chart.ax])
    return builder
