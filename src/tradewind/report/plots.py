"""A figure for the result of each command on files."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from tradewind.climate.grids import Grid
from tradewind.errors import TradewindError
from tradewind.report import style
from tradewind.report.feedback.attribution import CELL, SMOOTHED, contributions
from tradewind.report.feedback.series import with_interval
from tradewind.report.formats import format_of
from tradewind.report.maps import Map, Scale
from tradewind.report.pacemaker.atlas import NOT_SIGNIFICANT, tested
from tradewind.report.projections import WORLD, view_of
from tradewind.report.sheet import Sheet, draw
from tradewind.report.style import BLACK, BLUE, GREY, RED
from tradewind.report.wording import number, typeset, window
from tradewind.urls import Location, write_file


def plot(result: xr.Dataset | xr.DataArray, path: Location | None = None) -> Figure:
    """Draw what one of the functions on files returned. `path` may end in .png, .pdf or .svg."""
    kind = path and format_of(str(path))
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "field").assign_attrs(result.attrs)
    drawing = next((d for names, d in _DRAWINGS.items() if set(names) <= set(result)), _field)
    sheet = draw(drawing, result)
    if kind:
        write_file(str(path), sheet.to_bytes(kind))
    return sheet.figure


def _amplitude(result: xr.Dataset) -> Sheet:
    sheet = Sheet(result, "a", 3)
    ax = sheet.panel("a", "Standard deviation of Niño3.4")
    ax.plot(result.year, result.amplitude, ".-", color=BLACK)
    ax.set(xlabel=style.WINDOW_AXIS, ylabel="ENSO amplitude (K)")
    return sheet


def _events(result: xr.Dataset) -> Sheet:
    sheet = Sheet(result, "a", 3)
    ax = sheet.panel("a", "Detrended November\N{EN DASH}January Niño3.4")
    for sign, colour, name in ((1, RED, "El Niño"), (-1, BLUE, "La Niña"), (0, GREY, "Neutral")):
        own = result["index"][result.phase == sign]
        if own.size:
            ax.bar(own.winter, own, color=colour, label=f"{name} ({own.size})")
    ax.set(xlabel="Year of the December", ylabel="Anomaly (K)")
    style.legend(ax, 3, 0.1)
    return sheet


def _projection(result: xr.Dataset) -> Sheet:
    sheet = Sheet(result, "a", 3.2)
    ax = sheet.panel("a", "The released ensemble, given the warming pattern")
    low, high, each = result.projection_lower, result.projection_upper, result.projection_by_network
    if "year" in result.dims:
        ax.plot(result.year, result.projection, color=RED, label="Weighted network")
        ax.fill_between(result.year, low, high, color=RED, alpha=0.15, lw=0, label="Interval")
        ax.plot(result.year, result.amplitude, color=BLACK, label="The input's own")
        ax.set_xlabel(style.WINDOW_AXIS)
    else:
        ax.axhline(result.projection.item(), color=RED, label="Weighted network")
        ax.axhspan(low.item(), high.item(), color=RED, alpha=0.15, lw=0, label="Interval")
        ax.plot(each, "o", color=BLACK, label="Each network")
        style.categories(ax, each.network.values.tolist())
    ax.set_ylabel("ENSO amplitude (K)")
    style.legend(ax, 3, 0.12)
    sheet.explain(result.attrs["summary"])
    return sheet


def _feedback(result: xr.Dataset) -> Sheet:
    sheet, last = Sheet(result, "a;b", 6, height_ratios=(1, 1.4)), result.isel(year=-1)
    with_interval(ax := sheet.panel("a", "Global radiative feedback"), result, "Networks")
    style.legend(ax, 3, 0.12)
    title = f"{window(int(last.year))}: {number(last.feedback)} W m⁻² K⁻¹"
    scale = Scale.of(CELL, cells := contributions(last.attribution))
    Map(ax := sheet.panel("b", title), WORLD).cells(cells, scale)
    scale.bar([ax])
    sheet.explain(f"{result.attrs.get('summary', '')} {SMOOTHED}")
    return sheet


def _composite(result: xr.Dataset) -> Sheet:
    sheet, view = Sheet(result, "ab", 4), view_of(result.composite, northern=True)
    scale = Scale.of("Z500 (m)", result.composite)
    chart = Map(sheet.panel("a", "El Niño less La Niña, DJF"), view).shade(result.composite, scale)
    chart.stipple(tested(result, "composite")[1] & scale.tints(result.composite))
    scale.bar([chart.ax], aspect=25)
    scale = Scale.of("Z500 (m)", result.width, signed=False)
    chart = Map(sheet.panel("b", "Width of its 5\N{EN DASH}95% bootstrap range"), view).shade(
        result.width, scale
    )
    scale.bar([chart.ax], aspect=25)
    sheet.explain(NOT_SIGNIFICANT)
    return sheet


def _blocking(result: xr.Dataset) -> Sheet:
    sheet, frequency = Sheet(result, "ab", 3.9), result["frequency"]
    scale = Scale.of("Blocked days (%)", frequency, signed=False)
    ax = sheet.panel("a", f"Blocking frequency, {result.attrs['season']}")
    southern = (frequency.where(frequency.lat < 0) > 0).any()
    Map(ax, view_of(frequency, northern=not southern)).shade(frequency, scale)
    scale.bar([ax], aspect=25)
    ax = sheet.panel("b", f"Events ({result.sizes['event']})")
    if not (days := result.duration.values).size:
        ax.set_axis_off()
        return sheet
    dots = ax.scatter(result["size"] / 1e6, result.mean_intensity, 9, days, cmap="viridis", lw=0)
    ax.set(xlabel="Size (10⁶ km²)", ylabel="Mean intensity (m)")
    sheet.figure.colorbar(
        dots, ax=[ax], location="bottom", shrink=0.8, aspect=25, pad=0.03, label="Duration (days)"
    )
    return sheet


def _field(result: xr.Dataset) -> Sheet:
    """A series whole, or a field's last step at its first level."""
    timed = [field for field in result.values() if "time" in field.dims]
    if len(timed) != 1:
        raise TradewindError("this has no plot. Give what one of the functions on files returned.")
    field = timed[0]
    label = f"{field.name} ({typeset(field.attrs.get('units', 'no units'))})"
    if field.ndim == 1:
        sheet, time = Sheet(result, "a", 3), field.time.dt
        ax = sheet.panel("a", str(field.name))
        ax.plot(time.year + (time.dayofyear - 1) / time.days_in_year, field, color=BLACK, lw=0.7)
        ax.set(xlabel="Year", ylabel=label)
        return sheet
    others = [dim for dim in field.dims if dim not in ("time", *Grid.of(field).dims)]
    field = field.isel({"time": -1, **dict.fromkeys(others, 0)}).load()
    place = [str(field.time.values)[:10], *(f"{dim} {field[dim].item():g}" for dim in others)]
    sheet = Sheet(result, "a", 4.3)
    scale = Scale.between(label, field.values) if np.isfinite(field).any() else Scale.of(label)
    chart = Map(sheet.panel("a", ", ".join(place)), view_of(field))
    (chart.cells if "lat" in field.dims else chart.points)(field, scale)
    scale.bar([chart.ax])
    return sheet


_DRAWINGS: dict[tuple[str, ...], Callable[[xr.Dataset], Sheet]] = {
    ("projection", "projection_by_network"): _projection,
    ("feedback", "attribution"): _feedback,
    ("composite", "width"): _composite,
    ("frequency", "duration"): _blocking,
    ("phase", "index"): _events,
    ("amplitude",): _amplitude,
}
