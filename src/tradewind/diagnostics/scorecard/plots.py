"""The portrait plot of a scorecard, and the maps behind it."""

import textwrap
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.colors import BoundaryNorm, ListedColormap

from tradewind.diagnostics.scorecard.table import cell, heading, scored
from tradewind.diagnostics.teleconnection.plots import tile
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.plotting import style
from tradewind.plotting.atlas import atlas, tested
from tradewind.plotting.builder import Drawing, FigureBuilder
from tradewind.plotting.formatting import typeset

_STEPS = (-1e40, -4, -1, -1e-9, 1e-9, 1, 4, 1e40)
_STEP_NAMES = ("far below", "below", "just below", "within", "just above", "above", "far above")
_MAPS_A_FIGURE = 23


def portrait(result: xr.Dataset) -> FigureBuilder:
    """Draw models against scores, coloured by how far each lies outside a perfect model's range.

    Parameters
    ----------
    result
        A scorecard along `model`.
    """
    names, models = scored(result), result.model.values
    cells = [[cell(result.isel(model=at), name) for name in names] for at in range(models.size)]
    beyond = np.array([[each[2] for each in row] for row in cells]).clip(-1e39, 1e39)
    builder = FigureBuilder(result, "a", 0.3 * models.size + 0.6, table=True)
    ax, shades = builder.axes["a"], style.DIVERGING([0.17, 0.3, 0.41, 0.5, 0.59, 0.7, 0.83])
    shades[3] = 1
    colours = ListedColormap(shades).with_extremes(bad="0.85")
    mesh = ax.pcolormesh(
        beyond, cmap=colours, norm=BoundaryNorm(_STEPS, 7), ec="0.8", lw=style.line(0.4)
    )
    for row, column in np.ndindex(beyond.shape):
        value, span, far = cells[row][column]
        look = {"ha": "center", "va": "center", "color": "w" if abs(far) > 4 else style.BLACK}
        for text, down, size in ((value, 0.36, style.font(7.5)), (span, 0.76, style.font(5.5))):
            ax.text(column + 0.5, row + down, text.replace("-", "\N{MINUS SIGN}"), look, size=size)
    titles = [typeset(heading(result, name)).replace(" (", "\n(", 1) for name in names]
    width = max(int(1.15 * style.capacity(ax)) // len(names), 6)
    titles = ["\n".join(textwrap.fill(line, width) for line in t.split("\n")) for t in titles]
    ax.set_xticks(np.arange(len(names)) + 0.5, titles)
    ax.set_yticks(np.arange(models.size) + 0.5, [textwrap.fill(str(m), 28) for m in models])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.invert_yaxis()
    key = builder.strip(1, 0.47)[0]
    key.pcolormesh([range(7)], cmap=mesh.cmap, ec="0.8", lw=style.line(0.4))
    key.set_xticks(np.arange(7) + 0.5, _STEP_NAMES, size=style.font(5.5))
    key.set(yticks=[], frame_on=False)
    key.tick_params(length=0)
    key.set_xlabel("Score against the 5\N{EN DASH}95% range of a perfect model (small numbers)")
    for each in (ax, key):
        each.grid(False)  # a user's grid would strike through the numbers
    builder.explain(
        "Under each score is the 5\N{EN DASH}95% range of a perfect model with as many members and "
        "years, which leaves one score in ten outside. Just outside is by up to half the range's "
        "width, and far outside by more than twice its width."
    )
    builder.caption = "Each score against the range of a perfect model. White is within it."
    return builder


def _maps(result: xr.Dataset, name: str, models: slice) -> FigureBuilder:
    """Draw one map of each model, after the observed one if there is one."""
    subject = Subject.recorded_in(result)
    label, caption = _describe(subject)[name][1:]
    rows = [("Observed", result, f"observed_{name}")] * (f"observed_{name}" in result)
    rows += [(str(model), result.sel(model=model), name) for model in result.model.values[models]]
    tiles = []
    for title, row, variable in rows:
        dots = tested(row, variable)[1] if f"{variable}_q_value" in row else None
        if row[variable].notnull().any():
            signed = name != "blocking_map"
            tiles.append(
                tile(subject, textwrap.fill(title, 24), row[variable], label, dots, signed)
            )
    builder = atlas(result, tiles, min(len(tiles), 4 if tiles[0].northern else 3))
    builder.caption = caption
    return builder


def _describe(subject: Subject) -> dict[str, tuple[str, str, str]]:
    """Return the title, the colour bar's label and the caption of each kind of map."""
    field, label = f"{subject.season} {subject.field}", subject.label
    years = "over the years that the two share"
    return {
        "composite": ("Composites", label, f"{field}, {subject.contrast}, of all members."),
        "difference": ("Errors of the composite", label, "Each composite minus the observed."),
        "regression": (
            "Regressions",
            f"{label} per K",
            f"{field} of all years, regressed on {subject.sst_index}.",
        ),
        "bias": ("Biases", label, f"Mean {field} minus the observed, {years}."),
        "trend_difference": (
            "Errors of the trend",
            f"{label} per decade",
            f"The linear trend of {field} minus the observed, {years}.",
        ),
        "blocking_map": (
            "Blocking",
            "Blocked days (%)",
            f"The share of {subject.season} days that are blocked.",
        ),
    }


def figures(result: xr.Dataset) -> dict[str, Drawing]:
    """Return the function that draws each figure of the page, by title and in order.

    Parameters
    ----------
    result
        A scorecard. Its maps take several figures if it has many models.
    """
    found: dict[str, Drawing] = {"Portrait plot": portrait}
    starts = range(0, result.model.size, _MAPS_A_FIGURE)
    for name, (title, *_) in _describe(Subject.recorded_in(result)).items():
        for number, start in enumerate(starts, 1):
            models = slice(start, start + _MAPS_A_FIGURE)
            if name in result and result[name][models].notnull().any():
                part = f", part {number}" * (len(starts) > 1)
                found[title + part] = partial(_maps, name=name, models=models)
    return found


PLOTS: dict[tuple[str, ...], Drawing] = {("members", "mean_bias"): portrait}
"""Each figure, keyed by the variables that a result must have. The first match is drawn."""
