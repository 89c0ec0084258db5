import numpy as np
import pytest
import xarray as xr

from tests.recipes.cmip6.runs import BOTH, FUTURE, HISTORICAL, PAST, find, ingested, run
from tradewind.climate.calendars import splice
from tradewind.store import datasets


@pytest.mark.parametrize(
    ("spans", "missing"),
    [
        ([(2200, 2300)], "2015-01 to 2199-12"),
        ([(2015, 2180)], "2181-01 to 2300-12"),
        ([(2015, 2064), (2090, 2100)], "2065-01 to 2089-12, 2101-01 to 2300-12"),
    ],
)
def test_a_partial_store_is_refused_naming_its_missing_months(provider, root, spans, missing):
    provider.in_cloud(run("ssp585", *spans))
    found = find(provider.settings, root, {"ssp585": (2015, 2300)})
    assert found.runs == {}
    assert found.left_out == [
        f"M/ssp585/r1i1p1f1/tos is left out: gn v20190101 in the catalogue lacks {missing}"
    ]


def test_the_older_complete_version_is_used_and_recorded(provider, root):
    provider.in_cloud(run("historical", (1951, 1999), value=9), 20200101)
    provider.on_esgf(run("historical", (1951, 1999), value=9), version=20200101)
    provider.on_esgf(run("historical", value=1), version=20181126, latest=False)
    found = find(provider.settings, root, HISTORICAL)
    dataset, field = ingested(found.ingest(PAST, "mean"), root)
    assert field.size == 1980
    np.testing.assert_allclose(field, 1)
    assert "(gn, v20181126)" in dataset.citation
    stored = xr.open_zarr(datasets.channel(root, dataset.name).url(dataset.zarr))
    assert "v20181126" in stored.attrs["references"]
    assert "v20200101 on ESGF lacks 1850-01 to 1950-12, 2000-01 to 2014-12" in found.left_out[0]


def test_the_complete_historical_run_wins_although_a_newer_part_holds_the_years_asked(
    provider, root
):
    provider.in_cloud(run("historical", (1950, 2014)), 20200101)
    provider.in_cloud(run("historical"), 20180101)
    found = find(provider.settings, root, {"historical": (1980, 2014)})
    assert found.origins[PAST].versions == ("v20180101",)


def test_historical_years_after_2014_are_replaced_by_the_scenario(provider, root):
    provider.in_cloud(run("historical", (1850, 2016), value=1))
    provider.in_cloud(run("ssp585", value=2))
    found = find(provider.settings, root)
    joined = splice(*(ingested(found.ingest(r, "mean"), root)[1] for r in (PAST, FUTURE)))
    assert joined.size == np.unique(joined.time).size == 3012
    np.testing.assert_allclose(joined.sel(time=slice("2014-12", "2015-01")), [1, 2])


def test_the_newest_complete_version_comes_from_the_cloud_if_it_is_there(provider, root):
    provider.on_esgf(run("historical"), version=20180101, latest=False)
    provider.on_esgf(run("historical"), version=20190101)
    provider.in_cloud(run("historical"), 20190101)
    assert find(provider.settings, root, HISTORICAL).runs[PAST][0].url.endswith("/v20190101/")
    provider.on_esgf(run("historical"), version=20220101)
    assert "/v20220101/tos_" in find(provider.settings, root, HISTORICAL).runs[PAST][0].url


def test_a_later_version_on_esgf_continues_the_cloud_to_2300(provider, root):
    provider.in_cloud(run("historical"))
    provider.in_cloud(run("ssp585", value=2), 20190507)
    provider.on_esgf(run("ssp585", value=2), version=20190507, latest=False)
    later = [run("ssp585", span, value=3) for span in ((2101, 2200), (2201, 2300))]
    provider.on_esgf(*later, version=20210205)
    found = find(provider.settings, root)
    dataset, field = ingested(found.ingest(FUTURE, "mean"), root)
    np.testing.assert_allclose(field, [2] * 86 * 12 + [3] * 200 * 12)
    assert "v20190507 continued by v20210205" in dataset.citation
    assert found.left_out == []


def test_a_version_that_repeats_the_century_is_taken_whole_not_spliced(provider, root):
    provider.in_cloud(run("ssp585", value=2))
    files = [run("ssp585", span, value=3) for span in ((2015, 2100), (2101, 2299))]
    provider.on_esgf(*files, version=20210101)
    found = find(provider.settings, root, {"ssp585": (2015, 2100)})
    assert [file.url[-16:-3] for file in found.runs[FUTURE]] == ["201501-210012", "210101-229912"]
    assert found.origins[FUTURE].versions == ("v20210101",)


def test_an_extension_continues_only_the_version_before_it(provider, root):
    provider.in_cloud(run("ssp585"), 20180101)
    provider.on_esgf(run("ssp585", (2015, 2050)), version=20190101, latest=False)
    provider.on_esgf(run("ssp585", (2101, 2300)), version=20200101)
    found = find(provider.settings, root, {"ssp585": (2015, 2100)})
    assert found.origins[FUTURE].versions == ("v20180101",)


def test_years_beyond_a_gap_are_dropped_with_a_reason(provider, root):
    provider.in_cloud(run("ssp585", (2015, 2150), (2200, 2300)))
    found = find(provider.settings, root, {"ssp585": BOTH["ssp585"]})
    dataset, _ = ingested(found.ingest(FUTURE, "mean"), root)
    assert dataset.dates.complete_years == (2015, 2150)
    assert "lacks 2151-01 to 2199-12 and is used for 2015-2150 only" in found.left_out[0]


def test_a_run_of_any_years_is_the_longest_without_a_gap(provider, root):
    provider.in_cloud(run("piControl", (1, 100), (120, 900)), 20210101)
    provider.in_cloud(run("piControl", (1, 50)), 20200101)
    provider.in_cloud(run("piControl", (1, 500)), 20190101)
    found = find(provider.settings, root, {"piControl": None})
    assert [origin.versions for origin in found.origins.values()] == [("v20190101",)]
    assert "lacks 0101-01 to 0119-12" in found.left_out[0]


def test_a_retraction_is_noticed_on_a_later_run_and_replaces_the_values(provider, root):
    provider.on_esgf(run("historical", value=1), version=20180101, latest=False)
    provider.on_esgf(run("historical", value=9), version=20190101)
    provider.in_cloud(run("historical", value=9), 20190101)
    before = find(provider.settings, root, HISTORICAL)
    np.testing.assert_allclose(ingested(before.ingest(PAST, "mean"), root)[1], 9)
    provider.retract(20190101)
    after = find(provider.settings, root, HISTORICAL)
    np.testing.assert_allclose(ingested(after.ingest(PAST, "mean"), root)[1], 1)
    assert "v20190101 in the catalogue is retracted" in after.left_out[0]

    provider.documents = [d for d in provider.documents if "20190101|origin" not in d["id"]]
    assert find(provider.settings, root, HISTORICAL).runs == after.runs
