"""What `--plot` draws for `tradewind feedback estimate`."""

import xarray as xr

from tradewind.feedback.report.attribution import CELL, SMOOTHED, contributions
from tradewind.feedback.report.series import with_interval
from tradewind.plotting import style
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.formatting import number, window
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import WORLD


def _feedback(result: xr.Dataset) -> FigureBuilder:
    sheet, last = FigureBuilder(result, "a;b", 6, height_ratios=(1, 1.4)), result.isel(year=-1)
    with_interval(ax := sheet.panel("a", "Global radiative feedback"), result, "Networks")
    style.legend(ax, 3, 0.12)
    title = f"{window(int(last.year))}: {number(last.feedback)} W m⁻² K⁻¹"
    scale = Scale.of(CELL, cells := contributions(last.attribution))
    Map(ax := sheet.panel("b", title), WORLD).cells(cells, scale)
    scale.bar([ax])
    sheet.explain(f"{result.attrs.get('summary', '')} {SMOOTHED}")
    return sheet


PLOTS: dict[tuple[str, ...], Drawing] = {("feedback", "attribution"): _feedback}
"""Each drawing, by the variables that mark a result as its own. The first match is drawn."""
