import numpy as np
import pytest
import xarray as xr
from pydantic import ValidationError

from tests.providers.cmip6 import publish
from tests.recipes.cmip6.runs import BOTH, ingested, run
from tradewind.climate.grids import Grid
from tradewind.climate.reader import read
from tradewind.cmip6 import Archives, Request, Run
from tradewind.synthetic.world import World
from tradewind_recipes.cmip6.selection import extra_ingests, find_runs
from tradewind_recipes.sources.cmip6 import EQUATORIAL_BOX, cut_to_equatorial_pacific

DEPTHS = xr.DataArray([500.0, 30_000, 90_000], dims="lev", attrs={"units": "centimeters"})


def ask(provider, root, **entry):
    archives = Archives(**provider.settings, datasets=[{"models": "M", **entry}])
    return extra_ingests(archives, lambda request: find_runs(archives, request, root))


def ocean(variable, units, span, west=250, shear=0.1):
    """Each value is a tenth of its longitude. The seam, with a repeated column, is at `west`."""
    lat, lon = np.meshgrid(np.arange(-30.0, 31, 4), west + np.arange(0.0, 361, 5), indexing="ij")
    lon = (lon + shear * lat) % 360
    dataset = run("historical", span, variable=variable).drop_dims(["lat", "lon"])
    values = np.broadcast_to(lon / 10, (dataset.time.size, 3, *lon.shape))
    dataset[variable] = (("time", "lev", "j", "i"), values, {"units": units})
    return dataset.assign_coords(
        lev=DEPTHS, latitude=(("j", "i"), lat), longitude=(("j", "i"), lon)
    )


def test_clear_sky_fluxes_come_as_asked_with_a_reason_for_what_is_missing(provider, root):
    provider.in_cloud(run("historical", variable="rlutcs", value=260, units="W m-2"))
    (ingest,), left_out = ask(provider, root, variables=["rlutcs", "rsutcs"], grid="mean")
    assert ingest.name == "cmip6-output/M/historical/r1i1p1f1/rlutcs-mean"
    np.testing.assert_allclose(ingested(ingest, root)[1], [260] * 1980)
    assert left_out == ["M historical: no member has rsutcs"]


def test_height_is_taken_at_500_hpa_and_years_are_shared_among_the_experiments(provider, root):
    levels = xr.DataArray([85_000.0, 50_000], dims="plev", attrs={"units": "Pa"})
    for experiment in BOTH:
        dataset = run(experiment, variable="zg")
        height = dataset.zg * xr.DataArray([1500, 5500], dims="plev")
        provider.in_cloud(
            dataset.assign(zg=height.assign_attrs(units="m")).assign_coords(plev=levels)
        )
    ingests, _ = ask(provider, root, variables="zg", experiments=list(BOTH), years=[2010, 2016])
    assert [ingest.name.rpartition("/")[2] for ingest in ingests] == [
        "zg-native-level500-2010-2014",
        "zg-native-level500-2015-2016",
    ]
    for ingest, months in zip(ingests, (60, 24), strict=True):
        np.testing.assert_array_equal(ingested(ingest, root)[1], np.full((months, 2, 3), 5500))


@pytest.mark.parametrize(("variable", "units"), [("thetao", "degC"), ("uo", "m s-1")])
def test_the_ocean_is_cut_to_the_upper_equatorial_pacific(provider, root, server, variable, units):
    provider.on_esgf(*(ocean(variable, units, span) for span in ((1978, 1979), (1980, 1983))))
    (ingest,), _ = ask(provider, root, variables=variable, years=[1980, 1981])
    _, field = ingested(ingest, root)
    assert field.shape == (24, 2, 6, 35)
    assert field.depth.values.tolist() == [5, 300]
    np.testing.assert_allclose(field.lon.mean("y"), np.arange(115, 286, 5), atol=1e-4)
    np.testing.assert_allclose(field, (field.lon / 10).broadcast_like(field), rtol=1e-6)
    assert not [path for _, path in server.requests if "197801" in path]


def test_a_regular_grid_about_greenwich_is_cut_across_the_date_line():
    lon = np.arange(-179.5, 180)
    dataset = run("historical", (2000, 2000), variable="tauu").drop_dims(["lat", "lon"])
    dataset = dataset.assign_coords(lat=np.arange(30.0, -31, -1), lon=lon)
    dataset["tauu"] = (("time", "lat", "lon"), np.broadcast_to(lon % 360, (12, 61, 360)))
    field = read(cut_to_equatorial_pacific(dataset, "tauu"))
    assert field.lat.values.tolist() == list(range(-10, 11))
    np.testing.assert_array_equal(field[0, 0], np.arange(115.5, 285))


@pytest.mark.parametrize("model", ["CESM2-FV2", "CNRM-CM6-1"])
def test_the_cut_of_a_real_ocean_grid_keeps_every_value_in_the_box(data, model):
    path = next((data / "grids").glob(f"tos_Omon_{model}_*.nc"))
    with xr.open_dataset(path, decode_times=False) as dataset:
        full, part = read(dataset), read(cut_to_equatorial_pacific(dataset, "tos"))
    inside = [f.values[0][EQUATORIAL_BOX.contains(Grid.of(f))] for f in (full, part)]
    np.testing.assert_array_equal(*inside)
    assert inside[0].size > 0.9 * part.size


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"datasets": [{"models": "M", "variables": "zg"}]}, "needs a place to look"),
        ({"stores": "https://mirror.example"}, "needs a `catalogue`"),
        (
            {"esgf": True, "datasets": [{"models": "M", "variables": "zg", "years": [2020, 2030]}]},
            "no year of historical",
        ),
    ],
)
def test_settings_that_can_give_nothing_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Archives(**settings)


def test_synthetic_models_are_ingested_unchanged_under_real_names(served, server, root):
    small = {"ocean_spacing": 10, "air_spacing": 15, "scenarios": ("ssp585",), "last_year": 2110}
    world = World(models=2, members=1, **small)
    names = {"ACCESS-CM2": "SYNTH-A", "UKESM1-0-LL": "SYNTH-B"}
    archives = Archives(**publish(world, served, server, names))
    found = find_runs(archives, Request(tuple(names), BOTH, ("tos",), 1), root)
    assert found.left_out == []
    for name, synthetic in names.items():
        dataset, field = ingested(found.ingest(Run(name, "ssp585", "r1i1p1f1", "tos"), None), root)
        assert dataset.synthetic
        np.testing.assert_array_equal(
            field, world.sst(world.run(synthetic, "ssp585"), (2015, 2110))
        )
    forcing = Request(tuple(names), {"piClim-histall": (1850, 2014)}, ("rsdt", "rsut", "rlut"), 1)
    assert len(find_runs(archives, forcing, root).runs) == 6
