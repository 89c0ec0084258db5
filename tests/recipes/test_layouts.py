"""Each source, through its real recipe, from synthetic files in its provider's layout."""

import numpy as np
import pytest
import xarray as xr

from tests.providers import circulation
from tests.providers import surface_temperature as surface
from tests.providers.observation_files import grib
from tests.providers.observations import LAYOUTS, publish
from tradewind.errors import TradewindError
from tradewind_recipes.sources import recipes


def on_global_grid(kelvin, stored):
    """Bilinear interpolation by xarray, where it needs no wrapping and no pole."""
    return (kelvin - 273.15).interp(lat=stored.lat[3:-3], lon=stored.lon[3:-3])


def annual(series):
    full = series.sel(time="2023")
    return full.mean().expand_dims(time=full.time.values[:1])


TRUTH = {
    "ersstv5": lambda site, _: site.sst(1854),
    "ersstv6": lambda site, _: site.sst(1850),
    "hadisst": lambda site, _: (sst := site.sst(1870)).where(abs(sst.lat) < 75),
    "cobe-sst2": lambda site, _: site.sst(1850),
    "era5": lambda site, stored: on_global_grid(site.air(1940), stored),
    "jra-3q": lambda site, stored: on_global_grid(site.air(1947), stored),
    "merra-2": lambda site, stored: on_global_grid(site.air(1980), stored),
    "berkeley-earth": lambda site, _: site.anomaly((1951, 1980)),
    "berkeley-earth-2024": lambda site, _: site.anomaly((1951, 1980)),
    "hadcrut5": lambda site, _: surface.with_holes(site.anomaly((1961, 1990))),
    "noaaglobaltemp": lambda site, _: site.anomaly((1971, 1980)),
    "gistemp": lambda site, _: surface.with_holes(site.anomaly((1951, 1980))),
    "ceres-ebaf": lambda site, _: site.series("imbalance", 2000),
    "deep-c": lambda site, _: site.series("imbalance", 1985),
    "forcing": lambda site, _: annual(site.series("forcing", 1850)),
    "pdo": lambda site, _: site.series("nino34", 1854).rolling(time=24, min_periods=1).mean(),
    "era20c-z500": lambda site, _: site.daily_height(1900, 1900),
    "era5-z500": lambda site, _: site.daily_height(2023, 2024),
    "era5-z500-weatherbench2": lambda site, _: site.daily_height(2023, 2024),
    "ncep-z500": lambda site, _: site.daily_height(2023, 2024),
    "ncep-z500-monthly": lambda site, _: site.monthly_height(1948),
}
YEARS = {"deep-c": (1985, 1986), "era20c-z500": (1900, 1900)}
IN_PARTS = {"hadcrut5-members", "soda", "era5-initial-states"}


def assert_holds(stored, truth, tolerance=0.006):
    np.testing.assert_array_equal(stored.time, truth.time)
    stored = stored.sel({dim: truth[dim].values for dim in truth.dims if dim != "time"})
    np.testing.assert_allclose(stored, truth, atol=tolerance, rtol=0)


def test_every_recipe_has_a_layout_and_a_test():
    ours = {name for name in recipes() if not name.startswith(("files", "cmip6", "cesm2"))}
    assert ours == set(LAYOUTS) == set(TRUTH) | IN_PARTS


@pytest.mark.parametrize("name", TRUTH)
def test_a_source_yields_its_true_values_with_its_licence_and_citation(bench, name):
    years = YEARS.get(name, (2023, 2024))
    site = bench.site(name, years)
    settings = publish(site.world, bench.folder, bench.server, [name], {name: years})[name]
    dataset = bench.ingest(name, **settings)
    stored = bench.load(dataset)
    assert_holds(stored, TRUTH[name](site, stored))
    assert dataset.synthetic
    attrs = xr.open_zarr(bench.path / "datasets" / name / dataset.zarr, chunks=None).attrs
    recipe = recipes()[name]
    assert (attrs["license"], attrs["references"]) == (recipe.licence, recipe.citation)
    assert (dataset.licence, dataset.citation) == (recipe.licence, recipe.citation)
    expected = "it holds preliminary months" if name in ("era5", "era5-z500") else None
    assert bench.survey(name, **settings).reason == expected
    assert not list(bench.path.glob("extracts/**/*.nc"))


@pytest.mark.parametrize("name", ["ersstv5", "ersstv6"])
def test_ersst_from_a_folder_of_months_in_two_calendars(bench, name):
    site = bench.site(name, (2006, 2008), "2008-02")
    dataset = bench.ingest(name, years=(2007, 2008), **surface.ersst_at_ncei(site))
    assert_holds(bench.load(dataset), site.sst(1854).sel(time=slice("2007", None)))
    assert len(bench.downloads()) == 14


def test_each_zip_of_hadcrut_members_is_downloaded_once(bench):
    site, settings = bench.publish("hadcrut5-members", members=11)
    parts = bench.parts("hadcrut5-members", **settings)
    assert [part.name for part in parts] == [f"hadcrut5-members/{n}" for n in range(1, 12)]
    mean = surface.with_holes(site.anomaly((1961, 1990)))
    for n in (2, 1, 10, 11):
        stored = bench.load(bench.run(parts[n - 1]))
        assert_holds(stored, mean * (1 + n * surface.MEMBER_STEP), 1e-6)
    assert [name.split(".")[-2] for name in bench.downloads()] == [
        "11_to_20_netcdf",
        "1_to_10_netcdf",
    ]


def test_hadcrut_members_from_a_users_zips(bench):
    site, _ = bench.publish("hadcrut5-members", members=11)
    parts = bench.parts("hadcrut5-members", files=f"{bench.folder}/**/*.zip")
    assert len(parts) == 200
    mean = surface.with_holes(site.anomaly((1961, 1990)))
    assert_holds(bench.load(bench.run(parts[10])), mean * (1 + 11 * surface.MEMBER_STEP), 1e-6)
    with pytest.raises(TradewindError, match="holds no member 12"):
        bench.run(parts[11])
    with pytest.raises(TradewindError, match="no file is named for member 21"):
        bench.run(parts[20])


def test_soda_is_cut_to_the_upper_equatorial_pacific_and_downloaded_once(bench):
    _, settings = bench.publish("soda", (1980, 1981))
    stored = {part.name: bench.load(bench.run(part)) for part in bench.parts("soda", **settings)}
    assert bench.downloads() == [f"soda3.3.2_mn_ocean_reg_{year}.nc" for year in (1980, 1981)]
    full = xr.load_dataset(bench.folder / "soda" / "soda3.3.2_mn_ocean_reg_1981.nc")
    full = full.rename(hflux_total="net_heating")
    assert set(stored) == {f"soda/{name}" for name in full}
    limits = {"s": slice(0, 500), "y": slice(-10, 10), "x": slice(115, 285)}
    for name, field in full.items():
        cut = field.sel({dim: limits[dim[0]] for dim in field.dims[1:]})
        ours = stored[f"soda/{name}"].sel(time="1981")
        np.testing.assert_array_equal(ours, cut)
        for dim, theirs in zip(ours.dims[1:], cut.dims[1:], strict=True):
            np.testing.assert_array_equal(ours[dim], cut[theirs])


def test_initial_states_are_nine_steps_up_to_each_date(bench):
    site, settings = bench.publish("era5-initial-states", (1950, 1951))
    parts = {part.name: part for part in bench.parts("era5-initial-states", **settings)}
    assert len(parts) == 14
    z, t850, v10m, sst = (
        bench.load(bench.run(parts[f"era5-initial-states/1951-01-01_{name}"]))
        for name in ("z", "t850", "v10m", "sst")
    )
    leads = np.arange(-48, 1, 6)
    np.testing.assert_array_equal(z.time, np.datetime64("1951-01-01T00") + leads)
    assert z.level.values.tolist() == [250, 300, 500, 700, 1000]
    np.testing.assert_allclose(z.sel(level=500)[-1], site.monthly_height(1950)[0], atol=0.01)
    np.testing.assert_allclose(v10m[:, 0, 0], 0.01 * leads - 4, atol=1e-5)
    air = site.air(1950)[0].reindex_like(t850[0], method="nearest")
    np.testing.assert_allclose(t850[-1], air - 12.5 - 273.15, atol=1e-3)
    assert sst.units == "degC" and sst.isnull().any()


@pytest.mark.parametrize(
    ("day", "message"), [("1960-01-01", "lacks a level or a 6-hourly"), ("2025-06-01", "no final")]
)
def test_an_initial_state_that_the_store_lacks_is_refused(bench, day, message):
    _, settings = bench.publish("era5-initial-states")
    part, *_ = bench.parts("era5-initial-states", url=settings["url"], options={"dates": [day]})
    with pytest.raises(TradewindError, match=message):
        bench.run(part)


def test_era20c_from_a_grib_file_for_each_month(bench):
    site = bench.site("era20c-z500")
    circulation.era20c_grib(site, 1904, hours=(0, 12), levels=(500,))
    dataset = bench.ingest("era20c-z500", url=site.url, years=(1904, 1904))
    assert_holds(bench.load(dataset), site.daily_height(1904, 1904))


def test_era20c_on_a_gaussian_grid(bench):
    import eccodes

    message, content = eccodes.codes_grib_new_from_samples("regular_gg_pl_grib1"), b""
    lat = eccodes.codes_get_array(message, "latitudes")
    for day, hour in np.ndindex(2, 8):
        keys = {"paramId": 129, "level": 500, "dataDate": 19000101 + day, "dataTime": 300 * hour}
        eccodes.codes_set_key_vals(message, keys | {"bitsPerValue": 24})
        eccodes.codes_set_values(message, (5500 + lat + hour) * circulation.GRAVITY)
        content += eccodes.codes_get_message(message)
    eccodes.codes_release(message)
    stored = bench.load(bench.ingest("era20c-z500", files=bench.put("z.grb", content)))
    assert stored.shape == (2, 64, 128)
    np.testing.assert_allclose(stored - stored.lat, 5503.5, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-50], "not a complete GRIB file"),
        (lambda content: content[: len(content) * 15 // 16], "1900-01-02 lacks some of its steps"),
        (lambda content: b"<html>Sorry</html>", "not a complete GRIB file"),
    ],
)
def test_damaged_grib_is_refused(bench, damage, message):
    content = grib(bench.site("era20c-z500").daily_height(1900, 1900)[:2])
    with pytest.raises(TradewindError, match=message):
        bench.ingest("era20c-z500", files=bench.put("z.grb", damage(content)))
