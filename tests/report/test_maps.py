import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.plotting import maps
from tradewind.plotting.maps import Map, Scale
from tradewind.plotting.projections import NORTH, WORLD, Rectangular, view_of


def field_on(lat, lon):
    """1 in the North Pacific, and -1 elsewhere."""
    lat, lon = xr.DataArray(lat, {"lat": lat}), xr.DataArray(lon, {"lon": lon})
    return xr.where((abs(lat - 45) < 15) & (abs(lon - 200) < 30), 1.0, -1.0)


GLOBAL = field_on(np.arange(-87.5, 90, 5), np.arange(2.5, 360, 5))
PACIFIC = field_on(np.arange(0.0, 66, 5), np.arange(120.0, 281, 5))


@pytest.mark.parametrize("view", [WORLD, NORTH])
def test_the_projections_keep_areas_and_do_not_mirror(view):
    lon, lat = np.meshgrid(np.arange(30.0, 370, 40), np.arange(20.0, 90, 15))
    here, east, north = (
        np.array(view.project(lon + a, lat + b))
        for a, b in 1e-5 * np.array([[0, 0], [1, 0], [0, 1]])
    )
    (ax, ay), (bx, by) = east - here, north - here
    on_sphere = np.radians(1e-5) ** 2 * np.cos(np.radians(lat))
    np.testing.assert_allclose(ax * by - ay * bx, on_sphere, rtol=1e-4)


@pytest.mark.parametrize("method", ["shade", "cells"])
@pytest.mark.parametrize(("field", "northern"), [(GLOBAL, False), (GLOBAL, True), (PACIFIC, True)])
def test_values_land_in_their_place_with_no_gap_at_a_seam(field, northern, method):
    view, figure = view_of(field, northern), Figure((5, 5))
    getattr(Map(ax := figure.add_subplot(), view), method)(field, Scale(np.arange(-2, 3) * 0.6, ""))
    for line in ax.lines:
        line.set_visible(False)
    (canvas := FigureCanvasAgg(figure)).draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1].astype(int)

    def warmth(lat, lon):
        x, y = ax.transData.transform(view.project(view.unwrap(np.array(lon)), np.array(lat)))
        return pixels[int(y), int(x), 0] - pixels[int(y), int(x), 2]

    assert isinstance(view, Rectangular) == (field is PACIFIC)
    cold = [(45, 150), (45, 250), (20, 200)]
    cold += [(45, 0), (45, 22), (45, 18), (88.5, 200)] * (field is GLOBAL)
    assert warmth(45, 200) > 20
    assert all(warmth(*place) < -10 for place in cold)


def test_dots_fall_only_where_they_are_asked_for():
    chart = Map(Figure().add_subplot(), view_of(PACIFIC)).stipple(PACIFIC > 0)
    lon, lat = chart.ax.lines[-1].get_data()
    assert lon.size > 50
    assert (abs(lat - 45) < 15).all() and (abs(lon - 200) < 30).all()


def test_coastlines_follow_the_edge_of_the_land_mask():
    lon, lat = (axis[np.isfinite(axis)] for axis in maps._coastlines())
    shifts = np.array([(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)])
    ocean = is_ocean(Grid(lat + shifts[:, :1], lon + shifts[:, 1:]))
    assert (ocean.any(axis=0) & ~ocean.all(axis=0)).mean() > 0.85
