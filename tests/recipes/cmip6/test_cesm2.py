import numpy as np
import pytest
import xarray as xr

from tests.providers import cesm2, thredds
from tests.recipes.cmip6.runs import ingested
from tradewind.errors import TradewindError
from tradewind.sources import Ingest, Source
from tradewind.synthetic.world import World
from tradewind_recipes import update
from tradewind_recipes.hybrid_levels import coefficients, interpolate
from tradewind_recipes.sources import recipe_for

GRID = {"lat": [-30.0, 30], "lon": [0.0, 120, 240]}
GOGA = cesm2.CASES["cesm2-goga"]
GAS_CONSTANT, GRAVITY, LAPSE = 287.05, 9.80665, 0.0065


def parts(name, **settings):
    found = recipe_for(Ingest(name=name, source=Source(**settings))).parts()
    return {part.name.removeprefix(f"{name}/"): part for part in found}


def series(values, name="Z500", units="m"):
    maps = np.multiply.outer(np.asarray(values, float), np.ones((2, 3)))
    return xr.DataArray(maps, GRID, ("time", *GRID), name, {"units": units})


def standard_height(pressure):
    """The standard atmosphere's troposphere, in which 500 hPa lies at 5,574 m."""
    return 288.15 / LAPSE * (1 - (pressure / 101_325) ** (GAS_CONSTANT * LAPSE / GRAVITY))


def write_lens2(folder, steps=12, frequency="monthly", surface_years=(2000, 2000), scale=1):
    """Isothermal air over uneven ground. Z500 is 5000 m + 10 m a member number + 1 m a step."""
    number = xr.DataArray([1, 2, 10], {"member_id": [cesm2.LABELS[n] for n in (0, 1, 9)]})
    height = 5000 + 10 * number + series(range(steps))
    surface = 0 * height + 56_000 + 150 * height.lon + 1000 * number + 10 * series(range(steps))
    pressure = cesm2.level_pressures(surface)
    levels = (height - cesm2.SCALE_HEIGHT * np.log(pressure / 50_000)).transpose(*pressure.dims)
    start = f"atm/{frequency}/cesm2LE-historical-cmip6"
    cesm2.write_store(folder, f"{start}-Z3.zarr", levels.rename("Z3"), (2000, 2000), frequency)
    surface = (surface * scale).rename("PS")
    cesm2.write_store(folder, f"{start}-PS.zarr", surface, surface_years, frequency)
    cesm2.write_grids(folder, *GRID.values())


def lens2(member="r2i1021p1f1", frequency="monthly", **settings):
    options = {"members": [member], "variables": "z500", "frequency": frequency}
    return parts("cesm2-lens2", years=(2000, 2000), options=options, **settings)[f"{member}/z500"]


def test_500_hpa_in_the_standard_atmosphere_is_within_5_m_for_levels_80_hpa_apart():
    pressure = np.arange(30_000, 62_001, 8000.0)[:, None] + np.linspace(0, 8000, 33)
    found = interpolate(standard_height(pressure), pressure, 50_000)
    np.testing.assert_allclose(found, 5574.4, atol=5)
    assert found[16] == pytest.approx(5574.4, abs=0.1)


def test_500_hpa_below_the_ground_is_missing():
    pressure = np.array([[30_000.0, 30_000], [49_000, 50_000]])
    found = interpolate(standard_height(pressure), pressure, 50_000)
    np.testing.assert_allclose(found, [np.nan, 5574.4], atol=0.1)


@pytest.mark.parametrize(("frequency", "steps"), [("monthly", 12), ("daily", 365)])
def test_lens2_gives_the_labelled_members_z500_on_its_own_dates(
    served, server, root, frequency, steps
):
    write_lens2(served, steps, frequency)
    part = lens2(url=server.url, frequency=frequency)
    dataset, field = ingested(part, root)
    np.testing.assert_allclose(field, series(5020 + np.arange(steps)), atol=0.01)
    assert (dataset.first[:10], dataset.dates.complete_years) == ("2000-01-01", (2000, 2000))
    assert "Rodgers" in dataset.citation
    assert update.survey(part, root).reason is None


def test_lens2_reads_a_users_copy_of_the_stores(served, root):
    write_lens2(served)
    _, field = ingested(lens2("r10i1181p1f1", files=f"{served}/atm/monthly/*.zarr"), root)
    np.testing.assert_allclose(field, series(5100 + np.arange(12)), atol=0.01)


def test_lens2_reads_ncars_own_files_of_z500(served, root):
    for case, value in (("1021.002", 5500), ("1001.001", 5400)):
        name = f"b.e21.BHISTcmip6.f09_g17.LE2-{case}"
        cesm2.write_series(served, name, series([value] * 12), (2000, 2000))
    np.testing.assert_array_equal(ingested(lens2(files=f"{served}/**/*.nc"), root)[1], 5500)


@pytest.mark.parametrize(
    ("fault", "member", "message"),
    [
        ({"surface_years": (2001, 2001)}, "r1i1001p1f1", "axis 'time' differs"),
        ({"scale": 0.01}, "r1i1001p1f1", "surface pressure is not in Pa"),
        ({}, "r3i1041p1f1", "lack the member r3i1041p1f1"),
    ],
)
def test_lens2_refuses_stores_that_do_not_fit(served, server, root, fault, member, message):
    write_lens2(served, **fault)
    with pytest.raises(TradewindError, match=message):
        ingested(lens2(member, url=server.url), root)


def test_goga_months_stamped_at_their_end_are_not_shifted(served, server, root):
    for case, year, start in zip(GOGA, (2014, 2015), (1, 13), strict=True):
        for member, base in ((1, 4000), (2, 5000)):
            values = series(base + start + np.arange(12))
            cesm2.write_series(served, case.format(member), values, (year, year))
    dataset, field = ingested(parts("cesm2-goga", url=server.url)["ens02/z500"], root)
    assert (dataset.first[:7], dataset.last[:7]) == ("2014-01", "2015-12")
    np.testing.assert_array_equal(field, series(5001 + np.arange(24)))


def test_the_instant_that_opens_each_daily_run_is_dropped(served, server, root):
    for case, year in zip(cesm2.CASES["cesm2-pacemaker"], (2014, 2015), strict=True):
        values = series(5000 + 365 * (year - 2014) + np.arange(365))
        cesm2.write_series(served, case.format(10), values, (year, year), "daily")
    found = parts("cesm2-pacemaker", files=f"{served}/**/*.nc", options={"frequency": "daily"})
    dataset, field = ingested(found["ens10/z500"], root)
    assert (dataset.first[:10], dataset.last[:10]) == ("2014-01-01", "2015-12-31")
    np.testing.assert_array_equal(field, series(5000 + np.arange(730)))


def test_a_time_series_without_its_bounds_is_refused(served, root):
    path = cesm2.write_series(
        served, GOGA[0].format(1), series([5000] * 365), (2000, 2000), "daily"
    )
    xr.load_dataset(path, decode_times=False).drop_vars("time_bnds").to_netcdf(path)
    found = parts("cesm2-goga", files=str(path), options={"frequency": "daily"})
    with pytest.raises(TradewindError, match="has no time bounds"):
        ingested(found["ens01/z500"], root)
    with pytest.raises(TradewindError, match="no file holds daily z500 of ens02"):
        update.survey(found["ens02/z500"], root)


def test_the_synthetic_ensembles_are_ingested_unchanged_with_land_missing(served, server, root):
    world, years = World(ocean_spacing=10, air_spacing=15), (2014, 2015)
    settings = cesm2.publish(world, served, server, years)
    free, observed = world.observed(member=3), world.observed()
    expected = {
        ("cesm2-lens2", "r2i1021p1f1/z500"): world.weather(free).monthly(years),
        ("cesm2-lens2", "r2i1021p1f1/sst"): world.sst(free, years),
        ("cesm2-pacemaker", "ens02/z500"): world.weather(observed, 2).monthly(years),
        ("cesm2-goga", "ens01/sst"): world.sst(observed, years),
    }
    for (name, part), truth in expected.items():
        dataset, field = ingested(parts(name, **settings[name])[part], root)
        assert dataset.synthetic
        assert field.name == part.rpartition("/")[2]
        np.testing.assert_allclose(field, truth.sortby("lat"), atol=0.01)
    assert field.isnull().any()


def test_parts_are_named_without_the_network_and_do_not_depend_on_their_siblings():
    two, ten = (parts("big", recipe="cesm2-lens2", options={"members": n}) for n in (2, 10))
    assert list(two) == [
        f"{m}/{v}" for m in ("r1i1001p1f1", "r2i1021p1f1") for v in ("z500", "sst")
    ]
    assert list(ten)[-1] == "r10i1181p1f1/sst"
    assert all(ten[name] == part for name, part in two.items())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cesm2-lens2", {"members": ["r1i1p1f1"]}, "no member 'r1i1p1f1'"),
        ("cesm2-goga", {"members": ["ens11"]}, "no member 'ens11'"),
        ("cesm2-goga", {"members": 11}, "members"),
        ("cesm2-goga", {"variables": ["tas"]}, "variables"),
        ("cesm2-pacemaker", {"member": 1}, "member"),
    ],
)
def test_wrong_options_are_refused(name, options, message):
    with pytest.raises(TradewindError, match=message):
        parts(name, options=options)


@pytest.mark.parametrize("name", cesm2.GDEX)
def test_the_default_address_is_the_one_that_the_test_server_imitates(name):
    address = recipe_for(Ingest(name=name, source=Source())).address
    assert address.endswith(f"/thredds/fileServer/{cesm2.GDEX[name]}/")


@pytest.mark.parametrize(
    ("name", "member", "case"),
    [
        ("cesm2-pacemaker", "ens01", cesm2.CASES["cesm2-pacemaker"][0].format(1)),
        ("cesm2-lens2", "r1i1001p1f1", "b.e21.BHISTcmip6.f09_g17.LE2-1001.001"),
    ],
)
def test_series_are_found_on_thredds_below_unknown_folders(
    served, server, root, name, member, case
):
    for field in (series([5500] * 12), series([280] * 12, "TS", "K")):
        cesm2.write_series(served / "gdex/any/depth", case, field, (2000, 2000))
    (served / "gdex/any/depth/ocn/proc").mkdir(parents=True)
    part = parts(name, url=thredds.offer(server, served / "gdex", "files/d1"))[f"{member}/z500"]
    np.testing.assert_array_equal(ingested(part, root)[1], series([5500] * 12))
    server.requests.clear()
    assert update.survey(part, root).reason is None
    assert all(path.endswith("catalog.xml") for _, path in server.requests)
    assert not [path for _, path in server.requests if "/ocn/" in path or "/TS/" in path]


def test_other_levels_need_coefficients_of_their_own():
    lev = xr.DataArray([300.0, 800], dims="lev")
    own = xr.Dataset({"hyam": ("lev", [0.2, 0.1]), "hybm": ("lev", [0.1, 0.7]), "P0": 1e5})
    xr.testing.assert_equal(coefficients(lev, own), own)
    with pytest.raises(TradewindError, match="2 levels are not CAM6's 32"):
        coefficients(lev + 1, own)
