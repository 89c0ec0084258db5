"""What is known of a source offline, its logins, and products that must stay apart."""

import sys

import pytest

from tests.providers.logins import as_json
from tests.providers.observation_files import netcdf
from tests.providers.observations import LAYOUTS
from tests.recipes.bench import sst
from tradewind.errors import TradewindError
from tradewind.sources import Ingest, Source
from tradewind_recipes import cds
from tradewind_recipes.sources import recipe_for, recipes


def problems(name, **settings):
    return " ".join(recipe_for(Ingest(name=name, source=Source(**settings))).problems())


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_source_is_credited_and_refuses_unknown_options(bench, name):
    recipe = recipes()[name]
    assert len(recipe.citation) > 20 and recipe.title != recipes()["files"].title
    assert bool(problems(name)) == (name == "deep-c")
    assert "colour: Extra inputs" in problems(name, files="a.nc", options={"colour": 1})


def test_products_with_a_non_commercial_licence_say_so():
    for name in ("hadisst", "berkeley-earth", "berkeley-earth-2024", "jra-3q"):
        assert not recipes()[name].commercial_use
    assert recipes()["ersstv5"].commercial_use


def test_a_bad_option_names_itself_and_the_choices(bench):
    found = problems("hadcrut5-members", options={"members": 201})
    assert "members: Input should be less than or equal to 200" in found
    assert "version, members, member" in found
    with pytest.raises(TradewindError, match="bad options"):
        bench.survey("era20c-z500", url=bench.server.url, options={"path": "{day}.grb"})


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("era5", "cdsapi", "cds"),
        ("merra-2", "earthaccess", "earthdata"),
        ("era20c-z500", "cfgrib", "grib"),
    ],
)
def test_a_missing_extra_is_named_unless_the_user_has_the_files(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install '.[{extra}]'" in problems(name)
    assert problems(name, files="mine.nc") == ""


@pytest.mark.parametrize(
    ("name", "variable", "saved", "text"),
    [
        ("era5", "CDSAPI_KEY", "CDSAPI_RC", "key: abc"),
        (
            "ceres-ebaf",
            "EARTHDATA_TOKEN",
            "NETRC",
            "machine urs.earthdata.nasa.gov login a password b",
        ),
    ],
)
def test_a_missing_login_is_named(bench, monkeypatch, tmp_path, name, variable, saved, text):
    monkeypatch.delenv(variable)
    assert f"Set {variable}" in problems(name)
    (tmp_path / "saved").write_text(text)
    monkeypatch.setenv(saved, str(tmp_path / "saved"))
    assert problems(name) == ""


@pytest.mark.parametrize(
    ("name", "variable"), [("era5", "CDSAPI_KEY"), ("merra-2", "EARTHDATA_TOKEN")]
)
def test_a_refused_login_is_reported_without_its_token(bench, monkeypatch, caplog, name, variable):
    _, settings = bench.publish(name, (2024, 2024))
    monkeypatch.setenv(variable, "wrong-secret")
    with pytest.raises(TradewindError, match=r"HTTP 401\). Check the login") as caught:
        bench.ingest(name, **settings)
    assert "wrong-secret" not in str(caught.value) + caplog.text


def test_a_search_of_earthdata_is_retried_and_its_error_page_refused(bench, waits):
    _, settings = bench.publish("merra-2", (2024, 2024))
    path = "/cmr/merra-2/granules.umm_json"
    search, replies = bench.server.routes[path], [(429, {"Retry-After": 3}, b"")]
    bench.server.routes[path] = lambda handler: replies.pop() if replies else search(handler)
    assert (len(bench.survey("merra-2", **settings).files), waits) == (2, [3])
    bench.server.routes[path] = lambda _: (200, {}, b"<html>Sorry</html>")
    with pytest.raises(TradewindError, match="could not be fetched"):
        bench.survey("merra-2", **settings)


@pytest.mark.parametrize(
    ("status", "message"), [("accepted", "still queued"), ("failed", "no data")]
)
def test_a_cds_request_that_does_not_finish_is_reported(bench, monkeypatch, status, message):
    _, settings = bench.publish("era5", (2024, 2024))
    assert bench.survey("era5", **settings).download_bytes is None
    links = [{"rel": "monitor", "href": f"{bench.server.url}/job"}]
    (execution,) = (path for path in bench.server.routes if path.endswith("/execution"))
    bench.server.routes |= {
        execution: lambda _: as_json({"links": links}, 201),
        "/job": lambda _: as_json({"status": status}),
        "/job/results": lambda _: as_json({"title": "no data"}, 400),
    }
    monkeypatch.setattr(cds, "_MAX_QUEUE_SECONDS", 0)
    with pytest.raises(TradewindError, match=message):
        bench.ingest("era5", **settings)


@pytest.mark.parametrize(
    ("recipe", "name", "content", "message"),
    [
        ("ersstv5", "ersst.v6.200001.nc", sst([1]), "is ERSST v6, not v5"),
        ("ersstv5", "noaa.ersst.v6/sst.mnmean.nc", sst([1]), "is ERSST v6, not v5"),
        ("ersstv5", "a.nc", sst([1]).assign_attrs(title="NOAA ERSSTv6"), "is ERSST v6, not v5"),
        ("ersstv5", "a.nc", sst([1], "1850-01"), "starts before 1854"),
        ("ersstv6", "a.nc", sst([1]).assign_attrs(product_version="Version v5"), "v5, not v6"),
        ("berkeley-earth", "Land_and_Ocean_LatLong1.nc", sst([1]), "berkeley-earth-2024"),
        ("berkeley-earth-2024", "Global_TAVG_Gridded_1deg.nc", sst([1]), "other product"),
        ("soda", "soda3.3.2_5dy_ocean_reg_1980_01_03.nc", sst([1]), "5-day means"),
        ("soda", "soda3.3.2_mn_ocean_reg_1980.nc", sst([1]), "twelve months"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_product_is_refused(bench, recipe, name, content, message):
    with pytest.raises(TradewindError, match=message):
        bench.ingest(recipe, files=bench.put(name, netcdf(content)))


def test_a_one_way_flux_is_not_taken_for_deep_c(bench):
    _, settings = bench.publish("deep-c", (1985, 1985), offset=240)
    with pytest.raises(TradewindError, match="not a net flux"):
        bench.ingest("deep-c", **settings)
