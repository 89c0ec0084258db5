import dataclasses

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.blocking_case import contrack
from tests.diagnostics.blocking.maps import (
    LAT,
    as_days,
    assert_same_events,
    calm,
    daily,
    random,
    track,
)
from tradewind.diagnostics.blocking import days, tracker
from tradewind.diagnostics.blocking.anomalies import Anomalies
from tradewind.diagnostics.blocking.contours import components
from tradewind.diagnostics.blocking.detection import detect
from tradewind.diagnostics.blocking.settings import BlockingSettings

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=5)


def test_contracks_own_field_gives_its_published_counts(data):
    found = track(data / "z500" / "contrack_anom_test.nc", 150)
    assert (found.event.size, found.event_day.size) == (3, 28)
    assert np.count_nonzero(found.event_id) == 77_287


@given(
    seeds,
    st.sampled_from([0.7, 1.2, 2.5]),
    st.sampled_from([50, 100, 150]),
    st.sampled_from([0, 0.25, 0.5, 0.5, 0.7, 0.9]),
    st.integers(1, 6),
)
def test_cells_and_events_equal_contracks(seed, width, threshold, overlap, persistence):
    # A pole's row has no area, so there ConTrack's own result changes with the order of rows.
    field = random(seed, 20, width)[:, 1:-1]
    field[:, :, 0] = 0
    ours = track(field, threshold, overlap=overlap, persistence=persistence)
    theirs = contrack(field, threshold, overlap, persistence)
    assert_same_events(ours.event_id.values, theirs.ds.flag.values)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_life_cycles_equal_contracks():
    field = random(1, 30)
    field[:, :, 0] = 0
    ours = track(field, 150)
    theirs = contrack(field, 150).run_lifecycle("flag", "anomaly")
    columns = [name for name in ours.data_vars if name.startswith("track_")]
    ours = ours[columns].to_pandas().round({"track_intensity": 2})
    ours = ours.sort_values(["track_time", "track_intensity", "track_size"])
    theirs = theirs.sort_values(["Date", "Intensity", "Size"])
    assert len(ours) == len(theirs) > 50
    np.testing.assert_allclose(ours.track_size, theirs.Size, atol=0.01)
    np.testing.assert_allclose(ours.track_intensity, theirs.Intensity, atol=0.011)
    # ConTrack gives the cell at or before the centre.
    np.testing.assert_allclose(ours.track_lat, theirs.Latitude + 2.5, atol=2.51)
    narrow = np.abs(theirs.Latitude.values) < 75
    np.testing.assert_allclose(ours.track_lon[narrow], theirs.Longitude[narrow] + 2.5, atol=3)


@pytest.mark.parametrize("shift", [0, 20, 3])
def test_a_block_across_the_seam_is_one_event(shift):
    field = calm(12)
    field[2:9, 28:32, [0, 1, 2, -3, -2, -1]] = 200
    field[4, 30, 0] = 260
    found = track(field.roll(lon=shift))
    assert found.duration.values.tolist() == [7] and found.peak_intensity == 260
    assert np.count_nonzero(found.event_id) == 168
    assert found.centre_lon.item() == pytest.approx((shift * 5 - 2.5) % 360, abs=0.02)
    assert found.sector.item() == ("other" if shift == 20 else "Euro-Atlantic")
    band = np.diff(np.sin(np.radians([47.5, 67.5]))) * np.radians(30) * 6371**2
    assert found["size"].item() == pytest.approx(band.item(), rel=0.005)


def test_a_block_that_stands_still_passes_an_overlap_of_one():
    field = calm(7)
    field[1:6, 1:-1:2, 5:8] = 200
    assert track(field, overlap=1).duration.values.tolist() == [5] * 18


def test_cells_that_meet_at_a_corner_on_the_seam_are_one_contour():
    field = calm(7)
    field[1:6, 28, 0] = field[1:6, 29, -1] = 200
    assert track(field).event.size == 1


def test_the_edges_of_a_region_do_not_meet_but_its_halves_at_greenwich_do():
    field = calm(7).assign_coords(lon=np.arange(-180, 180, 5.0)).sel(lon=slice(-60, 60))
    field[1:6, 28, [0, 11, 12, -1]] = 200
    found = track(field)
    assert sorted(found.centre_lon.values) == pytest.approx([60, 300, 357.5], abs=0.01)
    assert (found.event_id[3, 28].sel(lon=[60, 300, 355, 0]) > 0).all()
    xr.testing.assert_allclose(found.frequency, 100 * (found.event_id > 0).mean("time"))


@few
@given(seeds, st.integers(1, 71))
def test_rolling_longitude_changes_nothing(seed, shift):
    field = random(seed)
    plain, rolled = track(field), track(field.roll(lon=shift))
    assert_same_events(rolled.event_id.roll(lon=-shift).values, plain.event_id.values)
    for name in ("duration", "size", "mean_intensity", "peak_intensity", "centre_lat"):
        np.testing.assert_allclose(np.sort(rolled[name]), np.sort(plain[name]), atol=1e-3)
    moved = field.roll(lon=shift, roll_coords=True)
    xr.testing.assert_identical(
        track(moved.assign_coords(lon=(moved.lon + 180) % 360 - 180)), plain
    )


@few
@given(seeds)
def test_flipping_latitude_changes_nothing(seed):
    field = random(seed)
    plain = track(field)
    xr.testing.assert_equal(track(field[:, ::-1].transpose("lon", "time", "lat")), plain)
    mirrored = track(field[:, ::-1].assign_coords(lat=LAT))
    assert_same_events(mirrored.event_id.values[:, ::-1], plain.event_id.values)


@few
@given(seeds, st.integers(1, 90), st.integers(1, 9), st.integers(1, 2000))
def test_chunking_changes_nothing(seed, part, block, batch):
    heights = as_days(random(seed, 420)[:, 24:, :30].drop_isel(time=[50, 200, 202]) + 5500)
    total = heights.time.size

    def found(record):
        anomalies = Anomalies.of(record, BlockingSettings())
        return detect(anomalies, BlockingSettings(), np.ones(total, bool))[0].dataset()

    expected = found(heights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(days, "_BLOCK_CELLS", block * 13 * 30)
        patch.setattr(tracker, "_BATCH", batch)
        parts = [slice(start, start + part) for start in range(0, total, part)]
        xr.testing.assert_identical(found(dataclasses.replace(heights, parts=parts)), expected)
    assert expected.event.size > 10


@few
@given(seeds, st.integers(8, 25), st.integers(1, 5))
def test_the_two_sides_of_a_gap_are_separate_records(seed, start, length):
    field = random(seed)
    before, after = field[:start], field[start + length :]
    found, first, second = map(track, (xr.concat([before, after], "time"), before, after))
    later = second.event_id.where(second.event_id == 0, second.event_id + first.event.size)
    assert np.array_equal(found.event_id, np.concatenate([first.event_id, later]))
    assert found.truncated.values.tolist() == [*first.truncated.values, *second.truncated.values]


def test_february_does_not_join_the_next_december():
    field = calm(456, start="2000-12-01")
    field.loc["2001-02-26":"2001-12-03", 60, 100] = 200
    assert track(field).duration.values.tolist() == [281]
    assert not track(field[field.time.dt.season == "DJF"]).event_id.any()


def test_a_winter_takes_the_december_before_it_and_partial_ones_are_dropped():
    field = calm(731)
    field.loc["2000-01-10":"2000-01-20", 60, 100] = 200
    field.loc["2000-11-27":"2000-12-02", 60, 200] = 200
    field.loc["2001-12-10":"2001-12-20", 60, 300] = 200
    found = track(field, season="djf")
    assert np.array_equal(found.time, pd.date_range("2000-12-01", "2001-02-28"))
    assert (found.event.item(), found.duration.item(), found.days_counted.item()) == (1, 6, 2)
    assert found.event_id.max() == 1
    assert found.frequency.sum() == found.frequency.sel(lat=60, lon=200) == pytest.approx(200 / 90)
    assert "incomplete DJF of 1999, 2001" in found.notes


def test_maps_are_the_same_however_they_are_indexed():
    field = random(3)
    expected = track(field).event_id.values
    for key in (5, (slice(3, 30, 4), 30), ([7, 2], slice(None, None, -1)), (..., [9, 4]), slice(0)):
        assert np.array_equal(track(field).event_id[key], expected[key])


def test_merging_blocks_are_one_event_and_a_jump_ends_one():
    values = np.zeros((9, 37, 72))
    values[1:8, 30, [10, 11, 12, 14, 15, 16]] = values[5:8, 30, 13] = 200
    values[1:4, 20, 10:20] = values[4:8, 20, 17:27] = 200
    found = track(daily(values), persistence=3)
    # Day 3 overlaps day 4 by 30%, so it goes; day 4 then has no day before to fail against.
    assert found.duration.values.tolist() == [7, 4]


@given(seeds, st.integers(0, 400))
def test_components_are_scipys(seed, edges):
    links = tuple(np.random.default_rng(seed).integers(300, size=(2, edges)))
    graph = coo_array((np.ones(edges), links), shape=(300, 300))
    assert np.array_equal(components(links, 300), connected_components(graph, directed=False)[1])
