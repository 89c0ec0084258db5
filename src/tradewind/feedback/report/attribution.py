"""Figure 2: the warming pattern, each cell's contribution to the feedback, and their changes."""

import json
from itertools import pairwise
from string import ascii_lowercase
from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from tradewind.feedback.regions import BOXES, without_pooling_pattern
from tradewind.feedback.report.labels import window_name
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder
from tradewind.plotting.formatting import number
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import WORLD

CELL = "Contribution of a cell (10⁻³ W m⁻² K⁻¹)"
_REGIONS = {"nino3": "Niño 3", "nino4": "Niño 4"}
SMOOTHED = "Contributions are smoothed over four cells, which keeps their sum."


def contributions(maps: xr.DataArray) -> xr.DataArray:
    """Smooth attribution maps and convert them to the units of `CELL`, for drawing.

    Without smoothing, the checkerboard pattern of max pooling would set the colour scale.

    Parameters
    ----------
    maps
        Attribution with `lat` and `lon` dimensions, in W m-2 K-1.
    """
    maps = maps.transpose(..., "lat", "lon")
    return maps.copy(data=1000 * without_pooling_pattern(maps.values, 2))


def attribution(result: xr.Dataset) -> FigureBuilder:
    """Draw the maps of up to three windows, their changes, and each region's contribution.

    Parameters
    ----------
    result
        A feedback release. The windows are the last of its `periods`, and its latest.
    """
    wanted = json.loads(result.attrs["settings"])["periods"]
    wanted = tuple(sorted({*wanted, int(result.year[-1])}))
    years = [year for year in wanted if year in result.year][-3:]
    letters, steps = iter(ascii_lowercase), list(pairwise(years))
    # Rows: patterns, contributions, the change in each (if there are two windows), then regions.
    counts = [n for n in (len(years), len(years), len(steps), len(steps), 3, 3) if n]
    rows = [[next(letters) for _ in range(n)] for n in counts]
    layout = [row + ["."] * (3 - len(row)) for row in rows]
    heights = [1.0] * (len(rows) - 2) + [0.8] * 2
    builder = FigureBuilder(result, layout, 1.42 * sum(heights), height_ratios=heights)

    spans, sums = [window_name(result, y) for y in years], result.feedback.sel(year=years).values
    totals = [f"{s}: {number(total)} W m⁻² K⁻¹" for s, total in zip(spans, sums, strict=True)]
    changes = [f"{b} minus {a}" for a, b in pairwise(spans)]
    kinds = (
        ("Warming pattern", "pattern", "Warming pattern (K K⁻¹)", result.pattern, spans),
        ("Contribution", "contribution", CELL, contributions(result.attribution), totals),
    )
    for index, (name, noun, label, maps, titles) in enumerate(kinds):
        maps = maps.sel(year=years).transpose("year", ...)
        places = rows[index] + (rows[index + 2] if steps else [])
        fields = [*maps, *maps.diff("year")]
        # The Arctic's warming would leave the tropics, which set the feedback, without colour.
        scale = Scale.of(label, *(field.sel(lat=slice(-45, 45)) for field in fields))
        for letter, title, field in zip(places, titles + changes, fields, strict=True):
            chart = Map(builder.panel(letter, title), WORLD).cells(field, scale)
            for box in BOXES * (letter == "a"):
                chart.box(box)
        _name_row(builder.axes[places[0]], name)
        if steps:
            _name_row(builder.axes[rows[index + 2][0]], f"Change in {noun}")
        scale.into(builder.axes[places[-1]].inset_axes((1.15, 0.55, 0.85, 0.08)))

    _regions(builder, result, rows[-2] + rows[-1])
    builder.explain(f"{SMOOTHED} Curves show the ocean in each box of (a), minus its mean.")
    for year in sorted(set(wanted) - set(result.year.values)):
        builder.omit(
            f"the maps of {window_name(result, year)}",
            "a product covering it (`feedback.products`)",
        )
    builder.caption = (
        "From the top: local warming for each kelvin of global warming; each cell's contribution, "
        "whose sum is the feedback in the title; "
        + "the changes of both between windows; "
        * bool(steps)
        + "and the contribution of the ocean in each box of (a), minus its mean over all windows. "
        "Thin lines are single products, and r is the correlation with the global feedback."
    )
    return builder


def _name_row(ax: Axes, name: str) -> None:
    # The name goes beyond the labels of latitude.
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    ax.annotate(name, (0, 0.5), (-style.font(11), 0), rotation=90, ha="right", va="center", **place)


def _regions(builder: FigureBuilder, result: xr.Dataset, letters: list[str]) -> None:
    """Draw each box's contribution through time, in the panels named by `letters`."""
    first = builder.axes[letters[0]]
    for index, (letter, box) in enumerate(zip(letters, BOXES, strict=True)):
        own = result.sel(region=box.name)
        name = _REGIONS.get(box.name, box.name.replace("-", " ").title())
        ax = builder.panel(letter, f"{name}, r = {number(own.regional_correlation)}")
        each = own.regional_feedback_by_product - own.regional_feedback.mean()
        if index:
            ax.sharey(first)
        ax.plot(
            own.year, each.transpose("year", ...), color=style.RED, lw=style.line(0.5), alpha=0.5
        )
        ax.plot(own.year, own.regional_anomaly, color=style.RED)
        style.zero(ax)
        ax.tick_params(labelleft=index % 3 == 0, labelbottom=index > 2)
        ax.set(ylabel="W m⁻² K⁻¹" * (index % 3 == 0), xlabel=style.WINDOW_AXIS * (index == 4))
