import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import simpson

from tests.fields import make_field
from tradewind import TradewindError
from tradewind.climate.grids import Grid
from tradewind.pacemaker.emulator import Cells
from tradewind.pacemaker.forcing import on_cells
from tradewind.pacemaker.masks import BoxMask, FileMask, cesm2_mask, map_on_cells, pacific_mask
from tradewind.pacemaker.nudging import Nudging
from tradewind.pacemaker.target import Target

NOW = np.datetime64("2000-01-10")


def assert_weights(mask, places):
    assert mask(*np.array(list(places), float).T).tolist() == list(places.values())


def cells(*places):
    lat, lon = np.array(places, float).T
    return Cells(lat, lon, np.ones(len(places), bool))


def test_the_pacific_masks_have_their_tapers_and_leave_the_atlantic_alone():
    atlantic = {(12, 282): 0, (0, 330): 0, (19, 266): 0, (0, 5): 0}
    paper = {(0, 220): 1, (-10, 275): 1, (15, 200): 0.5, (20, 200): 0}
    cesm2 = {(15, 180): 1, (17.5, 220): 0.5, (0, 150): 1, (10, 160): 0}
    assert_weights(pacific_mask, paper | atlantic)
    assert_weights(cesm2_mask, cesm2 | atlantic)


def test_a_box_may_cross_greenwich_and_taper():
    box = {"south": -5, "north": 5, "west": -20, "east": 10}
    assert_weights(BoxMask(**box), {(0, 340): 1, (5, 10): 1, (0, 11): 0, (6, 0): 0, (0, 180): 0})
    assert_weights(BoxMask(**box, taper=4), {(0, 0): 1, (7, 0): 0.5, (0, 338): 0.5, (7, 12): 0.25})


def test_a_step_of_the_time_scale_blends_by_the_mask_and_longer_steps_repeat_it():
    mask, target = np.array([0, 0.5, 1]), Target(lambda _: np.ones(3))
    np.testing.assert_allclose(Nudging(mask, target, days=2)(np.zeros(3), NOW, 2), mask)
    np.testing.assert_allclose(Nudging(mask, target)(np.zeros(3), NOW, 4), [0, 0.75, 1])
    np.testing.assert_allclose(Nudging(mask, target, days=8)(np.zeros(3), NOW, 2), mask / 4)
    np.testing.assert_allclose(Nudging(mask, target, days=0)(np.zeros(3), NOW, 2), [0, 1, 1])


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
def test_tensors_are_nudged_as_arrays_are_and_stay_on_their_device(dtype):
    nudging = Nudging(np.array([0, 0.5, 1]), Target(lambda _: np.full(3, 28.0)))
    sst = torch.full((2, 3), 20, dtype=dtype, requires_grad=True)
    nudged = nudging(sst, NOW, 2)
    assert nudged.dtype == dtype and nudged.tolist() == [pytest.approx([20, 24, 28])] * 2
    assert torch.autograd.grad(nudged.sum(), sst)[0][0].tolist() == [1, 0.5, 0]
    assert nudging(sst.to("meta"), NOW, 2).device.type == "meta"
    assert nudging(xr.DataArray(np.full(3, 20.0)), NOW, 2).values == pytest.approx([20, 24, 28])


@given(st.lists(st.floats(-5, 35), min_size=12, max_size=12), st.integers(-2000, 4000))
def test_targets_are_continuous_and_the_default_keeps_each_months_mean(means, number):
    month = np.datetime64(number, "M")
    start, end = (month + np.arange(2)).astype("datetime64[s]")
    times = start + (end - start) * np.arange(5) // 4
    for kind in ("linear", "mean-preserving"):
        target = Target(lambda n: np.array(means[n % 12]), kind)
        assert target(end - 1) == pytest.approx(target(end), abs=1e-3)
        mean = simpson([target(time) for time in times], dx=0.25)
        assert mean == pytest.approx(target.mean(month), abs=1e-6)
    assert mean == pytest.approx(means[number % 12], abs=1e-6)


def test_land_is_filled_along_longitude_and_interpolation_wraps_around():
    grid = Grid(np.arange(-80.0, 81, 10), np.arange(5.0, 360, 10))
    lat, lon = grid.points
    values = lat + abs(lon - 185) / 10
    values[(lon > 20) & (lon < 60)] = values[-1] = np.nan
    places = cells((12, 101), (0, 40), (0, 0), (85, 185))
    found = on_cells(values, grid, places, np.array([True, False, True, True]))
    np.testing.assert_allclose(found, [20.4, 14.5, 17.5, 70])


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: mask,
        lambda mask: mask.rename(lat="Latitude", lon="Longitude").T[:, ::-1],
        lambda mask: mask.assign_coords(lon=mask.lon - 360).where(lambda moved: moved > 0),
        lambda mask: (mask > 0).expand_dims(time=[0]),
        lambda mask: mask.rename("sst").assign_attrs(units="fraction").astype("int8"),
    ],
)
def test_a_regional_mask_file_reads_the_same_however_it_was_saved(saved, tmp_path):
    mask = make_field(1, [-10, 0, 10], [190, 200, 210, 220], name="m")[0].drop_vars("time").copy()
    mask[0] = 0
    saved(mask.drop_attrs()).to_netcdf(path := tmp_path / "mask.nc")
    places = cells((-5, 200), (10, 215), (0, 100), (0, 225), (15, 200), (50, 200))
    assert map_on_cells(FileMask(file=str(path)).read(), places).tolist() == [0.5, 1, 0, 0, 0, 0]


def test_the_error_for_a_bad_mask_file_names_the_cause(tmp_path):
    mask, path = make_field(1, [-10, 0, 10], [190, 200, 210])[0], tmp_path / "mask.nc"
    with pytest.raises(TradewindError, match=r"mask\.nc: not found"):
        FileMask(file=str(path)).read()
    xr.Dataset({"a": mask * 100, "b": mask}).to_netcdf(path)
    with pytest.raises(TradewindError, match="holds 2 maps"):
        FileMask(file=str(path)).read()
    with pytest.raises(TradewindError, match="'a' runs from 100 to 100"):
        FileMask(file=str(path), variable="a").read()
