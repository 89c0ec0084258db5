"""The figure that `tradewind feedback estimate --plot` draws."""

import xarray as xr

from tradewind.feedback.report.attribution import CELL, SMOOTHED, contributions
from tradewind.feedback.report.labels import window_name
from tradewind.feedback.report.series import FEEDBACK, with_interval
from tradewind.plotting import style
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.formatting import number
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import WORLD


def _feedback(result: xr.Dataset) -> FigureBuilder:
    """Draw the feedback through time, above the attribution map of the latest window.

    Of an ensemble, every member's feedback is drawn, and the map is their mean.
    """
    builder = FigureBuilder(result, "a;b", 6, height_ratios=(1, 1.4))
    ax, note = builder.panel("a", "Global radiative feedback"), result.attrs.get("summary", "")
    if "member" in result.dims:
        style.members(ax, result.feedback, "member", style.RED, "Members and their mean")
        ax.set(xlabel=style.WINDOW_AXIS, ylabel=FEEDBACK)
        note = "The map is the mean of the members that have the window."
        last = result[["feedback", "attribution"]].isel(year=-1).mean("member")
    else:
        with_interval(ax, result, "Networks")
        last = result.isel(year=-1)
    style.legend(ax, 3, 0.12)
    title = f"{window_name(result, int(last.year))}: {number(last.feedback)} W m⁻² K⁻¹"
    scale = Scale.of(CELL, cells := contributions(last.attribution))
    Map(ax := builder.panel("b", title), WORLD).cells(cells, scale)
    scale.bar([ax])
    builder.explain(f"{note} {SMOOTHED}")
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {("feedback", "attribution"): _feedback}
"""Each drawing, keyed by the variables that a result must have. The first match is drawn."""
