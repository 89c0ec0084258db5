import shutil

import pytest

from tests.recipes.cmip6.runs import FUTURE, HISTORICAL, PAST, R2, find, run
from tradewind.errors import TradewindError


def unavailable(_):
    return 503, {"Retry-After": 0}, b"down"


@pytest.mark.parametrize("path", ["/esg-search/search", "/cmip6/pangeo-cmip6.csv"])
def test_an_outage_is_an_error_even_if_another_place_has_the_run(provider, root, server, path):
    provider.in_cloud(run("historical"))
    provider.on_esgf(run("historical"))
    assert list(find(provider.settings, root, HISTORICAL).runs) == [PAST]
    server.routes[path] = unavailable
    with pytest.raises(TradewindError, match="HTTP 503"):
        find(provider.settings, root, HISTORICAL)


def test_a_store_that_is_down_is_not_replaced_by_the_next_member(provider, root, server, served):
    store = provider.in_cloud(run("historical"))
    provider.in_cloud(run("historical", member=R2))
    server.routes[f"/{store.relative_to(served)}/time/0"] = unavailable
    with pytest.raises(TradewindError, match=r"r1i1p1f1.*503"):
        find(provider.settings, root, HISTORICAL)


def test_a_lost_store_is_an_error_until_it_is_excluded(provider, root):
    shutil.rmtree(provider.in_cloud(run("historical")))
    provider.in_cloud(run("historical", member=R2))
    path = f"{PAST.path}/gn/v20190101"
    with pytest.raises(TradewindError, match=f"add '{path}' to `cmip6.exclude`"):
        find(provider.settings, root, HISTORICAL)
    for pattern in (path, "M/*/r1i1p1f1"):
        found = find(provider.settings | {"exclude": pattern}, root, HISTORICAL)
        assert found.members("M", "historical", "tos") == [R2]
        assert found.left_out == [f"{path} is left out by `exclude`"]


def test_an_index_that_has_lost_the_years_after_2100_does_not_shorten_the_run(provider, root):
    provider.in_cloud(run("historical"))
    provider.in_cloud(run("ssp585"))
    provider.on_esgf(run("ssp585", (2015, 2300)))
    before = find(provider.settings, root)
    documents, provider.documents = provider.documents, []
    with pytest.raises(TradewindError, match=f"{FUTURE.path}/gn/v20190101 was chosen before"):
        find(provider.settings, root)
    provider.documents = documents
    assert find(provider.settings, root) == before


def test_a_row_that_leaves_the_catalogue_must_be_superseded_or_excluded(provider, root):
    settings = {"catalogue": provider.settings["catalogue"]}
    provider.in_cloud(run("historical", member=R2))
    provider.in_cloud(run("historical"), 20190101)
    find(settings, root, HISTORICAL)
    provider.rows.pop()
    provider.in_cloud(run("historical"), 20200101)
    assert find(settings, root, HISTORICAL).origins[PAST].versions == ("v20200101",)

    provider.rows = provider.rows[:1]
    provider.write_catalogue()
    with pytest.raises(TradewindError, match="no longer listed"):
        find(settings, root, HISTORICAL)
    found = find(settings | {"exclude": f"{PAST.path}/gn/v20200101"}, root, HISTORICAL)
    assert found.members("M", "historical", "tos") == [R2]
