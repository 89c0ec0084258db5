"""Single providers' services, as their own records describe them."""

import pytest

from tests.providers import circulation, thredds
from tests.recipes.test_layouts import assert_holds
from tradewind.errors import TradewindError
from tradewind_recipes.sources import recipes

ERA20C = {"name": "era20c-z500", "years": (1904, 1904)}


def test_era20c_is_fetched_one_level_at_a_time(bench):
    assert recipes()["era20c-z500"].url.endswith(f"/fileServer/{circulation.ERA20C_AT_GDEX}/")
    site = bench.site("era20c-z500", ERA20C["years"])
    settings = ERA20C | circulation.era20c(site, hours=range(0, 24, 3))
    assert bench.survey(**settings).download_bytes == 366 * 8 * 160 * 320 * 4
    assert_holds(bench.load(bench.ingest(**settings)), site.daily_height(1904, 1904))
    assert [name[-5:] for name in bench.downloads()] == ["-1904"] * 12


def test_era20c_comes_complete_if_subsets_are_refused_but_not_in_an_outage(bench):
    site = bench.site("era20c-z500", ERA20C["years"])
    settings = ERA20C | circulation.era20c(site)
    (service,) = (path for path in bench.server.routes if "/ncss/" in path)
    bench.server.routes[service] = lambda _: (503, {}, b"")
    with pytest.raises(TradewindError, match=r"HTTP 503.*subset: false"):
        bench.ingest(**settings)
    assert not [name for name in bench.downloads() if name.endswith(".grb")]
    del bench.server.routes[service]
    circulation.era20c_grib(site, 1904, hours=(0, 12), levels=(500,))
    assert_holds(bench.load(bench.ingest(**settings)), site.daily_height(1904, 1904))


def test_a_web_page_in_place_of_a_catalogue_is_named(bench):
    url = thredds.offer(bench.server, bench.folder, "files/d1")
    bench.server.routes["/thredds/catalog/files/d1/catalog.xml"] = lambda _: (200, {}, b"<html/>")
    part, *_ = bench.parts("cesm2-goga", url=url)
    with pytest.raises(TradewindError, match="is not a THREDDS catalogue"):
        bench.run(part)


def test_an_earthdata_token_works_beside_a_default_login_in_netrc(bench, tmp_path, monkeypatch):
    (netrc := tmp_path / "netrc").write_text("default login anonymous password me@example.org\n")
    monkeypatch.setenv("NETRC", str(netrc))
    site, settings = bench.publish("ceres-ebaf")
    (route,) = (path for path in bench.server.routes if path.startswith("/cmr/"))
    search = bench.server.routes[route]
    bench.server.routes[route] = lambda r: (
        (401, {}, b"") if r.headers["Authorization"] else search(r)
    )
    assert_holds(bench.load(bench.ingest("ceres-ebaf", **settings)), site.series("imbalance", 2000))


def test_a_corrected_citation_downloads_nothing(bench, monkeypatch):
    _, settings = bench.publish("noaaglobaltemp")
    with monkeypatch.context() as patch:
        patch.setattr(recipes()["noaaglobaltemp"], "citation", "doi:10.25921/rzxg-p717")
        bench.ingest("noaaglobaltemp", **settings)
    bench.downloads()
    assert "10.25921/vvaa-wq11" in bench.ingest("noaaglobaltemp", **settings).citation
    assert not bench.downloads()
