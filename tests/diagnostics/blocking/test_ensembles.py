"""Ensembles, selections and the formats of the output."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from tests.diagnostics.blocking.maps import random, track
from tradewind import TradewindError
from tradewind.diagnostics.blocking.api import blocking, blocking_events
from tradewind.diagnostics.blocking.cli import blocking as command

LABELS = ["r1i1p1f1", "r2i1p1f1", "r10i1p1f1"]


@pytest.fixture(scope="module")
def runs():
    """The second has no blocks, and the third starts later and ends later."""
    return [random(0), random(1) / 1000, random(2, start="2000-01-11")]


@pytest.fixture(scope="module")
def folder(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("members")
    for label, run in zip(LABELS, runs, strict=True):
        run.to_netcdf(folder / f"zg_day_{label}.nc")
    return folder


def invoke(arguments):
    done = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def test_each_member_has_the_blocks_that_it_has_alone(runs, folder):
    found, earlier = track(f"{folder}/zg*.nc"), 0
    assert found.member.values.tolist() == LABELS and found.time.size == 50
    for label, run in zip(LABELS, runs, strict=True):
        own, alone = found.sel(member=label), track(run)
        xr.testing.assert_equal(own.frequency.drop_vars("member"), alone.frequency)
        expected = alone.event_id.where(alone.event_id == 0, alone.event_id + earlier)
        assert np.array_equal(own.event_id, expected.reindex(time=own.time, fill_value=-1))
        table = blocking_events(own)
        assert (table.member == label).all()
        assert table.track.tolist() == blocking_events(alone).track.tolist()
        assert table.index.tolist() == (alone.event.values + earlier).tolist()
        earlier += alone.event.size
    assert earlier == found.event.size > 10


@pytest.mark.parametrize(
    "key", [(0, 3), (slice(None), slice(None), 30, 5), ([2, 0], [45, 3], [9, 30]), (2, 20, 4, 4)]
)
def test_any_part_of_the_maps_can_be_read(key, folder):
    lazy, loaded = (track(f"{folder}/zg*.nc").event_id for _ in range(2))
    xr.testing.assert_identical(lazy[key], loaded.load()[key])


def test_select_picks_a_member_and_a_level():
    run = random(3, 365)[:, 24:, :12] + 1450
    levels = xr.concat(
        [run, run + 1500], xr.DataArray([850, 700], dims="plev", attrs={"units": "hPa"})
    )
    both = xr.concat([levels, levels[:, :, :, ::-1].assign_coords(lon=run.lon)], "realization")
    found = blocking(both, threshold=50, select={"realization": 0, "plev": 850})
    xr.testing.assert_equal(found, blocking(run, threshold=50, level=850))
    assert json.loads(found.options)["select"] == {"realization": 0, "plev": 850}
    assert blocking(both, level=700).threshold.dims == ("member",)


def test_members_of_different_calendars_are_refused(tmp_path):
    for label, calendar in zip(LABELS, ("standard", "noleap"), strict=False):
        random(0, 9, calendar=calendar).to_netcdf(tmp_path / f"{label}.nc")
    with pytest.raises(TradewindError, match=r"r2i1p1f1\.nc differ in their calendar"):
        track(f"{tmp_path}/*.nc")


def test_only_one_members_heights_are_in_memory(tmp_path):
    run = random(0, 730) + 5500
    for number in range(6):
        run.to_netcdf(tmp_path / f"r{number}i1p1f1.nc")

    def peak(pattern):
        tracemalloc.start()
        blocking(f"{tmp_path}/{pattern}", threshold=250)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak("r*.nc") < peak("r0*.nc") + run.nbytes


@pytest.mark.parametrize("suffix", ["zarr", "nc"])
def test_an_ensemble_is_written_by_its_suffix(suffix, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("tradewind.diagnostics.blocking.cli._CHUNK_CELLS", 20_000)
    invoke(f"{folder}/zg*.nc --anomaly --threshold 100 -o {tmp_path}/o.{suffix}")
    written, expected = xr.load_dataset(tmp_path / f"o.{suffix}"), track(f"{folder}/zg*.nc")
    xr.testing.assert_equal(written.transpose(*expected.event_id.dims, ...), expected)
    assert len(json.loads(written.inputs)["height"]) == 3


def test_the_events_are_written_as_csv_or_printed(folder, tmp_path):
    arguments, expected = f"{folder}/zg*.nc --anomaly --threshold 100", track(f"{folder}/zg*.nc")
    invoke(f"{arguments} -o {tmp_path}/o.csv --plot {tmp_path}/o.png")
    assert pd.read_csv(tmp_path / "o.csv").member.tolist() == expected.event_member.values.tolist()
    printed = invoke(f"{arguments} --select member=r1i1p1f1")
    first = blocking_events(expected).iloc[0]
    assert f"{first.start} {first.end}" in printed and "r10i1p1f1" not in printed
    assert f"{expected.sector_frequency[0, 0].item():.2f}" in printed
