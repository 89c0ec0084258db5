"""The figure that `tradewind feedback estimate --plot` draws."""

import xarray as xr

from tradewind.feedback.report.attribution import CELL, SMOOTHED, contributions
from tradewind.feedback.report.series import with_interval
from tradewind.plotting import style
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.formatting import number, window
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import WORLD


def _feedback(result: xr.Dataset) -> FigureBuilder:
    """Draw the feedback through time, above the attribution map of the latest window."""
    builder, last = FigureBuilder(result, "a;b", 6, height_ratios=(1, 1.4)), result.isel(year=-1)
    with_interval(ax := builder.panel("a", "Global radiative feedback"), result, "Networks")
    style.legend(ax, 3, 0.12)
    title = f"{window(int(last.year))}: {number(last.feedback)} W m⁻² K⁻¹"
    scale = Scale.of(CELL, cells := contributions(last.attribution))
    Map(ax := builder.panel("b", title), WORLD).cells(cells, scale)
    scale.bar([ax])
    builder.explain(f"{result.attrs.get('summary', '')} {SMOOTHED}")
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {("feedback", "attribution"): _feedback}
"""Each drawing, keyed by the variables that a result must have. The first match is drawn."""
