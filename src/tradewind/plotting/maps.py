"""Fields on maps.

`coastlines.npz` is Natural Earth's 1:110m land outline (version 4.1.0, public domain), from Mike
Bostock's world-atlas 2.0.2: longitudes and latitudes, with NaN between the lines.
"""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from tradewind.climate.regions import Box
from tradewind.plotting import style
from tradewind.plotting.formatting import typeset
from tradewind.plotting.projections import Polar, Rectangular, View, edge


class Scale(ScalarMappable):
    """A discrete colour scale. Values beyond its levels get the colours of its ends.

    Parameters
    ----------
    levels
        The ascending boundaries between colours. If they are symmetric about zero, the colours
        diverge and are white next to zero.
    label
        The label of the colour bar.
    """

    def __init__(self, levels: np.ndarray, label: str) -> None:
        signed = levels[0] == -levels[-1]
        colours = style.DIVERGING if signed else style.SEQUENTIAL
        steps = colours(np.linspace(0.04 * signed, 0.96 if signed else 0.9, len(levels) + 1))
        if signed:
            steps[len(steps) // 2 - 1 : len(steps) // 2 + 1] = 1  # white, so that zero has no sign
        self.levels, self.label = levels, typeset(label)
        self.extend = "max" if levels[0] == 0 else "both"
        listed = ListedColormap(steps[:-2] if levels[0] == 0 else steps[1:-1])
        extended = listed.with_extremes(under=steps[0], over=steps[-1])
        super().__init__(BoundaryNorm(levels, len(levels) - 1), extended)

    @classmethod
    def of(cls, label: str, *fields: xr.DataArray, signed: bool = True) -> "Scale":
        """Return a scale with round levels that suit all the fields.

        Parameters
        ----------
        label
            The label of the colour bar.
        *fields
            The fields that will share the scale.
        signed
            Whether the levels are symmetric about zero, rather than start at it.
        """
        return cls(style.levels(*fields, signed=signed), label)

    @classmethod
    def between(cls, label: str, values: np.ndarray) -> "Scale":
        """Return a scale over the range of some values, which need not include zero.

        Parameters
        ----------
        label
            The label of the colour bar.
        values
            An array of any shape. NaN is ignored.
        """
        levels = MaxNLocator(10).tick_values(np.nanmin(values), np.nanmax(values))
        return cls(np.asarray(levels), label)

    @property
    def colours(self) -> dict[str, Any]:
        """The keyword arguments that apply this scale in a matplotlib call."""
        return {"cmap": self.cmap, "norm": self.norm}

    def tints(self, field: xr.DataArray) -> xr.DataArray:
        """Return a mask of where a field is coloured rather than white, on a diverging scale.

        Parameters
        ----------
        field
            The field that is shaded.
        """
        return abs(field) >= self.levels[len(self.levels) // 2 + 1]

    def bar(self, axes: Iterable[Axes], **options: Any) -> None:
        """Add a colour bar, by default below the axes.

        Parameters
        ----------
        axes
            The axes that give up space for it.
        **options
            Passed to matplotlib's `colorbar`.
        """
        axes = list(axes)
        options = {"location": "bottom", "shrink": 0.8, "aspect": 35, "pad": 0.03} | options
        self._draw(axes[0], ax=axes, **options)

    def into(self, place: Axes) -> None:
        """Draw a horizontal colour bar in existing axes.

        Parameters
        ----------
        place
            The axes to fill. They are taken out of the figure's automatic layout.
        """
        place.set_in_layout(False)
        self._draw(place, cax=place, orientation="horizontal")

    def _draw(self, near: Axes, **options: Any) -> None:
        # Count the ticks from zero, and thin them out if their labels are long.
        middle = len(self.levels) // 2 if self.levels[0] < 0 else 0
        room = 45 * (style.width() / style.WIDTH) * (7 / style.font_of("xtick.labelsize"))
        every = 4 if sum(len(f"{level:g}") for level in self.levels) > room else 2
        ticks = self.levels[middle % every :: every]
        bar = near.figure.colorbar(self, extend=self.extend, ticks=ticks, **options)
        bar.set_label(self.label)
        bar.minorticks_off()


def dot_look() -> dict[str, Any]:
    """Return the line properties of stippling, for a map and its legend."""
    edge = {"mec": "white", "mew": style.marker(0.15)}
    return {"ls": "", "marker": ".", "color": "0.1", "ms": style.marker(2.1), **edge}


def contour_look() -> dict[str, Any]:
    """Return the line properties of contours, for a map and its legend."""
    return {"color": style.OUTLINE, "lw": style.line(0.7)}


class Map:
    """A map with coastlines and a labelled graticule. Its drawing methods can be chained.

    Fields need ascending `lat` and `lon`, except in `points`. Missing values are grey.

    Parameters
    ----------
    ax
        The axes to draw in.
    view
        The projection and the region.
    """

    def __init__(self, ax: Axes, view: View) -> None:
        self.ax, self.view = ax, view
        x, y = view.outline()
        self._frame = ax.add_patch(Polygon(np.c_[x, y], fc="0.85", lw=0, zorder=0))
        ax.plot(x, y, color="0.2", lw=style.line(0.6), clip_on=False, zorder=5)
        ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), aspect="equal", frame_on=False)
        self._line(*_coastlines(), color="0.2", lw=style.line(0.35))
        self._graticule()

    def shade(self, field: xr.DataArray, scale: Scale) -> "Map":
        """Draw a field as filled contours.

        Parameters
        ----------
        field
            Values by `lat` and `lon`.
        scale
            The levels and their colours.
        """
        x, y, values = self._mesh(field)
        if np.isfinite(values).any():
            filled = self.ax.contourf(x, y, values, scale.levels, extend="both", **scale.colours)
            filled.set_clip_path(self._frame)
        return self

    def cells(self, field: xr.DataArray, scale: Scale) -> "Map":
        """Draw each cell in one colour, for fields whose resolution should stay visible.

        Parameters
        ----------
        field
            Values by `lat` and `lon`.
        scale
            The levels and their colours.
        """
        lon, lat, values = self._cut(field)
        x, y = self.view.project(*np.meshgrid(_edges(lon), _edges(lat).clip(-90, 90)))
        mesh = self.ax.pcolormesh(x, y, values, rasterized=True, **scale.colours)
        mesh.set_clip_path(self._frame)
        return self

    def points(self, field: xr.DataArray, scale: Scale) -> "Map":
        """Draw each cell of a curvilinear grid as a small square.

        Parameters
        ----------
        field
            Values whose `lat` and `lon` have the same shape as they do.
        scale
            The levels and their colours.
        """
        x, y = self.view.project(self.view.unwrap(field.lon.values), field.lat.values)
        look: dict[str, Any] = {"rasterized": True, "lw": 0, **scale.colours}
        dots = self.ax.scatter(
            x, y, 5.4e3 * style.width() ** 2 / field.size, field.values, marker="s", **look
        )
        dots.set_clip_path(self._frame)
        return self

    def contour(self, field: xr.DataArray, levels: Iterable[float]) -> "Map":
        """Draw contour lines.

        Parameters
        ----------
        field
            Numbers or a boolean mask, by `lat` and `lon`.
        levels
            The ascending values at which to draw lines.
        """
        x, y, values = self._mesh(field.astype(float))
        colour, width = contour_look().values()
        lines = self.ax.contour(
            x, y, values, list(levels), colors=colour, linewidths=width, zorder=4
        )
        lines.set_clip_path(self._frame)
        return self

    def stipple(self, where: xr.DataArray) -> "Map":
        """Draw dots that are evenly spread over the sphere, whatever the grid.

        Parameters
        ----------
        where
            A boolean mask by `lat` and `lon`. A dot is drawn if its nearest cell is true.
        """
        count = 5000 if isinstance(self.view, Polar) else 3500
        # A Fibonacci lattice: equal steps in sin(latitude), turning by the golden angle.
        index = np.arange(count * 360 / self.view.box.width)
        lat = np.degrees(np.arcsin((2 * index + 1) / index.size - 1))
        lon = self.view.unwrap(index * 180 * (3 - np.sqrt(5)))
        lons, lats, values = self._cut(where.astype(float))
        inside = (lat >= lats[0]) & (lat <= lats[-1]) & (lon >= lons[0]) & (lon <= lons[-1])
        rows, columns = (
            np.interp(points, axis, np.arange(axis.size)).round().astype(int)
            for points, axis in ((lat, lats), (lon, lons))
        )
        kept = inside & (values[rows, columns] > 0.5) & (lat >= self.view.box.south)
        dots = self.view.project(lon[kept], lat[kept])
        self.ax.plot(*dots, clip_path=self._frame, zorder=3, **dot_look())
        return self

    def box(self, box: Box, colour: str = style.BLACK) -> "Map":
        """Outline a region.

        Parameters
        ----------
        box
            The region. For one that circles the globe, only the edge nearer the equator is drawn.
        colour
            A matplotlib colour.
        """
        lon, lat = edge(box)
        if box.width == 360:
            lon, lat = np.arange(361.0), np.full(361, min(box.south, box.north, key=abs))
        self._line(lon, lat, color=colour, lw=style.line(0.9), zorder=4)
        return self

    def _line(self, lon: np.ndarray, lat: np.ndarray, **look: Any) -> None:
        lon = self.view.unwrap(lon)
        # NaN breaks a line where it would otherwise jump across the map.
        seams = np.flatnonzero(np.abs(np.diff(lon)) > 180) + 1
        lon, lat = (np.insert(axis.astype(float), seams, np.nan) for axis in (lon, lat))
        lat[(lat < self.view.box.south - 5) | (lat > self.view.box.north + 5)] = np.nan
        self.ax.plot(*self.view.project(lon, lat), clip_path=self._frame, **look)

    def _graticule(self) -> None:
        box = self.view.box
        if isinstance(self.view, Rectangular):
            self.ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 3, 6, 10]))
            self.ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 3, 6, 10]))
            self.ax.xaxis.set_major_formatter(lambda x, _: _longitude(x))
            self.ax.yaxis.set_major_formatter(lambda y, _: _degrees(y, "SN"))
            return
        self.ax.set_axis_off()
        self.ax.set(xticks=[], yticks=[])
        around, up = np.r_[np.arange(box.west, box.west + 360), np.nan], np.r_[-90:91:3, np.nan]
        lon = np.r_[np.tile(around, 5), np.repeat(np.arange(0, 360, 60), up.size)]
        lat = np.r_[np.repeat(np.arange(-60, 61, 30), around.size), np.tile(up, 6)]
        self._line(lon, lat, color="0.3", lw=style.line(0.25), alpha=0.4)
        if isinstance(self.view, Polar):
            self._label_cap()
        else:
            self._label_globe()

    def _label_globe(self) -> None:
        """Label parallels at the western edge and meridians below, fewer of them on a small map."""
        box, roomy = self.view.box, style.capacity(self.ax) > 60
        for lat in range(-60, 61, 30 if roomy else 60):
            # The edge slopes away from the labels only if they shift towards the pole.
            offset = -2 - abs(lat) / 30, lat / 40
            self._label(_degrees(lat, "SN"), box.west, lat, offset, ha="right", va="center")
        for lon in range(60, 361, 60 if roomy else 120):
            self._label(_longitude(lon), lon, -90, (0, -2), ha="center", va="top")

    def _label_cap(self) -> None:
        """Label meridians along the rim, and parallels inside the map."""
        rim = min(self.view.box.south, self.view.box.north, key=abs)
        reach = 1.11 * self.ax.get_xlim()[1]  # so that the labels stay clear of the title
        self.ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
        for lon in range(0, 360, 60):
            x, y = self.view.project(np.array(lon), np.array(rim))
            angle = np.arctan2(y, x)
            # Labels follow the rim, which takes least room, and are never upside down.
            turn = {"rotation": np.degrees(angle) - np.sign(y) * 90, "rotation_mode": "anchor"}
            offset, side = (np.cos(angle), np.sin(angle)), "bottom" if y > 0 else "top"
            self._label(_longitude(lon), lon, rim, offset, ha="center", va=side, **turn)
        halo = [withStroke(linewidth=style.font(1.3), foreground="white", alpha=0.8)]
        look = {"ha": "center", "va": "center", "color": style.BLACK, "path_effects": halo}
        # Inner Asia and the Indian Ocean, at 90E, have few coasts and little of the signal.
        for lat in np.sign(rim) * np.array([30, 60]):
            self._label(_degrees(lat, "SN"), 90, lat, (0, 0), **look)

    def _label(self, text: str, lon: float, lat: float, offset: tuple, **look: Any) -> None:
        x, y = self.view.project(np.array(lon), np.array(lat))
        # They are a little smaller than other ticks' labels, since many maps share a figure.
        size = 0.82 * style.font_of("xtick.labelsize")
        look |= {"textcoords": "offset points", "annotation_clip": False, "zorder": 6}
        self.ax.annotate(text, (float(x), float(y)), offset, size=size, **look)

    def _mesh(self, field: xr.DataArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lon, lat, values = self._cut(field)
        return *self.view.project(*np.meshgrid(lon, lat)), values

    def _cut(self, field: xr.DataArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return lon, lat and values east of the view's seam. A global field is padded to close."""
        field = field.assign_coords(lon=self.view.unwrap(field.lon)).sortby("lon")
        lon, lat, values = field.lon.values, field.lat.values, field.transpose("lat", "lon").values
        # Without the padding, a global field would show gaps at the seam and at the poles.
        if lon[0] + 360 - lon[-1] < 1.5 * np.median(np.diff(lon)):
            lon = np.r_[lon[-1] - 360, lon, lon[0] + 360]
            values = np.pad(values, ((0, 0), (1, 1)), "wrap")
            step = np.diff(lat).max()
            south, north = (int(0 < 90 - end <= step) for end in (-lat[0], lat[-1]))
            lat = np.r_[[-90] * south, lat, [90] * north]
            values = np.pad(values, ((south, north), (0, 0)), "edge")
        shown = slice(max(np.searchsorted(lat, self.view.box.south) - 1, 0), None)
        return lon, lat[shown], values[shown]


@cache
def _coastlines() -> tuple[np.ndarray, np.ndarray]:
    with (files(__package__) / "coastlines.npz").open("rb") as file, np.load(file) as lines:
        return lines["lon"], lines["lat"]


def _degrees(value: float, sides: str) -> str:
    return f"{abs(value):g}°" + ("" if abs(value) in (0, 180) else sides[int(value > 0)])


def _longitude(value: float) -> str:
    return _degrees((value + 180) % 360 - 180, "WE")


def _edges(centres: np.ndarray) -> np.ndarray:
    padded = np.pad(centres.astype(float), 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2
