"""However a file writes its dates, each mean lands in its own month, or the file is refused."""

import cftime
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tests.climate.test_reader import CLEAN, LAT, LON, same
from tests.fields import make_field, save
from tradewind import TradewindError
from tradewind.climate.reader import read
from tradewind.climate.time_units import instants

UNITS = "days since 1850-01-01"
CALENDARS = ["standard", "proleptic_gregorian", "noleap", "360_day", "julian", "all_leap"]
ASKS = r"--stamps start\|end"


def edges(calendar="standard", units=UNITS):
    """The 25 boundaries of CLEAN's months."""
    dates = [cftime.datetime(2000 + i // 12, i % 12 + 1, 1, calendar=calendar) for i in range(25)]
    return cftime.date2num(dates, units, calendar).astype(float)


def timed(values, field=CLEAN, **attrs):
    return field.assign_coords(time=("time", values, {"units": UNITS} | attrs))


def bounded(field, low, high):
    field.time.attrs["bounds"] = "time_bnds"
    return field.to_dataset().assign(time_bnds=(("time", "nv"), np.c_[low, high]))


@given(
    calendar=st.sampled_from(CALENDARS),
    epoch=st.sampled_from(["0001-01-01", "1582-03-04 06:00", "1850-1-1 0:0:0", "2100-12-30"]),
    hours=st.lists(st.integers(0, 30_000_000), min_size=1, max_size=5),
)
def test_dates_agree_with_cftime(calendar, epoch, hours):
    attrs = {"units": f"hours since {epoch}", "calendar": calendar}
    expected = [date.strftime("%Y-%m-%d %H:%M") for date in cftime.num2date(hours, **attrs)]
    assert instants(np.array(hours), attrs, "time").names().tolist() == expected


@pytest.mark.parametrize("calendar", CALENDARS)
def test_means_stamped_at_their_end_are_never_read_late(tmp_path, calendar):
    bare = timed(edges(calendar)[1:], calendar=calendar)
    one_a_file = [save(bare[[i]], tmp_path / f"{i}.nc") for i in range(24)]
    for data in (save(bare, tmp_path / "all.nc"), one_a_file):
        with pytest.raises(TradewindError, match=ASKS):
            read(data)
        same(read(data, stamps="end"))
    assert str(read(bare, stamps="start").time.values[0]).startswith("2000-02")


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_bounds_that_a_cut_array_lost_are_found_in_its_file(tmp_path, calendar, position):
    days = edges(calendar)
    field = timed(days[position:][:24], calendar=calendar)
    path = save(bounded(field, days[:-1], days[1:]), tmp_path / "a.nc")
    with xr.open_dataset(path) as dataset:
        cut = dataset.sst.sel(time="2001")
        same(read(cut), CLEAN[12 - position : 24 - position])
        with pytest.raises(TradewindError, match=ASKS):  # saved, it no longer knows its origin
            read(save(cut, tmp_path / "cut.nc"))
    same(read(path, stamps="end"))  # bounds outweigh the option


def test_hints_that_agree_settle_the_stamps(tmp_path):
    mean = CLEAN.assign_attrs(cell_methods="area: mean time: mean")
    field = read(timed(edges("noleap")[1:], mean, calendar="noleap"))
    same(field)
    assert "stamped at their end" in field.corrections
    for i in (4, 5):
        save(timed(edges()[1:])[[i]], tmp_path / f"run.h0.2000-{i + 1:02d}.nc")
    same(read(tmp_path / "run.*"), CLEAN[4:6])
    # Start stamps are read as before, also from February to January if their source is known.
    same(read(mean))
    same(read(timed(edges()[:-1], avg_period="0000-01-00")[1:13]), CLEAN[1:13])
    same(read(read(CLEAN)[1:13]), CLEAN[1:13])


def forecast(leads, start="2000-01-01", field=CLEAN):
    field = field.rename(time="lead_time").assign_coords(lead_time=leads)
    return field.expand_dims(time=np.array([start], "datetime64[s]"))


def test_forecasts(tmp_path):
    days = (edges() - edges()[0]).astype("timedelta64[D]").astype("timedelta64[s]")
    same(read(save(forecast(days[:-1]), tmp_path / "a.nc")))
    same(read(forecast(("lead_time", np.arange(24) + 0.5, {"units": "months"}))))
    late = forecast(days[1:7], field=CLEAN[:6])
    same(read(late.assign_attrs(cell_methods="time: mean")), CLEAN[:6])
    with pytest.raises(TradewindError, match=ASKS):
        read(late)
    both = xr.concat([forecast(days[:-1]), forecast(days[:-1], "2000-02-01", CLEAN + 1)], "time")
    path = save(both.assign_attrs(CLEAN.attrs), tmp_path / "two.nc")
    with pytest.raises(TradewindError, match="--select 'time=2000-01-01 00:00'"):
        read(path)
    same(read(path, select={"time": "2000-01-01 00:00"}))


def test_days_stamped_at_their_end():
    field = make_field(1, LAT, LON, np.arange(1, 366))
    field = timed(
        np.arange(1, 366), field.assign_attrs(cell_methods="time: mean"), calendar="noleap"
    )
    assert str(read(field).time.values[0]).startswith("1850-01-01")
    assert str(read(field[3:9], stamps="end").time.values[0]).startswith("1850-01-04")


MIDDLES = (edges()[1:] + edges()[:-1]) / 2
DAYS = CLEAN.time.dt.decimal_year.values


@pytest.mark.parametrize(
    "data",
    [
        bounded(timed(MIDDLES), MIDDLES - 0.5, MIDDLES + 0.5),
        bounded(timed(MIDDLES), MIDDLES * 0, edges()[1:]),
        bounded(timed(MIDDLES), MIDDLES - 182, MIDDLES + 182),
        bounded(timed(edges()[1:]), edges()[1:], edges()[:-1]),
        bounded(timed(edges()[:-1]), np.r_[edges()[0], edges()[:-2]], edges()[:-1]),
        timed(DAYS, units="year"),
        timed(DAYS.round(2), units="years"),
        timed((edges()[:-1] - edges()[0]) / 30.4375, units="months since 2000-01-01"),
        timed(DAYS - 1900, units="years since 1900-1-1"),
        timed(edges("noleap")[:-1] * 24, units="Hrs after 1850/01/01", calendar="365_days"),
        timed(edges("360_day")[:-1], units="days", time_origin="01-JAN-1850", calendar="360"),
        timed((edges()[:-1] * 86_400).astype("f4"), units="seconds since 18500101"),
        CLEAN.assign_coords(time=CLEAN.time.dt.strftime("%Y-%m").values),
        CLEAN.drop_vars("time")
        .to_dataset()
        .assign(time_centered=("time", MIDDLES, {"units": UNITS})),
        CLEAN.drop_vars("time")
        .expand_dims("sample")
        .assign_coords(valid_time=(("sample", "time"), MIDDLES[None], {"units": UNITS})),
        CLEAN.coarsen(time=12)
        .construct(time=("year", "month"))
        .drop_vars("time")
        .assign_coords(year=[2000, 2001], month=range(1, 13)),
    ],
)
def test_ordinary_ways_to_write_months(tmp_path, data):
    same(read(save(data, tmp_path / "a.nc")))


def test_days_without_29_february_are_noleap_but_another_gap_is_refused():
    days = np.arange("2016-02-20", "2016-03-10", dtype="datetime64[D]").astype("datetime64[s]")
    field = make_field(1, LAT, LON, days)
    found = read(field.drop_sel(time="2016-02-29"))
    assert (found.time.dt.calendar, found.time.dt.day.values[8:10].tolist()) == ("noleap", [28, 1])
    with pytest.raises(TradewindError, match="lacks steps after 2016-02-27"):
        read(field.drop_sel(time="2016-02-28"))


def test_a_repeated_step_must_be_identical(tmp_path):
    first = save(CLEAN[:13], tmp_path / "a.nc")
    same(read([save(CLEAN[10:], tmp_path / "b.nc"), first]))
    with pytest.raises(TradewindError, match=r"a\.nc and .*c\.nc: 2001-01-01.* different values"):
        read([first, save(CLEAN[12:] + 0.1, tmp_path / "c.nc")])
