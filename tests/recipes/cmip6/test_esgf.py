import json

import numpy as np
import pytest

from tests.recipes.cmip6.runs import HISTORICAL, PAST, find, ingested, run
from tradewind.errors import TradewindError
from tradewind_recipes import update

SEARCH = "/esg-search/search"
SPANS = [(1850, 1899), (1900, 1949), (1950, 1999), (2000, 2014)]


@pytest.fixture
def paths(provider):
    provider.page = 3
    return provider.on_esgf(*(run("historical", s, value=n) for n, s in enumerate(SPANS)))


@pytest.fixture
def settings(provider):
    return {"esgf": provider.settings["esgf"]}


def altered(provider, change):
    def answer(request):
        status, headers, body = provider.answer(request)
        reply = json.loads(body)
        change(reply["response"])
        return status, headers, json.dumps(reply).encode()

    return answer


def test_pages_of_files_give_the_whole_run_with_replicas_as_mirrors(settings, paths, root):
    found = find(settings, root, HISTORICAL)
    assert [file.size for file in found.runs[PAST]] == [path.stat().st_size for path in paths]
    assert all(f.mirrors == (f.url.replace("origin", "replica"),) for f in found.runs[PAST])
    _, field = ingested(found.ingest(PAST, "mean"), root)
    np.testing.assert_allclose(field, np.repeat(range(4), [600, 600, 600, 180]))


def test_a_replica_replaces_a_lost_or_altered_file(settings, paths, root):
    for path in paths[:2]:
        path.unlink()
    run("historical", SPANS[1], value=30).to_netcdf(paths[1])
    _, field = ingested(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root)
    np.testing.assert_allclose(field[[0, 600]], [0, 1])


def test_a_file_that_fails_its_checksum_everywhere_is_refused(settings, paths, root):
    paths[2].write_bytes(run("historical", SPANS[2], value=30).to_netcdf(engine="scipy"))
    with pytest.raises(TradewindError, match="checksum"):
        ingested(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root)


def test_a_file_without_a_checksum_is_not_used(provider, settings, paths, root):
    for document in provider.documents:
        if document.get("title") == paths[3].name:
            del document["checksum"]
    assert "lacks 2000-01 to 2014-12" in find(settings, root, HISTORICAL).left_out[0]


def test_the_time_axis_must_confirm_the_years_in_the_name(provider, settings, root, monkeypatch):
    name = "tos_Omon_M_historical_r1i1p1f1_gn_185001-201412.nc"
    monkeypatch.setattr("tests.providers.cmip6.file_name", lambda _: name)
    provider.on_esgf(run("historical", (1951, 1999)))
    with pytest.raises(TradewindError, match="holds 1951-01 to 1999-12, but its name says 1850-01"):
        ingested(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root)


def test_the_next_index_is_tried_if_one_sends_a_web_page(settings, paths, root, server):
    server.routes["/old"] = lambda _: (200, {}, b"<!DOCTYPE html><title>ESGF</title>")
    old = f"{server.url}/old?token=hunter2"
    assert len(find({"esgf": [old, *settings["esgf"]]}, root, HISTORICAL).runs[PAST]) == 4
    assert server.requests.count(("GET", "/old")) == 1
    with pytest.raises(TradewindError, match="/old sent a web page") as refusal:
        find({"esgf": old}, root, HISTORICAL)
    assert "hunter2" not in str(refusal.value)


def test_a_busy_index_is_asked_again(provider, settings, paths, root, server):
    replies = iter([(429, {"Retry-After": 0}, b"")])
    server.routes[SEARCH] = lambda request: next(replies, None) or provider.answer(request)
    assert len(find(settings, root, HISTORICAL).runs[PAST]) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r["start"] and r["docs"].clear(), "sent 3 of its 8 results"),
        (lambda r: r.update(docs=r["docs"][:1] * len(r["docs"])), "sent 1 of its 2 results"),
        (lambda r: r.update(numFound=len(r["docs"])), "lists 3 of its 4 files"),
    ],
    ids=["lost page", "repeated results", "too few files"],
)
def test_a_short_answer_is_an_error_and_is_not_cached(
    provider, settings, paths, root, server, change, message
):
    server.routes[SEARCH] = altered(provider, change)
    with pytest.raises(TradewindError, match=message):
        find(settings, root, HISTORICAL)
    server.routes[SEARCH] = provider.answer
    assert len(find(settings, root, HISTORICAL).runs[PAST]) == 4


def test_a_second_run_makes_one_search_and_downloads_nothing(settings, paths, root, server):
    ingested(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root)
    server.requests.clear()
    assert update.survey(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root).reason is None
    assert server.requests == [("GET", SEARCH)]
