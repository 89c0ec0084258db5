"""Several datasets in one pipeline, here and on other runners."""

import pytest

from tests.recipes.bench import first_cell, sst
from tradewind.errors import TradewindError
from tradewind.sources import Ingest, Pipelines, Source
from tradewind_recipes import update
from tradewind_recipes.recipe import Recipe

PROCESSES = {"direct_running_mode": "multi_processing", "direct_num_workers": 2}


@pytest.mark.parametrize("runner", ["here", "processes", "dask"])
def test_each_dataset_of_a_pipeline_fails_alone(bench, request, runner, tmp_path):
    months = [bench.put(f"{n}.nc", sst([n], f"2000-0{n}")) for n in (3, 1, 2)]
    bench.ingest("recredited", files=months[0])
    bench.ingest("unchanged", files=months[0])
    bench.downloads()
    sources = {
        "page": {"files": [bench.put("page.nc", b"<html>Sorry</html>")]},
        "good": {"files": months},
        "gap": {"files": [bench.put("gap.nc", sst(range(5)).isel(time=[0, 1, 2, 4]))]},
        "hot": {"files": [bench.put("hot.nc", sst([1, 90]))]},
        "recredited": {"files": months[0], "licence": "ours"},
        "unchanged": {"files": months[0]},
    }
    surveys = [bench.survey(name, **source) for name, source in sources.items()]
    beam = {"here": {}, "processes": PROCESSES}.get(runner)
    settings = Pipelines(beam=request.getfixturevalue("dask_cluster") if beam is None else beam)
    page, good, gap, hot, recredited, unchanged = update.prepare_all(surveys, bench.root, settings)
    assert bench.downloads() == ["1.nc", "2.nc", "3.nc", "gap.nc", "hot.nc", "page.nc"]
    assert str(page).startswith(f"{bench.server.url}/page.nc: is not NetCDF")
    assert "lacks 2000-04" in str(gap) and "outside the physical range" in str(hot)
    assert first_cell(bench.load(update.commit(surveys[1], bench.root, good))) == [1, 2, 3]
    assert (recredited.licence, unchanged) == ("ours", None)
    stores = sorted(path.parts[-3] for path in bench.path.glob("datasets/*/releases/*.zarr"))
    assert stores == ["good", "recredited", "recredited", "unchanged"]
    assert not list(bench.path.glob("scratch/*"))


def test_members_in_one_pipeline_share_their_download(bench):
    _, settings = bench.publish("hadcrut5-members", members=12)
    parts = bench.parts("hadcrut5-members", **settings)
    surveys = [update.survey(part, bench.root) for part in parts]
    batches = update.batches(surveys, Pipelines(), 2)
    assert [len(batch) for batch in batches] == [10, 2]
    bench.downloads()
    drafts = update.prepare_all(batches[0], bench.root, Pipelines())
    assert len(bench.downloads()) == 1
    assert len({draft.content() for draft in drafts}) == 10
    assert drafts[3].content() == bench.run(parts[3]).content()


def test_batches_keep_the_workers_busy_and_a_cluster_gets_one(bench):
    bench.put("a.nc", sst([1]))
    local = [bench.survey(f"local{n}", files=str(bench.folder / "a.nc")) for n in range(25)]
    remote = [bench.survey(f"remote{n}", files=f"{bench.server.url}/a.nc") for n in range(2)]
    sizes = [len(batch) for batch in update.batches(local + remote, Pipelines(), 2)]
    assert sizes == [1, 1, 7, 6, 6, 6]
    for runner in ("DataflowRunner", "apache_beam.runners.dask.dask_runner.DaskRunner"):
        assert update.batches(local + remote, Pipelines(beam={"runner": runner}), 2) == [
            local + remote
        ]


def test_a_recipe_that_no_module_defines_reaches_every_stage(bench):
    class Doubled(Recipe):
        def mend(self, dataset, name):
            return dataset.assign(sst=dataset.sst.copy(data=2 * dataset.sst.values))

    recipe = Doubled(Ingest(name="own", source=Source(files=bench.put("a.nc", sst([1, 2])))))
    found = update.Survey(recipe, {file.url: (file, None) for file in recipe.files()}, None)
    assert first_cell(bench.load(update.ingest(found, bench.root, Pipelines()))) == [2, 4]


@pytest.mark.parametrize(
    ("beam", "message"),
    [
        ({"runner": "DataflowRunner"}, "cannot reach a folder"),
        ({"runner": "Dusk"}, "Unexpected pipeline runner: Dusk.*Check `ingest.beam`"),
    ],
)
def test_a_runner_that_cannot_work_says_why(bench, beam, message):
    with pytest.raises(TradewindError, match=message):
        bench.ingest(files=bench.put("a.nc", sst([1])), pipelines=Pipelines(beam=beam))
