"""Figures 2 to 4: the composite of Z500, the coupled ocean's part in it, and its uncertainty."""

import xarray as xr

from tradewind.pacemaker.report.reading import MODELS, experiments, is_emulated, less, title_of
from tradewind.plotting.atlas import NOT_SIGNIFICANT, Tile, atlas, tested
from tradewind.plotting.builder import FigureBuilder, MissingInputError

_HEIGHT, _WIDTH = "Z500 (m)", "Width of the 5\N{EN DASH}95% range (m)"


def composites(result: xr.Dataset) -> FigureBuilder:
    names = experiments(result, "pacemaker", "free") or experiments(result, "goga")
    observed, dots = tested(result, "observed_composite")
    tiles = [Tile("Observed", observed, _HEIGHT, dots)]
    for name in names:
        own = result.sel(experiment=name)
        field, dots = tested(own, "experiment_composite")
        bias = result.difference.sel(pair=f"{name} less observed", events="composite")
        beyond = abs(own.observed_outside_members) if own.experiment_members >= 5 else None
        tiles.append(Tile(title_of(name), field, _HEIGHT, dots))
        tiles.append(Tile("Less observed", bias, _HEIGHT, own.observed_outside_range == 0, beyond))
    sheet = _with_notes(_in_pairs(result, tiles), result, names, ("pacemaker", "free"))
    sheet.explain(
        f"{NOT_SIGNIFICANT} Differences of forced runs take the winters that the reanalysis has "
        "too. In them, dots: the observed composite is inside the run's 5\N{EN DASH}95% bootstrap "
        "range; outlines: it is outside those of all members, if there are five or more."
    )
    sheet.caption = (
        "DJF Z500 in El Nino less La Nina winters, mean over members, and beside each experiment "
        "its difference from the reanalysis."
    )
    return sheet


def coupling(result: xr.Dataset) -> FigureBuilder:
    if not (names := experiments(result, "goga")):
        raise MissingInputError(
            "a run with prescribed global SST (`goga` in `pacemaker.experiments`)"
        )
    tiles, unpaired = [], []
    for name in names:
        field, dots = tested(result.sel(experiment=name), "experiment_composite")
        tiles.append(Tile(title_of(name), field, _HEIGHT, dots))
    for name in names:
        pairs = {first: less(result, first, name) for first in experiments(result, "pacemaker")}
        unpaired += [name] * all(pair is None for pair in pairs.values())
        for first, pair in pairs.items():
            if pair is not None:
                field, dots = tested(pair.sel(events="composite"), "difference")
                tiles.append(
                    Tile(f"{title_of(first)}\nless {title_of(name)}", field, _HEIGHT, dots)
                )
    sheet = _with_notes(atlas(result, tiles, 2 if len(tiles) in (2, 4) else 3), result, names, ())
    for name in unpaired:
        sheet.omit(f"a pacemaker less {name}", "that pair (`pacemaker.diagnostics.differences`)")
    sheet.explain(NOT_SIGNIFICANT)
    sheet.caption = (
        "The composite of DJF Z500 with SST prescribed everywhere (GOGA). A pacemaker less its "
        "GOGA run shows what the free ocean outside the tropical Pacific adds."
    )
    return sheet


def ranges(result: xr.Dataset) -> FigureBuilder:
    kinds = ("pacemaker", "control", "free")
    names = experiments(result, *kinds) or experiments(result, "goga")
    tiles = [Tile("Observed", result.observed_width, _WIDTH, signed=False)]
    for name in names:
        own = result.sel(experiment=name)
        within = own.observed_width_outside_members == 0
        tiles.append(Tile(title_of(name), own.experiment_width, _WIDTH, signed=False))
        tiles.append(Tile("Less observed", own.width_difference, "Difference (m)", within))
    sheet = _with_notes(_in_pairs(result, tiles), result, names, kinds)
    sheet.explain(
        "Dots: coloured, but the observed width is within those of the members. A run of one "
        "member has no dots."
    )
    sheet.caption = (
        "How far internal variability can move the composite of DJF Z500: the range between the "
        "5th and 95th percentiles of bootstrapped composites, and its difference from the "
        "reanalysis'."
    )
    return sheet


def _in_pairs(result: xr.Dataset, tiles: list[Tile]) -> FigureBuilder:
    """The observed map, and then each experiment beside its difference."""
    if len(tiles) <= 3:
        return atlas(result, tiles, len(tiles))
    return atlas(result, [tiles[0], None, *tiles[1:]], 4)


def _with_notes(
    sheet: FigureBuilder, result: xr.Dataset, names: list[str], kinds: tuple[str, ...]
) -> FigureBuilder:
    """Name those of the paper's panels that are absent."""
    for kind in kinds:
        if kind not in names:
            sheet.omit(f"the {kind} experiment", f"`{kind}` in `pacemaker.experiments`")
    if kinds and "pacemaker-other" not in names:
        sheet.omit("the pacemaker on another climatology", "that SST (`pacemaker.climatology`)")
    if all(is_emulated(result, name) for name in names):
        sheet.omit("another model, such as CESM2", MODELS)
    return sheet
