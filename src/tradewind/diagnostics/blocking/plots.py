"""What `--plot` draws for `tradewind blocking`."""

import xarray as xr

from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import view_of


def _blocking(result: xr.Dataset) -> FigureBuilder:
    builder, frequency = FigureBuilder(result, "ab", 3.9), result["frequency"]
    scale = Scale.of("Blocked days (%)", frequency, signed=False)
    ax = builder.panel("a", f"Blocking frequency, {result.attrs['season']}")
    southern = (frequency.where(frequency.lat < 0) > 0).any()
    Map(ax, view_of(frequency, northern=not southern)).shade(frequency, scale)
    scale.bar([ax], aspect=25)
    ax = builder.panel("b", f"Events ({result.sizes['event']})")
    if not (days := result.duration.values).size:
        ax.set_axis_off()
        return builder
    dots = ax.scatter(result["size"] / 1e6, result.mean_intensity, 9, days, cmap="viridis", lw=0)
    ax.set(xlabel="Size (10⁶ km²)", ylabel="Mean intensity (m)")
    builder.figure.colorbar(
        dots, ax=[ax], location="bottom", shrink=0.8, aspect=25, pad=0.03, label="Duration (days)"
    )
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {("frequency", "duration"): _blocking}
"""Each figure, keyed by the variables that a result must have. The first match is drawn."""
