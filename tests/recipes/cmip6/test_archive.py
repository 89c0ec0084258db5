import numpy as np
import pytest

from tests.providers.cmip6 import backdate, version_folder
from tests.recipes.cmip6.runs import BOTH, HISTORICAL, PAST, R1, R2, find, ingested, run, save
from tradewind.cmip6 import Archives, Request, Run
from tradewind.errors import TradewindError
from tradewind_recipes.cmip6.selection import find_runs


@pytest.fixture
def tree(tmp_path):
    """Three versions, of which the newest is incomplete and `latest` links to the second."""
    for version, span in (
        (20180101, (1850, 2014)),
        (20190101, (1850, 2014)),
        (20200101, (1951, 1999)),
    ):
        dataset = run("historical", span, value=version // 10_000 - 2000)
        folder = save(tmp_path / "tree" / version_folder(dataset, version), dataset).parent
    (folder.parent / "latest").symlink_to("v20190101")
    return tmp_path / "tree"


def test_a_tree_gives_its_newest_complete_version(tree, root):
    found = find({"files": str(tree)}, root, HISTORICAL)
    dataset, field = ingested(found.ingest(PAST, "mean"), root)
    np.testing.assert_allclose(field, [19] * 1980)
    assert "v20190101" in dataset.citation


def test_a_retraction_on_esgf_applies_to_the_users_copy_and_its_link(tree, provider, root):
    provider.on_esgf(run("historical"), version=20190101)
    provider.retract(20190101)
    files = [str(tree), f"{next(tree.rglob('latest'))}/*.nc"]
    found = find(provider.settings | {"files": files}, root, HISTORICAL)
    assert found.origins[PAST].versions == ("v20180101",)


def test_the_users_files_come_before_the_cloud(provider, root, tmp_path):
    provider.in_cloud(run("historical"))
    path = save(tmp_path / "own", run("historical"))
    found = find(provider.settings | {"files": str(path)}, root, HISTORICAL)
    assert [file.url for file in found.runs[PAST]] == [str(path)]


def test_coverage_is_read_from_the_time_axis_and_again_when_the_file_changes(root, tmp_path):
    name = "tos_Omon_M_historical_r1i1p1f1_gn_185001-201412.nc"
    path = save(tmp_path / "own", run("historical", (1850, 2000)), name)
    assert "lacks 2001-01 to 2014-12" in find({"files": str(path)}, root, HISTORICAL).left_out[0]
    save(tmp_path / "own", run("historical"), name)
    assert list(find({"files": str(path)}, root, HISTORICAL).runs) == [PAST]


def test_files_that_overlap_are_left_out(root, tmp_path):
    for span in ((1850, 2014), (2000, 2014)):
        save(tmp_path / "own", run("historical", span))
    found = find({"files": f"{tmp_path}/own/*.nc"}, root, HISTORICAL)
    assert found.runs == {}
    assert "holds 2000-01 to 2014-12 twice" in found.left_out[0]


def test_a_truncated_file_is_an_error_not_a_smaller_selection(root, tmp_path):
    path = save(tmp_path / "own", run("historical"))
    save(tmp_path / "own", run("historical", member=R2))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(TradewindError, match=f"{path.name}: cannot be read"):
        find({"files": str(path.parent)}, root, HISTORICAL)


def test_files_at_a_url_are_downloaded_for_their_time_axis_once(served, server, root):
    backdate(path := save(served / "own", run("historical")))
    for _ in range(2):
        assert list(find({"files": f"{server.url}/own/*.nc"}, root, HISTORICAL).runs) == [PAST]
    assert server.requests.count(("GET", f"/own/{path.name}")) == 1


def test_the_real_sample_is_selected_and_its_thinned_run_is_not(data, root):
    archives = Archives(files=[f"{data}/cmip6", f"{data}/series/cmip6_global_means/*.csv"])
    experiments = BOTH | {"piClim-histall": (1850, 2014)}
    request = Request(("IPSL-CM6A-LR", "ACCESS-ESM1-5"), experiments, ("tas", "rlut"), 2)
    found = find_runs(archives, request, root)
    assert found.members("IPSL-CM6A-LR", "historical", "tas", "rlut") == [R1, R2]
    assert found.members("IPSL-CM6A-LR", "ssp585", "tas") == [R1, R2]
    assert found.members("IPSL-CM6A-LR", "piClim-histall", "rlut") == [R1, R2]
    assert {run.model for run in found.runs} == {"IPSL-CM6A-LR"}
    assert any("tas is left out: gn among the files lacks 1850-02" in n for n in found.left_out)
    _, flux = ingested(found.ingest(Run("IPSL-CM6A-LR", "historical", R1, "rlut"), "mean"), root)
    table = data / "series/cmip6_global_means/IPSL-CM6A-LR_historical_r1i1p1f1_means.csv"
    np.testing.assert_allclose(flux, np.loadtxt(table, delimiter=",", skiprows=1)[:, 2], rtol=1e-6)
