import dask
import numpy as np
import pytest
import xarray as xr

from tests.climate.test_reader import CLEAN, same
from tests.fields import save
from tradewind import TradewindError
from tradewind.cli_support import options
from tradewind.climate.indices import sst_index
from tradewind.climate.members import map_members, share_selection
from tradewind.climate.monthly_reader import read_index
from tradewind.climate.reader import open_record, read


def ensemble(name, labels):
    runs = xr.concat([CLEAN + n for n in range(len(labels))], name)
    return runs.assign_coords({name: labels}).assign_attrs(CLEAN.attrs)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("member", [3, 4]),
        ("member_id", ["r2i1p1f1", "r1i1p1f1"]),
        ("number", [0, 1]),
        ("M", ["1", "2"]),
    ],
)
def test_a_member_axis_is_kept_or_picked_along(tmp_path, name, labels):
    path = save(ensemble(name, labels).transpose("time", ...), tmp_path / "a.nc")
    field = read(path)
    assert field.dims == ("member", "time", "lat", "lon")
    assert field.member.values.tolist() == labels
    same(field.isel(member=1, drop=True), CLEAN + 1)
    for axis in (name, "member"):
        same(read(path, select={axis: str(labels[1])}), CLEAN + 1)
    with pytest.raises(TradewindError, match="has no member 9"):
        read(path, select={"member": "9"})
    with pytest.raises(TradewindError, match="--select member="), open_record(path):
        pass


def test_files_that_differ_in_their_variant_are_members(tmp_path):
    for number in (10, 2):
        for part, steps in enumerate([slice(12), slice(12, None)]):
            save((CLEAN + number)[steps], tmp_path / f"tos_r{number}i1p1f1_{part}.nc")
    field = read(tmp_path / "*.nc")
    assert field.member.values.tolist() == ["r2i1p1f1", "r10i1p1f1"]
    same(field.isel(member=1, drop=True), CLEAN + 10)
    same(read(tmp_path / "*.nc", select={"member": "r2i1p1f1"}), CLEAN + 2)
    assert share_selection({"member": "r2i1p1f1"}, CLEAN, tmp_path / "*.nc") == [
        {},
        {"member": "r2i1p1f1"},
    ]


@pytest.mark.parametrize(
    ("case", "members"),
    [("b.e21.B{}.f09_g17.LE2-", ["1001.001", "1181.010"]), ("b.e11.B{}.f09_g16.", ["002", "101"])],
)
def test_the_files_of_a_cesm_large_ensemble_are_members(tmp_path, case, members):
    for number, member in enumerate(members):
        for compset, steps in {"HIST": slice(12), "SSP370": slice(12, None)}.items():
            name = f"{case.format(compset)}{member}.pop.h.SST.{steps.start}.nc"
            save((CLEAN + number)[steps], tmp_path / name)
    field = read(tmp_path / "*.nc")
    assert field.member.values.tolist() == members
    same(field.isel(member=1, drop=True), CLEAN + 1)
    for number, member in enumerate(members):
        select = options._selection(None, None, (f"member={member}",))
        same(read(tmp_path / "*.nc", select=select), CLEAN + number)


def test_a_cesm_run_that_continues_under_another_number_is_one_run(tmp_path):
    save(CLEAN[:12], tmp_path / "b.e21.BHIST.f09_g17.001.pop.h.SST.200001-200012.nc")
    save(CLEAN[12:], tmp_path / "b.e21.BSSP.f09_g17.101.pop.h.SST.200101-200112.nc")
    same(read(tmp_path / "*.nc"), CLEAN)


def test_members_of_different_lengths_are_padded_and_read_again(tmp_path):
    save(CLEAN, tmp_path / "r1i1p1f1.nc"), save(CLEAN[3:20], tmp_path / "r2i1p1f1.nc")
    field = read(tmp_path / "*.nc")
    assert field[1].notnull().all(["lat", "lon"]).sum() == 17
    xr.testing.assert_identical(read(field), field)


def test_any_axis_is_picked_by_text_and_a_wrong_one_is_refused():
    same(read(ensemble("model", ["A", "B"]), select={"model": "B"}), CLEAN + 1)
    same(read(ensemble("height", [0.1, 0.2]), select={"height": "0.2"}), CLEAN + 1)
    for axis in ("modle", "member"):
        with pytest.raises(TradewindError, match=f"no axis '{axis}'"):
            read(CLEAN, select={axis: "B"})


@pytest.mark.parametrize("grid", [None, "global"])
def test_dask_input_stays_lazy(grid):
    def refuse(*_, **__):
        raise AssertionError("computed")

    runs = ensemble("realization", [1, 2])
    with dask.config.set(scheduler=refuse):
        lazy = read(runs.chunk(time=5), grid=grid)
    xr.testing.assert_identical(lazy.compute(), read(runs, grid=grid))


def test_a_ready_series_is_an_index():
    series = ensemble("M", [1, 2]).isel(lat=0, lon=0, drop=True).drop_attrs()
    table = xr.Dataset({"nino3": series * 0.5, "Nino34": series})
    found = map_members(lambda member: read_index(member, sst_index("nino34"))[0], table, "nino34")
    np.testing.assert_array_equal(found, series)
    point, _ = read_index(CLEAN.isel(lat=[0], lon=[0]), sst_index("nino34"))
    np.testing.assert_array_equal(point, series[0])
