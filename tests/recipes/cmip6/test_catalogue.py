import numpy as np
import pytest

from tests.recipes.cmip6.runs import HISTORICAL, PAST, find, ingested, run
from tradewind.cmip6 import Request, Run
from tradewind.errors import TradewindError
from tradewind_recipes import update
from tradewind_recipes.cmip6 import catalogue

SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "title row": lambda text: "Our copy of the catalogue,,,\n" + text,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_catalogue_reads_the_same_however_it_was_saved(provider, root, form):
    provider.in_cloud(run("historical"))
    plain = find(provider.settings, root, HISTORICAL)
    copy = provider.catalogue.with_name("copy.csv")
    copy.write_bytes(SAVED_AS[form](provider.catalogue.read_text()).encode())
    assert list(plain.runs) == [PAST]
    assert find({"catalogue": str(copy)}, root, HISTORICAL) == plain


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "<html>Sign in</html>", "has no column 'zstore'"),
        (lambda text: text[:-30], "is cut short"),
        (lambda text: text.replace("member_id", "member"), "has no column 'member_id'"),
        (lambda text: text.replace(",20190101", ",2.02E+07"), "has the version '2.02E"),
    ],
)
def test_a_damaged_catalogue_is_refused_by_name(provider, root, damage, message):
    provider.in_cloud(run("historical"))
    provider.catalogue.write_text(damage(provider.catalogue.read_text()))
    with pytest.raises(TradewindError, match=f"pangeo-cmip6.csv: .*{message}"):
        find(provider.settings, root, HISTORICAL)


@pytest.mark.parametrize("bucket", ["gs://cmip6", "s3://cmip6-pds"])
def test_a_mirror_can_replace_the_bucket(provider, root, server, bucket):
    provider.in_cloud(run("historical", value=7))
    mirror = f"{server.url}/cmip6"
    provider.catalogue.write_text(provider.catalogue.read_text().replace(mirror, bucket))
    found = find(provider.settings | {"stores": mirror}, root, HISTORICAL)
    np.testing.assert_allclose(ingested(found.ingest(PAST, "mean"), root)[1], [7] * 1980)


def test_only_the_public_buckets_are_read_without_credentials():
    addresses = {
        "gs://cmip6/CMIP6/v1/": "https://storage.googleapis.com/cmip6/CMIP6/v1/",
        "s3://cmip6-pds/CMIP6/v1": "https://cmip6-pds.s3.amazonaws.com/CMIP6/v1/",
        "gs://cmip6-ours/v1/": "gs://cmip6-ours/v1/",
    }
    assert {row: catalogue.store_address(row, None) for row in addresses} == addresses


def test_a_second_run_reads_neither_the_catalogue_nor_a_store(provider, root, server):
    provider.in_cloud(run("historical"))
    settings = {"catalogue": provider.settings["catalogue"]}
    ingested(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root)
    server.requests.clear()
    assert update.survey(find(settings, root, HISTORICAL).ingest(PAST, "mean"), root).reason is None
    assert server.requests == [("HEAD", "/cmip6/pangeo-cmip6.csv")]


def test_the_real_catalogue_gives_monthly_rows_with_their_grids_and_versions(data, root, server):
    request = Request(("CESM2-WACCM", "UKESM1-0-LL"), {"ssp585": None}, ("tos",), 1)
    path = data / "catalogue" / "pangeo-cmip6_subset.csv"
    offers = catalogue.search(str(path), server.url, request, root)
    rows = [line.split(",") for line in path.read_text().splitlines()]
    expected = {
        (Run(row[2], "ssp585", row[4], "tos"), row[7], f"v{row[9]}")
        for row in rows
        if row[2] in request.models and "/ssp585/" in row[8] and "/Omon/tos/" in row[8]
    }
    assert len(offers) == len(expected) > 8
    assert {(offer.run, offer.grid, f"v{offer.version}") for offer in offers} == expected
    assert {offer.grid for offer in offers if offer.run.model == "CESM2-WACCM"} == {"gn", "gr"}
