"""An existing pangeo-forge pipeline that ends in `StoreToTradewind`."""

import apache_beam as beam
import numpy as np
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from pangeo_forge_recipes.patterns import ConcatDim, FilePattern, MergeDim
from pangeo_forge_recipes.patterns import pattern_from_file_sequence as sequence

from tests.commands import named, update
from tests.recipes.bench import first_cell, months, sst
from tradewind.errors import TradewindError
from tradewind.synthetic.world import World
from tradewind_recipes.pangeo_forge import OpenURLWithFSSpec, OpenWithXarray, StoreToTradewind
from tradewind_recipes.pipeline import DASK_RUNNER


def store(bench, pattern, change=None, options=None, opening=None, **settings):
    flags = [f"--{k}={v}" for k, v in ({"runner": "FnApiRunner"} | (options or {})).items()]
    pipeline = beam.Pipeline(options=PipelineOptions(flags))
    files = pipeline | beam.Create(pattern.items()) | OpenURLWithFSSpec(**opening or {})
    files |= OpenWithXarray(file_type=pattern.file_type)
    if change:
        files |= beam.MapTuple(lambda index, dataset: (index, change(dataset)))
    files | StoreToTradewind(store_name="own.zarr", target_root=bench.path, **settings)
    job = pipeline.run()
    try:
        job.wait_until_finish()
    finally:
        if hasattr(job, "client"):
            job.client.close()


def saved(bench, name, dataset, **encoding):
    dataset.to_netcdf(path := bench.folder / name, encoding=encoding)
    return str(path)


@pytest.mark.parametrize("runner", ["here", "processes", "dask"])
def test_the_inputs_that_corrupt_store_to_zarr_give_their_true_values(bench, request, runner):
    """Two packings, a reversed grid, two calendars, and files out of order."""
    packed = {"dtype": "int16", "_FillValue": -32768}
    january = sst([[[20.25], [21.25]]])
    february = sst([[[28.25], [27.25]]], "2000-02", lat=(1.0, -1.0)).drop_vars("time_bnds")
    february["time"] = "time", [45.0], {"units": "days since 2000-01-01", "calendar": "360_day"}
    files = [
        saved(bench, "b.nc", february, sst=packed | {"scale_factor": 0.002, "add_offset": 28}),
        saved(bench, "a.nc", january, sst=packed | {"scale_factor": 0.001, "add_offset": 20}),
    ]
    options = {
        "here": dict,
        "processes": lambda: {"direct_running_mode": "multi_processing", "direct_num_workers": 2},
        "dask": lambda: request.getfixturevalue("dask_cluster") | {"runner": DASK_RUNNER},
    }[runner]()
    # With a limit, pangeo-forge's transforms run in a stage of their own, before any of ours.
    store(bench, sequence(files, "time"), options=options, opening={"max_concurrency": 2})
    field = bench.load(dataset := bench.latest())
    assert months(field) == ["2000-01", "2000-02"]
    np.testing.assert_allclose(field[:, :, 0], [[20.25, 21.25], [27.25, 28.25]], atol=1e-4)
    assert [file.url for file in dataset.files] == sorted(files)
    assert not list(bench.path.glob("scratch/*"))


def test_a_second_run_makes_a_release_only_if_values_change_and_pass_the_checks(bench):
    pattern = sequence([saved(bench, "a.nc", sst([1, 2, 3]))], "time")

    def warmer(by):
        return lambda dataset: dataset.assign(sst=dataset.sst.copy(data=dataset.sst.values + by))

    store(bench, pattern, warmer(1))
    first = bench.latest()
    store(bench, pattern, warmer(1))
    with pytest.raises(Exception, match=r"own: .*a\.nc: .*outside the physical range"):
        store(bench, pattern, warmer(90))
    with pytest.raises(Exception, match="shrank"):
        store(bench, pattern, lambda dataset: dataset.isel(time=[0, 1]))
    assert bench.latest() == first and len(list(bench.path.rglob("*.zarr"))) == 1
    store(bench, pattern, warmer(np.array([1, 1, 2])[:, None, None]))
    assert (bench.latest().release, bench.latest().revised) == ("000002", ["2000-03"])
    assert first_cell(bench.load(first)) == [2, 3, 4]


def test_the_whole_record_dates_means_that_are_stamped_at_their_end(bench):
    def stamped_at_end(values, first):
        dataset = sst(values, first)
        ends = dataset.time.copy(data=dataset.time_bnds.values[:, 1])
        return dataset.drop_vars("time_bnds").assign_coords(time=ends)

    years = [stamped_at_end(range(n, n + 12), f"{1999 + n}-01") for n in (1, 2)]
    files = [saved(bench, f"{n}.nc", year) for n, year in enumerate(years)]
    store(bench, sequence(files, "time"), stamps="end", years=(2000, 2000))
    assert first_cell(bench.load(bench.latest())) == list(range(1, 13))


@pytest.mark.parametrize(
    ("dims", "variable", "expected"),
    [
        ("combine_dims", None, {"a/sst": 1, "a/tos": 2, "b/sst": 3, "b/tos": 4}),
        ("combine_dim_keys", None, {"1/sst": 1, "1/tos": 2, "2/sst": 3, "2/tos": 4}),
        ("combine_dims", "tos", {"a": 2, "b": 4}),
    ],
)
def test_members_and_variables_become_parts(bench, dims, variable, expected):
    def address(member, name, time):
        value = 1 + 2 * (member == "b") + (name == "tos")
        return saved(bench, member + name, sst([value]).rename(sst=name))

    merged = ConcatDim("member", "ab"), MergeDim("name", ["sst", "tos"])
    pattern = FilePattern(address, *merged, ConcatDim("time", [0]))
    store(bench, pattern, combine_dims=getattr(pattern, dims), variable=variable)
    parts = bench.parts("own", stored=list(expected))
    found = {part.name: first_cell(bench.load(bench.latest(part.name))) for part in parts}
    assert found == {f"own/{name}": [value] for name, value in expected.items()}
    assert len(list(bench.path.rglob("latest.json"))) == len(expected)


def test_an_update_uses_the_stored_dataset_which_equals_our_own_ingest(bench, tmp_path):
    world = World(ocean_spacing=1, air_spacing=15)
    field = world.sst(world.observed("ssp585"), (2000, 2000))
    file = saved(bench, "sst.nc", field.to_dataset())
    (config := tmp_path / "ours.yaml").write_text("sources: {own: {stored: true}}")
    assert "Run the pipeline that stores it" in update(config, bench.path).steps["own"].reason
    store(bench, sequence([file], "time"), grid="pacific")
    scheduler = update(config, bench.path)
    assert named(scheduler, "current") == {"own"}
    ours = bench.ingest("ours", files=file, grid="pacific")
    assert scheduler.results.datasets["own"].content() == ours.content()


def test_a_parameter_of_store_to_zarr_that_has_no_meaning_is_refused(bench):
    with pytest.raises(TradewindError, match=r"takes no `target_chunks`\. Remove it"):
        StoreToTradewind("own", bench.path, target_chunks={"time": 1})
    with pytest.raises(TradewindError, match="grid: Input should be 'pacific'"):
        StoreToTradewind("own", bench.path, grid="Atlantic")
