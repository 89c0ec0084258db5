"""Rows of maps that share their colour scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import xarray as xr

from tradewind.plotting.builder import WIDTH, FigureBuilder
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import view_of

NOT_SIGNIFICANT = "Dots: coloured, but not significant at a false discovery rate of 5%."


@dataclass(frozen=True)
class Tile:
    title: str
    field: xr.DataArray
    scale: str
    """The label of its colour bar. Tiles with one label have the same colours."""
    dots: xr.DataArray | None = None
    outline: xr.DataArray | None = None
    """A field to contour at one half."""
    contours: xr.DataArray | None = None
    """A field to contour at every second level of the colours."""
    signed: bool = True
    northern: bool = True

    def draw(self, sheet: FigureBuilder, letter: str, scale: Scale) -> None:
        chart = Map(sheet.panel(letter, self.title), view_of(self.field, self.northern))
        chart.shade(self.field, scale)
        if self.dots is not None:
            chart.stipple(self.dots & scale.tints(self.field))
        if self.outline is not None:
            chart.contour(self.outline, [0.5])
        if self.contours is not None:
            chart.contour(self.contours, scale.levels[1::2])


def tested(result: xr.Dataset, name: str) -> tuple[xr.DataArray, xr.DataArray]:
    """A map, and where it is not significant."""
    field, significant = result[name], result[f"{name}_q_value"] <= 0.05
    return on_map(field), on_map(field.notnull() & ~significant)


def on_map(field: xr.DataArray) -> xr.DataArray:
    """With its horizontal axes named `lat` and `lon`."""
    axes = [str(name) for name in field.coords if str(name).endswith(("_lat", "_lon"))]
    return field.rename({name: name[-3:] for name in axes})


def atlas(result: xr.Dataset, tiles: Sequence[Tile | None], columns: int) -> FigureBuilder:
    """The tiles row by row, where None is a gap, and below them a bar for each scale."""
    names = iter(a + b for a in ("", *ascii_lowercase) for b in ascii_lowercase)
    places = [next(names) if tile else "." for tile in tiles]
    places += ["."] * (-len(places) % columns)
    placed = {letter: tile for letter, tile in zip(places, tiles, strict=False) if tile}
    rows = [places[at : at + columns] for at in range(0, len(places), columns)]
    shape = 0.95 if all(tile.northern for tile in placed.values()) else 0.48
    row = min(shape * WIDTH / columns, 2.7) + 0.36
    sheet = FigureBuilder(result, rows, len(rows) * row + 0.1)
    groups: dict[str, list[Tile]] = {}
    for tile in placed.values():
        groups.setdefault(tile.scale, []).append(tile)
    scales = {
        label: Scale.of(label, *(tile.field for tile in group), signed=group[0].signed)
        for label, group in groups.items()
    }
    for letter, tile in placed.items():
        tile.draw(sheet, letter, scales[tile.scale])
    for ax, scale in zip(sheet.strip(len(scales)), scales.values(), strict=True):
        scale.into(ax)
    return sheet
