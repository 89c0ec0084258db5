"""Unstructured, staggered, rounded and curved grids, and masks that move."""

import numpy as np
import pytest
import xarray as xr
from scipy.interpolate import griddata
from scipy.ndimage import gaussian_filter
from scipy.spatial import SphericalVoronoi

from tests.climate.test_reader import CLEAN, same
from tests.fields import make_field, months, save
from tradewind.climate.cells import unit_vectors
from tradewind.climate.grids import GLOBAL, Grid
from tradewind.climate.indices import sst_index
from tradewind.climate.land import is_ocean
from tradewind.climate.monthly_reader import read_index
from tradewind.climate.reader import read
from tradewind.climate.regridding import regrid
from tradewind.climate.triangle_search import TriangleSearch

TIME = months("2000-01", 2)


def smooth(lat, lon):
    return (
        15 + 10 * np.cos(np.radians(lat)) ** 2 + np.sin(np.radians(lon)) * np.cos(np.radians(lat))
    )


def spiral(count, stretch=1.0):
    """Evenly spread cells, which a stretch above 1 crowds towards the equator."""
    height = np.linspace(-1, 1, 2 * count + 1)[1::2]
    lat = np.degrees(np.arcsin(np.sign(height) * abs(height) ** stretch))
    return lat, np.arange(count) * 137.50776405 % 360


def cell_list(lat, lon, names=("lat", "lon"), radians=False):
    convert = np.radians if radians else np.asarray
    places = {name: ("n", convert(c)) for name, c in zip(names, (lat, lon), strict=True)}
    values = np.tile(smooth(lat, lon), (2, 1))
    return xr.Dataset({"tos": (("time", "n"), values, {"units": "degC"})} | places, {"time": TIME})


def test_the_areas_of_a_cell_list_are_its_voronoi_cells():
    lat, lon = spiral(3000, 1.3)
    expected = SphericalVoronoi(unit_vectors(lat, lon)).calculate_areas() * np.degrees(1) ** 2
    np.testing.assert_allclose(Grid(lat, lon, True).areas, expected, rtol=0.02)
    assert read(cell_list(lat, lon), grid="mean")[0] == pytest.approx(15 + 20 / 3, abs=0.003)


@pytest.mark.parametrize("names", [("clat", "clon"), ("latCell", "lonCell"), ("lat", "lon")])
def test_a_cell_list_is_regridded(tmp_path, names):
    path = save(cell_list(*spiral(8000), names, names[0] != "lat"), tmp_path / "a.nc")
    assert read(path).dims == ("time", "cell")
    found = read(path, grid="pacific")
    assert found[0].count() > 7000
    assert abs(found - smooth(found.lat, found.lon)).quantile(0.99) < 0.01
    air = read(xr.load_dataset(path).rename(tos="tas"), grid="global")
    assert (abs(air - smooth(air.lat, air.lon)) < 0.1).all()  # up to the poles


def test_faces_are_read_as_one_list_of_cells():
    cells = cell_list(*spiral(12 * 16 * 16))
    faces = cells.coarsen(n=256).construct(n=("face", "n")).coarsen(n=16).construct(n=("y", "x"))
    xr.testing.assert_identical(read(faces.transpose("x", ...)).sortby("lat"), read(cells))


@pytest.mark.parametrize("name", ["nino34", "relative-nino34", "iod"])
def test_an_oceans_cell_list_gives_the_index_of_its_map(name):
    grid = Grid(np.arange(-59.0, 60, 2), np.arange(1.0, 360, 2))
    sea = is_ocean(grid)
    field = make_field(np.where(sea, smooth(*grid.points), np.nan), grid.lat, grid.lon)
    cells = cell_list(*(c[sea] for c in grid.points))
    index = sst_index(name)
    np.testing.assert_allclose(read_index(cells, index)[0], index.of(read(field)), atol=0.005)
    np.testing.assert_allclose(read_index(field, index)[0], index.of(read(field)), atol=1e-6)


def curved(shift=0.0):
    lon, lat = np.meshgrid(CLEAN.lon, CLEAN.lat)
    return (("y", "x"), lat + lon / 100 + shift), (("y", "x"), lon + shift)


@pytest.mark.parametrize("attrs", [{}, {"coordinates": "ULONG ULAT TLONG TLAT"}])
def test_temperature_is_not_placed_on_the_velocity_grid(attrs):
    coords = {"time": CLEAN.time}
    for prefix, (lat, lon) in {"U": curved(1), "T": curved()}.items():
        coords[f"{prefix}LAT"] = (*lat, {"units": "degrees_north"})
        coords[f"{prefix}LONG"] = (*lon, {"units": "degrees_east"})
    field = xr.DataArray(CLEAN.values, coords, ("time", "y", "x"), "TEMP", CLEAN.attrs | attrs)
    assert read(field).lon[0, 0] == 0
    assert read(field.assign_attrs(grid_loc="2220")).lon[0, 0] == 1


def test_coordinates_with_a_time_axis_or_rounded_differently(tmp_path):
    lat, lon = (c.broadcast_like(CLEAN).values for c in (CLEAN.lat, CLEAN.lon))
    dims = ("time", "south_north", "west_east")
    coords = {"time": CLEAN.time, "XLAT": (dims, lat), "XLONG": (dims, lon)}
    same(read(xr.DataArray(CLEAN.values, coords, dims, "sst", CLEAN.attrs)))
    later = CLEAN[12:].assign_coords(lat=CLEAN.lat + 0.004, lon=CLEAN.lon - 0.0004)
    same(read([save(later, tmp_path / "b.nc"), save(CLEAN[:12], tmp_path / "a.nc")]))


def test_nothing_is_invented_in_the_bay_of_a_curved_domain():
    angle, radius = np.meshgrid(np.radians(np.linspace(0, 270, 150)), np.linspace(15, 30, 30))
    lat, lon = radius * np.sin(angle), 100 + radius * np.cos(angle)
    coords = {"time": TIME[:1], "lat": (("y", "x"), lat), "lon": (("y", "x"), lon)}
    field = xr.DataArray(np.degrees(angle)[None], coords, ("time", "y", "x"), "angle")
    found = read(field, grid="global").values[0]
    north, east = GLOBAL.points[0], GLOBAL.points[1] - 100
    truth, distance = np.degrees(np.arctan2(north, east)) % 360, np.hypot(north, east)
    assert np.nanmax(abs(found - truth)) < 0.1
    assert not np.isnan(found[(abs(distance - 22.5) < 7) & (abs(truth - 135) < 130)]).any()
    assert np.isnan(found[abs(distance - 22.5) > 8]).all()


@pytest.mark.parametrize(("seed", "blur", "share"), [(0, 0, 0.1), (1, 0, 0.7), (2, 3, 0.4)])
def test_the_search_finds_the_delaunay_triangles(seed, blur, share):
    random = np.random.default_rng(seed)
    points = (np.mgrid[:40, :50].reshape(2, -1).T + random.uniform(-0.3, 0.3, (2000, 2))) / 4
    targets, values = random.uniform(-0.2, 12, (600, 2)), random.normal(size=2000)
    clouds = gaussian_filter(random.random((40, 50)), blur).ravel()
    removed = clouds < np.quantile(clouds, share)
    inside, corners, shares = TriangleSearch(points, targets).find(~removed)
    found = np.full(600, np.nan)
    found[inside] = (values[corners] * shares).sum(axis=1)
    expected = griddata(points[~removed], values[~removed], targets)
    assert np.isclose(found, expected, atol=1e-9, equal_nan=True).mean() > 0.99


@pytest.mark.parametrize("shear", [0, 0.2])
def test_reading_only_the_pacifics_part_of_a_large_map_changes_nothing(shear):
    lon, lat = np.meshgrid(np.arange(-180, 180, 1.6), np.arange(80, -70, -1.5))
    coords = {"time": TIME, "lat": (("j", "i"), lat), "lon": (("j", "i"), lon + shear * lat)}
    values = 20 + np.random.default_rng(0).random((2, *lat.shape))
    field = xr.DataArray(values, coords, ("time", "j", "i"), "tos")
    xr.testing.assert_identical(read(field, grid="pacific"), regrid(read(field), "pacific"))


def test_a_moving_mask_gives_each_map_what_it_would_get_alone():
    random = np.random.default_rng(0)
    lat, lon = np.arange(-30.2, 31, 1.3), np.arange(110.1, 295, 1.3)
    values = 25 + random.normal(size=(4, lat.size, lon.size))
    values[gaussian_filter(random.normal(size=values.shape), (0, 2, 2)) > 0.07] = np.nan
    field = make_field(values, lat, lon, months("2000-01", 4))
    alone = xr.concat([read(field[[i]], grid="pacific") for i in range(4)], "time")
    assert np.isclose(read(field, grid="pacific"), alone, atol=1e-4, equal_nan=True).mean() > 0.999
