"""What the reader refuses or corrects for a command it does for a recipe, also in old roots."""

from contextlib import contextmanager

import numpy as np
import pytest

from tests.recipes.bench import first_cell, months, sst
from tradewind.climate import missing, record, timeline
from tradewind.errors import TradewindError
from tradewind_recipes import audit


def stamped_at_end(values, first="2000-01"):
    dataset = sst(values, first)
    ends = ("time", dataset.time_bnds.values[:, 1], dataset.time.attrs)
    return dataset.assign_coords(time=ends).drop_vars("time_bnds")


def test_a_source_says_its_stamps_once_for_fetched_and_for_kept_steps(bench):
    files = [bench.put("a.nc", stamped_at_end(range(1, 13)))]
    with pytest.raises(TradewindError, match="`stamps` in Python and in a source"):
        bench.ingest(files=files)
    bench.ingest(files=files, stamps="end")
    files.append(bench.put("b.nc", stamped_at_end([13], "2001-01")))
    field = bench.load(bench.ingest(files=files, stamps="end"))
    assert (months(field)[::12], first_cell(field)[::12]) == (["2000-01", "2001-01"], [1, 13])


def test_a_new_month_is_compared_with_the_stored_ones(bench, monkeypatch):
    monkeypatch.setattr(record, "_BLOCK_CELLS", 4)  # each step is a chunk, so tasks share none
    files = [bench.put("a.nc", sst(26 + np.arange(16) / 10))]
    good = bench.ingest(files=files)
    files.append(bench.put("b.nc", sst([0.4], "2001-05")))
    with pytest.raises(TradewindError, match=r"b\.nc: the step of 2001-05-01 breaks"):
        bench.ingest(files=files)
    assert bench.latest() == good


def test_a_month_that_two_files_hold_outlives_either(bench):
    files = [bench.put("a.nc", sst([1, 2])), bench.put("b.nc", sst([2, 3], "2000-02"))]
    assert first_cell(bench.load(bench.ingest(files=files))) == [1, 2, 3]
    bench.put("a.nc", sst([1]))
    assert first_cell(bench.load(bench.ingest(files=files))) == [1, 2, 3]


@contextmanager
def earlier_reader():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audit, "READER_VERSION", 1)
        patch.setattr(timeline, "settle", lambda axes, _: (axes, set()))
        patch.setattr(missing, "mask_tropical_zeros", lambda *_: False)
        patch.setattr(missing, "zero_land", lambda *_: None)
        yield


def test_own_files_are_read_again_once_and_keep_their_release_if_they_agree(bench):
    bench.put("clean.nc", sst([1, 2]))
    bench.put("run.h0.2000-01.nc", stamped_at_end([1, 2]))
    clean, late = str(bench.folder / "clean.nc"), f"{bench.server.url}/run.h0.2000-01.nc"
    with earlier_reader():
        before = bench.ingest("clean", files=clean)
        assert bench.ingest("late", files=late).first[:7] == "2000-02"
    assert bench.survey("clean", files=clean).only_confirming
    assert bench.ingest("clean", files=clean) == before
    assert months(bench.load(bench.ingest("late", files=late))) == ["2000-01", "2000-02"]
    assert (
        bench.survey("clean", files=clean).reason is bench.survey("late", files=late).reason is None
    )


@pytest.mark.parametrize("cell", [26, 0])
def test_a_providers_files_are_fetched_again_only_if_their_copy_shows_a_fault(bench, cell):
    url = bench.put("sst.mnmean.nc", sst([[[cell, 27], [27, 27]]] * 2))
    with earlier_reader():
        bench.ingest("ersstv5", url=url)
    bench.downloads()
    field = bench.load(bench.ingest("ersstv5", url=url))
    assert bench.downloads() == ([] if cell else ["sst.mnmean.nc"])
    np.testing.assert_equal(first_cell(field), [cell or np.nan] * 2)
