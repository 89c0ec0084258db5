"""A cloud store's objects are fetched once each, and reading ahead changes no value."""

from collections import Counter

import numpy as np
import pytest
import xarray as xr

from tests.recipes.cmip6.runs import HISTORICAL, PAST, find, ingested, run
from tradewind.climate import read_ahead, record
from tradewind.climate.reader import open_record
from tradewind.errors import TradewindError
from tradewind_recipes import large_chunks
from tradewind_recipes.web_zarr import open_web_zarr


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Treat tiny maps as a 1-degree ocean is treated: in blocks of 37 months, and large chunks."""
    monkeypatch.setattr(large_chunks, "SMALLEST_CHUNK", 1)
    monkeypatch.setattr(record, "_BLOCK_CELLS", 37 * 6)
    monkeypatch.setattr(read_ahead, "_SMALLEST_SLAB", 1)


def varying():
    dataset = run("historical")
    dataset.tos.values[:] += np.random.default_rng(0).random(dataset.tos.shape)
    return dataset


def test_the_search_and_the_ingest_fetch_each_object_once(provider, server, root):
    provider.in_cloud(truth := varying())
    _, field = ingested(find(provider.settings, root, HISTORICAL).ingest(PAST, None), root)
    np.testing.assert_array_equal(field, truth.tos)
    counts = Counter(path for _, path in server.requests if "/v20190101/" in path)
    assert sum("/tos/gn/v20190101/tos/" in path for path in counts) == 10
    assert {path: count for path, count in counts.items() if count > 1} == {}


def test_no_chunk_beyond_the_years_is_fetched(provider, server, root):
    provider.in_cloud(varying())
    ingest = find(provider.settings, root, HISTORICAL).ingest(PAST, None)
    source = ingest.source.model_copy(update={"years": (1870, 1900)})
    ingested(ingest.model_copy(update={"source": source}), root)
    chunks = sorted(path[-5:] for _, path in server.requests if "/v20190101/tos/" in path)
    assert chunks == ["1.0.0", "2.0.0"]


@pytest.mark.parametrize(
    ("status", "kept", "message"),
    [(403, 0, "HTTP 403"), (404, 0, "holds no data"), (200, -9, "tos/3.0.0 is incomplete")],
)
def test_a_chunk_that_fails_ahead_of_need_is_reported(
    provider, server, served, root, status, kept, message
):
    chunk = provider.in_cloud(varying()) / "tos/3.0.0"
    reply = status, {}, chunk.read_bytes()[:kept]
    server.routes[f"/{chunk.relative_to(served)}"] = lambda _: reply
    with pytest.raises(TradewindError, match=message):
        ingested(find(provider.settings, root, HISTORICAL).ingest(PAST, None), root)


def test_any_part_of_a_web_store_equals_zarrs_own_reading(server, served):
    random = np.random.default_rng(0)
    values = random.random((9, 4, 6, 7), np.float32)
    truth = xr.DataArray(np.where(values < 0.2, np.nan, values), dims=list("tzyx"), name="v")
    encoding = {"v": {"chunks": (4, 4, 5, 7), "_FillValue": 1e20}}
    truth.to_zarr(served / "v.zarr", zarr_format=2, encoding=encoding)
    found = open_web_zarr(f"{server.url}/v.zarr", "any").v
    for _ in range(40):
        ends = (sorted(random.choice(size + 1, 2, replace=False)) for size in truth.shape)
        kinds = ((a, slice(a, b), slice(a, b), slice(a, b, 2), [b - 1, a]) for a, b in ends)
        key = tuple(choices[random.integers(5)] for choices in kinds)
        np.testing.assert_array_equal(found[key], truth[key])


@pytest.mark.parametrize("seed", range(8))
def test_any_chunks_order_and_batches_give_the_stored_values(tmp_path, seed):
    random = np.random.default_rng(seed)
    truth = varying().isel(time=slice(400))
    cut, paths = int(random.integers(20, 380)), []
    for part in (slice(cut), slice(399, cut - 1, -1) if seed % 2 else slice(cut, None)):
        paths.append(str(tmp_path / f"{len(paths)}.zarr"))
        chunks = {"tos": {"chunks": (int(random.integers(5, 150)), 1, 3)}}
        truth.isel(time=part).to_zarr(paths[-1], zarr_format=2, encoding=chunks)
    with open_record(paths) as opened:
        batches = opened.batches(int(random.integers(1, 4)))
        blocks = [block for batch in batches for block in opened.blocks(batch)]
    np.testing.assert_array_equal(xr.concat(blocks, "time"), truth.tos)
