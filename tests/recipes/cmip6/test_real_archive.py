"""What the real archive does: dead nodes, short listings, odd ocean levels and long runs."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from tests.recipes.cmip6.runs import BOTH, FUTURE, HISTORICAL, PAST, R1, R2, find, ingested, run
from tradewind.climate.reader import read
from tradewind.cmip6 import Archives, Request, Run
from tradewind.errors import TradewindError
from tradewind_recipes import mirrors, retries
from tradewind_recipes.cmip6.selection import extra_ingests, find_runs

SPANS = [(1850, 1899), (1900, 1949), (1950, 2014)]
DEPTHS = np.array([1.0, 7, 45, 300, 800])


@pytest.fixture(autouse=True)
def fresh_start(monkeypatch):
    monkeypatch.setattr(mirrors, "_FAILED_AT", {})
    monkeypatch.setattr(mirrors, "BRIEF_SILENCE", 0.3)
    monkeypatch.setattr(retries, "sleep", lambda _: None)


@pytest.mark.parametrize("silent", [False, True])
def test_a_dead_node_is_given_up_at_once_and_then_avoided(provider, server, served, root, silent):
    paths = provider.on_esgf(*(run("historical", span) for span in SPANS))
    paths += provider.on_esgf(run("ssp585"))
    done = threading.Event()
    for path in paths:
        server.routes[f"/{path.relative_to(served)}"] = lambda _: (
            (silent and done.wait(5) and None) or (503, {}, b"")
        )
    found = find(provider.settings, root)
    ingested(found.ingest(PAST, "mean"), root)
    assert 1 <= sum("/origin/" in path for _, path in server.requests) <= len(SPANS)
    server.requests.clear()
    ingested(found.ingest(FUTURE, "mean"), root)
    done.set()
    assert not [path for _, path in server.requests if "/origin/" in path]


def test_a_node_that_stumbles_is_tried_again_if_no_other_has_the_file(
    provider, server, served, root
):
    (path,) = provider.on_esgf(run("historical"))
    route, replies = f"/{path.relative_to(served)}", iter([(503, {}, b"")] * 2)
    server.routes[route] = lambda _: next(replies, None)
    server.routes[route.replace("origin", "replica")] = lambda _: (404, {}, b"")
    _, field = ingested(find(provider.settings, root, HISTORICAL).ingest(PAST, "mean"), root)
    np.testing.assert_allclose(field, 1)


def list_in_part(provider, *files, **version):
    lost = provider.on_esgf(*files, **version)[-1].name
    provider.documents = [each for each in provider.documents if each.get("title") != lost]


@pytest.mark.parametrize("version", [20190101, 20200101])
@pytest.mark.parametrize("grid", ["gn", "gr"])
def test_a_short_listing_does_not_block_a_complete_cloud_store(provider, root, version, grid):
    for experiment, spans in (("historical", SPANS), ("ssp585", [(2015, 2100), (2101, 2300)])):
        provider.in_cloud(run(experiment))
        list_in_part(provider, *(run(experiment, s, grid=grid) for s in spans), version=version)
    found = find(provider.settings, root)
    assert [file.url[-10:] for r in (PAST, FUTURE) for file in found.runs[r]] == ["v20190101/"] * 2
    assert any("on ESGF lists 1 of its 2 files" in note for note in found.left_out)


def test_a_short_listing_gives_way_to_another_member_but_never_to_fewer(provider, root):
    list_in_part(provider, *(run("historical", span) for span in SPANS))
    provider.in_cloud(run("historical", member=R2))
    assert find(provider.settings, root, HISTORICAL).members("M", "historical", "tos") == [R2]
    with pytest.raises(TradewindError, match=r"lists 2 of its 3 files.*cmip6.exclude"):
        find(provider.settings, root, HISTORICAL, members=2)


def ocean(axis, labels, attrs, grid="gn", model="M"):
    """A year of `thetao`, which falls by 1 K in 50 m."""
    surface = run("historical", (2000, 2000), variable="thetao", grid=grid)
    surface = surface.assign_coords(lat=[-2.0, 2], lon=[150.0, 200, 250])
    profile = xr.DataArray(28 - DEPTHS / 50, {axis: (axis, labels, attrs)})
    field = (surface.thetao * profile).transpose("time", axis, ...).assign_attrs(units="degC")
    return surface.assign(thetao=field).assign_attrs(source_id=model)


def stored_ocean(provider, root, model="M"):
    wanted = {"models": [model], "variables": ["thetao"], "years": [2000, 2000]}
    archives = Archives(**provider.settings, datasets=[wanted])
    (ingest,), notes = extra_ingests(archives, lambda request: find_runs(archives, request, root))
    field = ingested(ingest, root)[1]
    np.testing.assert_allclose(field.depth, DEPTHS[:4])
    np.testing.assert_allclose(field[0, :, 0, 0], 28 - DEPTHS[:4] / 50)
    return notes


@pytest.mark.parametrize(
    ("name", "zlev"),
    [
        ("ocean_sigma_z", DEPTHS),
        ("ocean_sigma_z_coordinate", -DEPTHS),
        ("ocean_sigma_z_coordinate", np.where(DEPTHS < 50, np.nan, -DEPTHS)),
    ],
)
def test_sigma_over_z_levels_become_depths(provider, root, name, zlev):
    terms = "sigma: sigma eta: eta depth: depth depth_c: depth_c nsigma: nsigma zlev: zlev"
    dataset = ocean("lev", np.arange(5.0), {"standard_name": name, "formula_terms": terms})
    eta = (0 * dataset.thetao.isel(lev=0, drop=True)).assign_attrs(units="m")
    dataset = dataset.assign(eta=eta, depth=eta.isel(time=0, drop=True) + 4000, depth_c=50.0)
    dataset = dataset.assign(nsigma=3, sigma=("lev", -DEPTHS / 50), zlev=("lev", zlev))
    provider.in_cloud(dataset)
    stored_ocean(provider, root)
    np.testing.assert_allclose(read(dataset, select={"depth": 300}), 22)


@pytest.mark.parametrize(("place", "model"), [("in_cloud", "M"), ("on_esgf", "NorESM2-MM")])
def test_the_grid_on_depths_is_taken_in_place_of_density_layers(provider, root, place, model):
    getattr(provider, place)(ocean("rho", 1027 + np.arange(5.0), {"units": "kg m-3"}, model=model))
    provider.on_esgf(ocean("lev", DEPTHS, {"units": "m"}, "gr", model))
    for _ in ("searched", "cached"):
        (note,) = stored_ocean(provider, root, model)
        assert "taken (gr" in note and "lies on density layers" in note


def test_a_gulf_at_55_degrees_is_read_but_fahrenheit_is_not():
    hot = run("ssp585", (2300, 2300), value=35)
    hot.tos.values[:, 1, 0] = 55
    assert read(hot).max() == 55
    with pytest.raises(TradewindError, match="outside the physical range"):
        read(run("ssp585", (2300, 2300), value=82))


def test_a_long_run_is_cut_and_one_that_is_stored_is_not_fetched_again(provider, server, root):
    provider.in_cloud(run("historical"))
    provider.on_esgf(run("ssp126", (2015, 2100)), run("ssp126", (2101, 2300)))
    provider.in_cloud(run("piControl", (1850, 2349)))
    experiments = HISTORICAL | {"ssp126": BOTH["ssp585"], "piControl": None}
    request, archives = Request(("M",), experiments, ("tos",), 1), Archives(**provider.settings)
    whole = find_runs(archives, request, root)
    cut = find_runs(archives, replace(request, most_years={"ssp126": 86, "piControl": 300}), root)
    assert cut.ingest(PAST, "mean") == whole.ingest(PAST, "mean")
    for experiment, years in (("ssp126", (2015, 2100)), ("piControl", (1850, 2149))):
        long = Run("M", experiment, R1, "tos")
        assert len(cut.runs[long]) == 1
        ingested(whole.ingest(long, "mean"), root)
        server.requests.clear()
        assert ingested(cut.ingest(long, "mean"), root)[0].dates.complete_years == years
        assert not server.requests
