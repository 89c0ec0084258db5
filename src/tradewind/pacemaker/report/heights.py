"""Figures 2 to 4: the composite of Z500, the coupled ocean's part in it, and its uncertainty."""

from dataclasses import replace
from functools import partial

import xarray as xr

from tradewind.diagnostics.teleconnection import plots
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.pacemaker.report.reading import experiments, is_emulated, select_pair, title_of
from tradewind.plotting.atlas import Tile, atlas, tested
from tradewind.plotting.builder import FigureBuilder, MissingInputError

_HEIGHT, _WIDTH = "Z500 (m)", "Width of the 5\N{EN DASH}95% range (m)"


def composites(result: xr.Dataset) -> FigureBuilder:
    """Draw figure 2: the Z500 composites, each beside its difference from the observed one.

    Parameters
    ----------
    result
        A `pacemaker` release.
    """
    names = experiments(result, "pacemaker", "free") or experiments(result, "goga", "control")
    tile = partial(plots.tile, subject := Subject.recorded_in(result))
    observed, dots = tested(result, "observed_composite")
    tiles = [tile("Observed", observed, _HEIGHT, dots)]
    # In the first releases, the flag is of the paper's range.
    span = "90% prediction interval" if "prediction_lower" in result else "bootstrap range"
    for name in names:
        own = result.sel(experiment=name)
        field, dots = tested(own, "experiment_composite")
        bias = result.difference.sel(pair=f"{name} less observed", events="composite")
        beyond = abs(own.observed_outside_members) if own.experiment_members >= 5 else None
        tiles.append(tile(title_of(name), field, _HEIGHT, dots))
        difference = tile("Minus observed", bias, _HEIGHT, own.observed_outside_range == 0)
        difference = replace(difference, dots_label=f"Observed composite within the run's {span}")
        if beyond is not None:
            label = "Observed composite outside the range of the members"
            difference = replace(difference, outline=beyond, lines_label=label)
        tiles.append(difference)
    figure = _with_notes(_in_pairs(result, tiles), result, names, ("pacemaker", "free"))
    figure.explain(
        "For forced runs, differences use the winters shared with the reanalysis. Only a run of "
        "five members or more has outlines."
    )
    figure.caption = (
        f"{subject.season} Z500, {subject.contrast}, mean over members, and beside each experiment "
        "its difference from the reanalysis."
    )
    return figure


def coupling(result: xr.Dataset) -> FigureBuilder:
    """Draw figure 3: the GOGA composites, and each pacemaker minus its GOGA run.

    Parameters
    ----------
    result
        A `pacemaker` release. Without a GOGA run, `MissingInputError` is raised.
    """
    if not (names := experiments(result, "goga")):
        raise MissingInputError("a run with prescribed SST (`goga` in `pacemaker.experiments`)")
    tiles, unpaired = [], []
    tile = partial(plots.tile, subject := Subject.recorded_in(result))
    for name in names:
        field, dots = tested(result.sel(experiment=name), "experiment_composite")
        tiles.append(tile(title_of(name), field, _HEIGHT, dots))
    for name in names:
        drawn = len(tiles)
        for first in experiments(result, "pacemaker"):
            if (pair := select_pair(result, first, name)) is not None:
                field, dots = tested(pair.sel(events="composite"), "difference")
                title = f"{title_of(first)}\nminus {title_of(name)}"
                tiles.append(tile(title, field, _HEIGHT, dots))
        if len(tiles) == drawn:
            unpaired.append(name)
    figure = _with_notes(atlas(result, tiles, 2 if len(tiles) in (2, 4) else 3), result, names, ())
    for name in unpaired:
        figure.omit(f"a pacemaker minus {name}", "that pair (`pacemaker.diagnostics.differences`)")
    figure.caption = (
        f"The composite of {subject.season} Z500 with SST prescribed everywhere (GOGA). A "
        "pacemaker minus its GOGA run shows what the free ocean outside the mask adds."
    )
    return figure


def ranges(result: xr.Dataset) -> FigureBuilder:
    """Draw figure 4: the width of each composite's bootstrap range, and its bias.

    Parameters
    ----------
    result
        A `pacemaker` release.
    """
    kinds = ("pacemaker", "control", "free")
    names = experiments(result, *kinds) or experiments(result, "goga")
    tile = partial(plots.tile, subject := Subject.recorded_in(result))
    tiles = [tile("Observed", result.observed_width, _WIDTH, signed=False)]
    for name in names:
        own = result.sel(experiment=name)
        within = own.observed_width_outside_members == 0
        tiles.append(tile(title_of(name), own.experiment_width, _WIDTH, signed=False))
        difference = tile("Minus observed", own.width_difference, "Difference (m)", within)
        label = "Observed width within the range of the members"
        tiles.append(replace(difference, dots_label=label))
    figure = _with_notes(_in_pairs(result, tiles), result, names, kinds)
    figure.explain("A run of one member has no dots.")
    figure.caption = (
        f"How far internal variability can move the composite of {subject.season} Z500: the range "
        "between the 5th and 95th percentiles of bootstrapped composites, and its difference "
        "from the reanalysis'."
    )
    return figure


def _in_pairs(result: xr.Dataset, tiles: list[Tile]) -> FigureBuilder:
    """Lay out the observed map, and then each experiment beside its difference."""
    if len(tiles) <= 3:
        return atlas(result, tiles, len(tiles))
    return atlas(result, [tiles[0], None, *tiles[1:]], 4)


def _with_notes(
    figure: FigureBuilder, result: xr.Dataset, names: list[str], kinds: tuple[str, ...]
) -> FigureBuilder:
    """Add a footnote for each of the paper's panels that cannot be drawn."""
    if "emulator" not in result.attrs:
        return figure
    for kind in kinds:
        if kind not in names:
            figure.omit(f"the {kind} experiment", f"`{kind}` in `pacemaker.experiments`")
    if kinds and "pacemaker-other" not in names:
        figure.omit("the pacemaker on another climatology", "that SST (`pacemaker.climatology`)")
    if all(is_emulated(result, name) for name in names):
        figure.omit("another model, such as CESM2", "its output (`pacemaker.diagnostics.models`)")
    return figure
