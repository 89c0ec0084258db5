"""Rows of maps that share their colour scales."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from string import ascii_lowercase

import xarray as xr

from tradewind.climate.regions import Box
from tradewind.plotting.builder import FigureBuilder
from tradewind.plotting.maps import Map, Scale, contour_look, dot_look
from tradewind.plotting.projections import view_of
from tradewind.plotting.style import OUTLINE, WIDTH, width

NOT_SIGNIFICANT = "Not significant at a false discovery rate of 5%"


@dataclass(frozen=True)
class Tile:
    """One map of an `atlas`, with what is drawn over it."""

    title: str
    field: xr.DataArray
    scale: str
    """The label of its colour bar. Tiles with the same label share their colours."""
    dots: xr.DataArray | None = None
    """Where to stipple. Cells that are shaded white get no dots."""
    outline: xr.DataArray | None = None
    """A field to contour at 0.5, such as a mask."""
    contours: xr.DataArray | None = None
    """A field to contour at every second level of the colours."""
    signed: bool = True
    """Whether the colours diverge about zero, rather than start at it."""
    northern: bool = True
    """Whether a global field is shown on the northern polar view."""
    box: Box | None = None
    """A region to outline."""
    _: KW_ONLY
    dots_label: str = NOT_SIGNIFICANT
    """What the dots mean, for the figure's legend."""
    lines_label: str = ""
    """What the outline, the contours or the box mean, for the figure's legend."""

    def draw(self, builder: FigureBuilder, letter: str, scale: Scale) -> None:
        """Draw the map into a panel.

        Parameters
        ----------
        builder
            The figure.
        letter
            The panel's letter in the figure's layout.
        scale
            The colours, which it may share with other tiles.
        """
        chart = Map(builder.panel(letter, self.title), view_of(self.field, self.northern))
        chart.shade(self.field, scale)
        if self.dots is not None:
            chart.stipple(self.dots & scale.tints(self.field))
            builder.key(self.dots_label, dot_look(), letter)
        if self.outline is not None:
            chart.contour(self.outline, [0.5])
        if self.contours is not None:
            chart.contour(self.contours, scale.levels[1::2])
        if self.box:
            chart.box(self.box, OUTLINE)
        if self.lines_label:
            builder.key(self.lines_label, contour_look(), letter)


def tested(result: xr.Dataset, name: str) -> tuple[xr.DataArray, xr.DataArray]:
    """Return a map, and a mask of where it is not significant at a false discovery rate of 5%.

    Parameters
    ----------
    result
        A dataset that holds the map and its `_q_value`.
    name
        The name of the map.
    """
    field, significant = result[name], result[f"{name}_q_value"] <= 0.05
    return on_map(field), on_map(field.notnull() & ~significant)


def on_map(field: xr.DataArray) -> xr.DataArray:
    """Rename a field's horizontal axes to `lat` and `lon`, as `Map` expects.

    Parameters
    ----------
    field
        A field whose axes may have a prefix, such as `ocean_lat`.
    """
    axes = [str(name) for name in field.coords if str(name).endswith(("_lat", "_lon"))]
    return field.rename({name: name[-3:] for name in axes})


def atlas(result: xr.Dataset, tiles: Sequence[Tile | None], columns: int) -> FigureBuilder:
    """Draw a grid of maps, with a colour bar below them for each scale.

    Parameters
    ----------
    result
        The result being drawn, whose warnings the figure carries.
    tiles
        The maps, row by row. None leaves a place empty.
    columns
        The number of maps in a row.
    """
    names = iter(a + b for a in ("", *ascii_lowercase) for b in ascii_lowercase)
    places = [next(names) if tile else "." for tile in tiles]
    places += ["."] * (-len(places) % columns)
    placed = {letter: tile for letter, tile in zip(places, tiles, strict=False) if tile}
    rows = [places[at : at + columns] for at in range(0, len(places), columns)]
    # A polar map is nearly square, and a world map about half as high as it is wide.
    shape = 0.95 if all(tile.northern for tile in placed.values()) else 0.48
    # The builder enlarges the height of a figure that is wider than ours.
    title = 0.24 + 0.12 * max(tile.title.count("\n") for tile in placed.values())
    row = min(shape * min(width(), WIDTH) / columns, 2.7) + title + 0.08 * (shape < 0.5)
    builder = FigureBuilder(result, rows, len(rows) * row + 0.1)
    groups: dict[str, list[Tile]] = {}
    for tile in placed.values():
        groups.setdefault(tile.scale, []).append(tile)
    scales = {
        label: Scale.of(label, *(tile.field for tile in group), signed=group[0].signed)
        for label, group in groups.items()
    }
    for letter, tile in placed.items():
        tile.draw(builder, letter, scales[tile.scale])
        # The layout underestimates the title of a map that floats in the middle of its place.
        builder.axes[letter].set_anchor("N")
    for ax, scale in zip(builder.strip(len(scales)), scales.values(), strict=True):
        scale.into(ax)
    return builder
