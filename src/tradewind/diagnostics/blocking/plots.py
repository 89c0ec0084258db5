"""What `--plot` draws for `tradewind blocking`."""

import xarray as xr

from tradewind.diagnostics.blocking.hemispheres import hemispheres_of
from tradewind.plotting import style
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import view_of


def _blocking(result: xr.Dataset) -> FigureBuilder:
    """Draw a map of each hemisphere, and the events. An ensemble's members are pooled."""
    frequency = result["frequency"]
    frequency = frequency.mean("member") if "member" in frequency.dims else frequency
    hemispheres = hemispheres_of(frequency.lat.values)
    letters, both = "abc"[: len(hemispheres) + 1], len(hemispheres) > 1
    builder = FigureBuilder(result, letters, 3.1 if both else 3.9)
    scale = Scale.of("Blocked days (%)", frequency, signed=False)
    seasons = [part.partition(" in ")[0] for part in result.attrs["season"].split(", ")]
    for letter, season, (hemisphere, rows) in zip(
        letters[:-1], 2 * seasons, hemispheres.items(), strict=False
    ):
        name = hemisphere.name.capitalize() if both else "Blocking frequency"
        own = frequency.isel(lat=rows)
        ax = builder.panel(letter, f"{name}, {season}")
        Map(ax, view_of(own, northern=hemisphere.sign > 0)).shade(own, scale)
    scale.bar([builder.axes[letter] for letter in letters[:-1]], aspect=25 * len(hemispheres))
    if members := result.sizes.get("member"):
        builder.explain(f"The mean frequency of {members} members, and the events of all of them.")

    ax = builder.panel(letters[-1], f"Events ({result.sizes['event']})")
    if not (days := result.duration.values).size:
        ax.set_axis_off()
        return builder
    area = style.marker(3) ** 2
    dots = ax.scatter(result["size"] / 1e6, result.mean_intensity, area, days, lw=0)
    ax.set(xlabel="Size (10⁶ km²)", ylabel="Mean intensity (m)")
    builder.figure.colorbar(
        dots, ax=[ax], location="bottom", shrink=0.8, aspect=25, pad=0.03, label="Duration (days)"
    )
    return builder


PLOTS: dict[tuple[str, ...], Drawing] = {("frequency", "duration"): _blocking}
"""Each figure, keyed by the variables that a result must have. The first match is drawn."""
