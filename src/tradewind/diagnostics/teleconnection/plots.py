"""What `--plot` draws for `tradewind teleconnection`."""

import xarray as xr

from tradewind.plotting.atlas import NOT_SIGNIFICANT, tested
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import view_of


def _composite(result: xr.Dataset) -> FigureBuilder:
    builder, view = FigureBuilder(result, "ab", 4), view_of(result.composite, northern=True)
    scale = Scale.of("Z500 (m)", result.composite)
    chart = Map(builder.panel("a", "El Niño minus La Niña, DJF"), view).shade(
        result.composite, scale
    )
    chart.stipple(tested(result, "composite")[1] & scale.tints(result.composite))
    scale.bar([chart.ax], aspect=25)
    scale = Scale.of("Z500 (m)", result.width, signed=False)
    ax = builder.panel("b", "Width of its 5\N{EN DASH}95% bootstrap range")
    Map(ax, view).shade(result.width, scale)
    scale.bar([ax], aspect=25)
    builder.explain(NOT_SIGNIFICANT)
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {("composite", "width"): _composite}
"""Each figure, keyed by the variables that a result must have. The first match is drawn."""
