"""Values, dates and grids stay correct through masking, appending, revision and damage."""

import os

import numpy as np
import pytest
import xarray as xr
import zarr

from tests.providers.observation_files import arrange, count_time, netcdf
from tests.recipes.bench import first_cell, months, sst
from tradewind.errors import TradewindError


def test_the_ice_code_of_hadisst_is_masked(bench):
    ice = netcdf(sst([[[2, 4], [-1000, np.nan]]]), -1e30, classic=True, zipped=True)
    dataset = bench.ingest("hadisst", url=bench.put("HadISST_sst.nc.gz", ice))
    assert bench.load(dataset).mean() == 3.0
    assert dataset.corrections == ["undeclared missing codes were masked"]


def test_no_neighbour_of_ice_is_affected_by_regridding(bench):
    maps = xr.full_like(bench.site("hadisst").sst(1870)[:2], 2.0)
    maps.loc[:, 0, 200] = -1000
    content = netcdf(count_time(arrange(maps, "sst", "C"), "days", "1870-01-01"))
    stored = bench.load(bench.ingest("hadisst", url=bench.put("a.nc", content), grid="pacific"))
    assert (stored.min(), stored.max()) == pytest.approx((2, 2))


def test_final_and_preliminary_era5_are_not_summed(bench):
    versions = [[280, 281, np.nan], [np.nan, 281.2, 282]]
    air = bench.site("era5").air(1940)[:3]
    field = xr.zeros_like(air) + xr.DataArray(versions, {"expver": [1, 5], "time": air.time})
    content = netcdf(count_time(arrange(field, "t2m", "K"), "hours", "1900-01-01"))
    url = bench.put("era5.nc", content)
    dataset = bench.ingest("era5", files=url)
    kelvin = bench.load(dataset).mean(["lat", "lon"]).values + 273.15
    assert kelvin == pytest.approx([280, 281, 282], abs=1e-3)
    assert dataset.preliminary == ["2023-03"]
    assert bench.survey("era5", files=url).reason == "it holds preliminary months"


def test_preliminary_months_are_fetched_again(bench):
    _, settings = bench.publish("era5", error=0.5)
    first = bench.ingest("era5", **settings)
    assert first.preliminary == ["2024-01", "2024-02"]
    bench.server.orders.clear()
    bench.publish("era5", preliminary=0)
    second = bench.ingest("era5", **settings)
    assert [(order["year"], order["month"]) for order in bench.server.orders] == [
        (["2024"], ["01", "02"])
    ]
    assert (second.preliminary, second.revised) == ([], first.preliminary)
    change = (bench.load(second) - bench.load(first)).mean(["lat", "lon"])
    assert change.values == pytest.approx([0] * 12 + [-0.5] * 2, abs=1e-3)
    assert bench.survey("era5", **settings).reason is None


def test_added_steps_keep_their_dates(bench):
    def stamped(value, when, calendar):
        attrs = {"units": f"days since {when}", "calendar": calendar}
        return sst([value]).drop_vars("time_bnds").assign_coords(time=("time", [0], attrs))

    files = [bench.put("1.nc", stamped(1, "2000-01-16 12:00", "360_day"))]
    files += [bench.put("2.nc", stamped(2, "2000-02-15 00:00", "standard"))]
    bench.ingest(files=files)
    files += [bench.put("3.nc", stamped(3, "2000-03-16 12:00", "standard"))]
    dataset = bench.ingest(files=files)
    stored = xr.open_zarr(bench.path / "datasets/own" / dataset.zarr, chunks=None).sst
    assert (months(stored), first_cell(stored)) == (["2000-01", "2000-02", "2000-03"], [1, 2, 3])


def test_a_new_month_does_not_relabel_the_grid(bench):
    files = [bench.put("1.nc", sst([[[1], [2]]]))]
    bench.ingest(files=files)
    files += [bench.put("2.nc", sst([[[2], [1]]], "2000-02", lat=(1.0, -1.0)))]
    stored = bench.load(bench.ingest(files=files))
    assert stored.sel(lat=-1, lon=0).values.tolist() == [1, 1]
    with pytest.raises(TradewindError, match="differ in their grid"):
        bench.ingest(files=[*files, bench.put("3.nc", sst([1], "2000-03", lat=(-2.0, 2.0)))])


def test_packed_files_keep_their_values(bench):
    def packed(month, value, scale, offset):
        dataset = sst([value], f"2000-0{month}").rename(sst="index")
        dataset["index"].attrs["units"] = "1"
        packing = {"scale_factor": scale, "add_offset": offset, "_FillValue": -32767}
        dataset["index"].encoding = packing | {"dtype": "int16"}
        return bench.put(f"{month}.nc", dataset)

    files = [packed(1, 280.25, 0.001, 280.0), packed(2, 300.25, 0.002, 300.0)]
    bench.ingest(files=files)
    stored = bench.load(bench.ingest(files=[*files, packed(3, 320, 0.001, 320.0)]))
    assert (first_cell(stored), stored.dtype) == ([280.25, 300.25, 320], np.float32)


def test_a_chunk_missing_from_the_source_is_an_error(bench):
    path = bench.folder / "a.zarr"
    sst([1, 2, 3, 10]).to_zarr(path, zarr_format=2, encoding={"sst": {"chunks": (1, 2, 2)}})
    (path / "sst" / "3.0.0").unlink()
    with pytest.raises(TradewindError, match="2000-04-01 holds no data"):
        bench.ingest(files=str(path))
    assert bench.latest() is None


@pytest.mark.parametrize("damage", ["lost", "altered"])
def test_a_damaged_store_is_neither_read_nor_copied_to_the_next_release(bench, damage):
    files = [bench.put("1.nc", sst([1, 2, 3, 10]))]
    dataset = bench.ingest(files=files)
    assert bench.load(dataset).mean() == 4.0
    store = bench.path / "datasets/own" / dataset.zarr
    if damage == "lost":
        (store / "sst" / "0.0.0").unlink()
    else:
        zarr.open_array(store / "sst", mode="r+", zarr_format=2)[3] = 2
    files.append(bench.put("2.nc", sst([5], "2000-05")))
    with pytest.raises(TradewindError, match="damaged"):
        bench.ingest(files=files)
    with pytest.raises(TradewindError, match="damaged"):
        bench.load(dataset)
    assert bench.load(bench.ingest(files=files)).mean() == pytest.approx(4.2)


def test_a_repeated_update_changes_nothing(bench):
    files = [bench.put("feb.nc", sst([2], "2000-02")), bench.put("jan.nc", sst([1]))]
    bench.ingest(files=files)
    files += [bench.put("mar.nc", sst([3], "2000-03"))]
    dataset, stored = bench.ingest(files=files), sorted(bench.path.rglob("*"))
    assert bench.ingest(files=files) == dataset
    assert sorted(bench.path.rglob("*")) == stored
    field = bench.load(dataset)
    assert (months(field), first_cell(field)) == (["2000-01", "2000-02", "2000-03"], [1, 2, 3])


@pytest.mark.parametrize("place", ["local", "served"])
def test_a_revised_file_of_the_same_size_is_read(bench, place):
    path = bench.folder / "a.nc"
    url = str(path) if place == "local" else f"{bench.server.url}/a.nc"
    datasets = []
    for value in (1, 9):
        path.write_bytes(netcdf(sst([value]), classic=True))
        if place == "local":
            os.utime(path, (1.7e9, 1.7e9))
        datasets.append(bench.ingest(files=url))
    assert [first_cell(bench.load(dataset)) for dataset in datasets] == [[1], [9]]
    assert datasets[0].content() != datasets[1].content()
