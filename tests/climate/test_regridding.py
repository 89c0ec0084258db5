import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator, griddata

from tests.fields import make_field, months, series
from tradewind import TradewindError
from tradewind.climate import weights, windows
from tradewind.climate.calendars import season_means, splice, winter_means
from tradewind.climate.grids import GLOBAL, PACIFIC, Grid
from tradewind.climate.land import is_atlantic, is_ocean
from tradewind.climate.reader import read
from tradewind.climate.regions import NINO34, global_mean, nino34

LAT, LON = np.arange(-89.0, 90, 2), np.arange(1.0, 360, 2)


def curvilinear(values, lat, lon, name="tas"):
    coords = {"time": months("2000-01", 1), "lat": (("j", "i"), lat), "lon": (("j", "i"), lon)}
    return xr.DataArray(values[None], coords, ("time", "j", "i"), name, {"units": "degC"})


def test_the_pacific_grid_equals_griddata():
    random = np.random.default_rng(0)
    lon, lat = np.meshgrid(LON, LAT[20:70]) + random.uniform(-0.4, 0.4, (2, 50, 180))
    values = random.uniform(20, 30, lat.shape)
    expected = griddata((lon.ravel(), lat.ravel()), values.ravel(), PACIFIC.points[::-1])
    field = curvilinear(values, lat, lon)
    assert (abs(read(field, grid="pacific")[0] - expected) < 1e-3).mean() > 0.999
    xr.testing.assert_allclose(
        read(field.transpose()[::-1, ::-1], grid="pacific"), read(field, grid="pacific")
    )


def test_the_global_grid_equals_scipys_bilinear():
    values = np.random.default_rng(0).uniform(0, 30, (90, 180))
    wrapped = RegularGridInterpolator((LAT, np.r_[-1, LON]), np.c_[values[:, -1], values])
    result = read(make_field(values, LAT, LON, name="tas"), grid="global")
    np.testing.assert_allclose(result[0], wrapped(GLOBAL.points), atol=1e-4)


def test_a_coarse_global_grid_reaches_the_poles():
    field = make_field(5, np.arange(-85.5, 86, 9), np.arange(0, 360, 18), name="tas")
    np.testing.assert_allclose(read(field, grid="global"), 5, rtol=1e-6)


@pytest.mark.parametrize(("spacing", "name"), [(1, "sst"), (2, "TEMP"), (5, "tos")])
def test_nothing_crosses_central_america(spacing, name):
    grid = Grid(np.arange(-40, 41.0, spacing), np.arange(0, 360.0, spacing))
    values = np.where(is_ocean(grid), np.where(is_atlantic(*grid.points), 30, 20), np.nan)
    result = read(make_field(values, grid.lat, grid.lon, name=name), grid="pacific")[0]
    assert set(np.unique(result.fillna(20).round(3))) == {20, 30}
    pacific = [(7.5, 280.5), (9.5, 273.5), (15.5, 265.5), (3.5, 281.5), (-20.5, 284.5)]
    atlantic = [(10.5, 279.5), (12.5, 278.5), (20.5, 265.5), (11.5, 283.5)]
    for places, value in ((pacific, 20), (atlantic, 30)):
        found = np.array([result.sel(lat=lat, lon=lon) for lat, lon in places])
        np.testing.assert_allclose(found[~np.isnan(found)], value, rtol=1e-5)
        assert spacing == 5 or not np.isnan(found).any()
    assert result.sel(lat=-23.5, lon=133.5).isnull()  # Australia


def test_the_divide_puts_real_places_on_their_sides():
    places = {
        (8.0, 280.6): False,  # Gulf of Panama
        (9.3, 278.7): True,  # Mosquito Gulf
        (9.0, 283.0): True,  # Gulf of Darien
        (15.5, 265.0): False,  # Gulf of Tehuantepec
        (19.0, 266.0): True,  # Bay of Campeche
        (16.5, 272.5): True,  # Gulf of Honduras
        (-19.0, 289.0): False,  # off Arica
    }
    assert is_atlantic(*np.array(list(places)).T).tolist() == list(places.values())


@pytest.mark.parametrize("grid", ["pacific", "global"])
def test_cells_outside_the_source_are_missing(grid):
    result = read(make_field(28, np.arange(-10, 11), LON, name="tas"), grid=grid)
    np.testing.assert_allclose(result.sel(lat=slice(-10, 10)), 28, rtol=1e-6)
    assert result.where(abs(result.lat) > 10).isnull().all()


def test_a_region_across_greenwich_does_not_wrap_round_the_globe():
    result = read(make_field(5, LAT, np.arange(-30, 31), name="tas"), grid="global")[0]
    assert (result.notnull().any("lat") == (abs((result.lon + 180) % 360 - 180) <= 30)).all()


def test_a_field_wholly_outside_the_grid_is_refused():
    with pytest.raises(TradewindError, match="no data on the grid"):
        read(make_field(28, np.arange(10, 20), np.arange(60, 70)), grid="pacific")


def test_a_wide_hole_is_not_bridged():
    field = make_field(28, LAT, LON)
    result = read(field.where((abs(field.lat) > 10) | (abs(field.lon - 200) > 20)), grid="pacific")
    assert result.sel(lat=0.5, lon=200.5).isnull().all()


@pytest.mark.parametrize(("start", "seam", "value"), [(2.5, 0, 0.99905), (-177.5, 180, -0.99905)])
def test_interpolation_is_continuous_across_the_longitude_seam(start, seam, value):
    lon = start + 5 * np.arange(72)
    result = read(make_field(np.cos(np.radians(lon)), LAT, lon, name="tas"), grid="global")
    np.testing.assert_allclose(result.sel(lon=seam), value, atol=1e-5)


@pytest.mark.parametrize("grid", ["pacific", "global"])
def test_each_mask_has_its_own_weights(grid):
    field = make_field(20, LAT, LON)
    field[1, 45, 100] = np.nan
    np.testing.assert_allclose(read(field, grid=grid).fillna(20), 20, rtol=1e-6)


def test_weights_are_made_once_for_a_grid_and_mask():
    field = make_field(20, LAT + 0.25, LON, months("2000-01", 200))
    field[100:, 45, 100] = np.nan
    weights.delaunay.cache_clear()  # so that the count does not depend on earlier tests
    read(field, grid="pacific"), read(field, grid="pacific")
    assert weights.delaunay.cache_info().misses == 2


@given(signed=st.booleans(), flip=st.booleans())
def test_a_box_mean_does_not_depend_on_the_longitude_convention(signed, flip):
    lat, lon = np.arange(-29.5, 30), np.arange(0.5, 360)
    field = make_field(lon / 10 + lat[:, None] / 100, lat, lon)
    if signed:
        field = field.assign_coords(lon=(lon + 180) % 360 - 180).sortby("lon")
    canonical = read(field.isel(lat=slice(None, None, -1 if flip else 1)))
    assert canonical.sel(lon=slice(120.5, 284.5)).lon.size == 165
    assert NINO34.contains(Grid.of(canonical)).sum() == 50 * 10
    np.testing.assert_allclose(nino34(canonical), 21.5, rtol=1e-6)


def test_a_winter_is_labelled_by_the_year_of_its_december():
    index = series(range(24), "2000-01")
    assert winter_means(index).to_series().to_dict() == {2000: 12}
    assert season_means(index, 11, 3, "winter").to_series().to_dict() == {2000: 11}


def test_a_scenario_replaces_the_months_that_it_shares_and_may_leave_no_gap():
    historical = series([1] * 167 * 12, "1850-01")
    joined = splice(historical, series([2] * 86 * 12, "2015-01"))
    assert (joined.size, joined.sel(time="2015-01").item()) == (3012, 2)
    with pytest.raises(TradewindError, match="lacks 2017-01 to 2017-12"):
        splice(historical, series([2] * 12, "2018-01"))


def test_the_global_mean_weighs_by_area_on_any_grid():
    lon, lat = np.meshgrid(LON, LAT)
    for field in (
        make_field(np.sin(np.radians(lat)) ** 2, LAT, LON, name="tas"),
        curvilinear(np.sin(np.radians(lat)) ** 2, lat, lon + lat / 4),
    ):
        np.testing.assert_allclose(global_mean(read(field)), 1 / 3, atol=5e-4)


@pytest.mark.parametrize("lon", [np.arange(120, 215), np.arange(0, 60)])
def test_a_box_that_is_not_covered_has_no_mean(lon):
    with pytest.raises(TradewindError, match=r"does not cover the Nino3\.4"):
        nino34(read(make_field(20, LAT, lon)))


@given(seed=st.integers(0, 99))
def test_running_slopes_equal_polyfit(seed):
    x, y = (
        xr.DataArray(v, {"year": np.arange(1950, 1990)})
        for v in np.random.default_rng(seed).normal(size=(2, 40))
    )
    expected = np.polyfit(x.sel(year=slice(1956, 1985)), y.sel(year=slice(1956, 1985)), 1)[0]
    assert windows.running_slope(y, x).sel(year=1985) == pytest.approx(expected)
