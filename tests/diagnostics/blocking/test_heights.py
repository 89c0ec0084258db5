"""From heights, as users save them, to events."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from tests.diagnostics.blocking.maps import LAT, anomalies_of, calm, random, track
from tradewind import TradewindError
from tradewind.diagnostics.blocking.api import blocking, blocking_events
from tradewind.diagnostics.blocking.cli import blocking as command
from tradewind.synthetic.world import World


@pytest.fixture(scope="module")
def heights():
    return (random(0, 730, start="2001-01-01")[:, 18:, ::2] + 5500).assign_attrs(units="m")


@pytest.fixture(scope="module")
def clean(heights):
    return blocking(heights)


def test_anomalies_and_threshold_match_a_plain_xarray_calculation():
    field = random(2, 3 * 365, calendar="noleap")[:, 26:, :6] + 5500
    means = field.astype(float).groupby("time.dayofyear").mean()
    smooth = means.pad(dayofyear=15, mode="wrap").rolling(dayofyear=31, center=True).mean()[15:-15]
    departure = field - smooth.values[field.time.dt.dayofyear - 1]
    expected = departure.rolling(time=2, center=True, min_periods=1).mean()
    np.testing.assert_allclose(anomalies_of(field), expected, atol=0.002)
    winter = expected[expected.time.dt.season == "DJF"].sel(lat=slice(50, 80))
    assert blocking(field).threshold == pytest.approx(
        winter.quantile(0.9, "time").mean().item(), abs=0.001
    )


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day", "all_leap", "julian"])
def test_a_seasonal_cycle_leaves_no_anomaly_at_new_year_or_at_the_edge_of_winter(calendar):
    field = calm(1461, calendar=calendar)[:, :2, :2]
    angle = 2 * np.pi * field.time.dt.dayofyear / field.time.dt.days_in_year
    field = field + (5500 - 150 * np.cos(angle - 0.6)).astype("f4")
    assert abs(anomalies_of(field)).max() < 3
    assert abs(anomalies_of(field[field.time.dt.season == "DJF"])).max() < 3


def test_planted_blocks_of_the_synthetic_world_are_found():
    world = World(air_spacing=5)
    weather = world.weather(world.observed())
    heights = xr.concat([weather.daily(year) for year in range(2010, 2022)], "time")
    planted = weather.blocks((2010, 2021)).to_pandas()
    planted = planted[(planted.first_day >= "2010") & (planted.last_day < "2022")]
    found = track(anomalies_of(heights, smoothing_days=1), 200)
    table = blocking_events(found)
    table = table[table.truncated == 0]
    assert len(planted) > 100 and table.synthetic.all() and "SYNTHETIC" in found.title
    assert table.start.tolist() == planted.first_day.astype(str).tolist()
    assert table.end.tolist() == planted.last_day.astype(str).tolist()
    assert np.abs(table.centre_lat - planted.lat.values).max() < 3
    assert np.abs((table.centre_lon - planted.lon.values + 180) % 360 - 180).max() < 5
    assert abs((table.peak_intensity - planted.peak.values).mean()) < 30

    # The 2-day mean halves a block's first and last days, and the overlap test may drop those.
    long = planted[planted.last_day - planted.first_day >= pd.Timedelta(days=7)].to_xarray()
    middle = {"time": long.first_day + np.timedelta64(4, "D"), "lat": long.lat, "lon": long.lon}
    assert blocking(heights).event_id.load().sel(middle, method="nearest").all()


def era5(field):
    """Geopotential four times a day, on two levels, north to south and west to east."""
    steps = [(field + swing).assign_coords(time=field.time + np.timedelta64(6 * n, "h"))
             for n, swing in enumerate((300, -100, -400, 200))]  # fmt: skip
    field = xr.concat(steps, "time").sortby("time").astype(float)
    field = xr.concat([field - 4000, field], pd.Index([850, 500], name="pressure_level")) * 9.80665
    field = field.assign_coords(lon=(field.lon + 180) % 360 - 180).sortby("lon")[:, :, ::-1]
    field = field.rename(time="valid_time", lat="latitude", lon="longitude")
    return xr.Dataset({"z": field.assign_attrs(units="m**2 s**-2"), "t": field * 0 + 250})


def cmip(field):
    field = field.assign_coords(time=field.time + np.timedelta64(12, "h"))
    level = ("plev", [50_000.0], {"units": "Pa"})
    return (
        field.convert_calendar("noleap").rename("zg").expand_dims("plev").assign_coords(plev=level)
    )


def unconventional(field):
    field = (field / 10).rename("H").assign_attrs(units="GPDM").rename(lat="LAT", lon="LON")
    return field.transpose("LON", "LAT", "time")[..., ::-1]


@pytest.mark.parametrize("layout", [era5, cmip, unconventional, xr.DataArray.drop_attrs])
def test_other_layouts_give_the_same_events(layout, heights, clean, tmp_path):
    layout(heights).to_netcdf(tmp_path / "z.nc")
    found = blocking(tmp_path / "z.nc")
    assert clean.event.size > 20 and np.array_equal(found.event_id, clean.event_id)
    pd.testing.assert_frame_equal(
        blocking_events(found).drop(columns="track"),
        blocking_events(clean).drop(columns="track"),
        atol=0.01,
    )


def test_files_and_chunks_of_any_length_change_nothing(heights, clean, tmp_path, monkeypatch):
    monkeypatch.setattr("tradewind.diagnostics.blocking.days._HELD_CELLS", 0)
    monkeypatch.setattr("tradewind.climate.daily._FEWEST_CELLS", 30_000)
    monkeypatch.setattr("tradewind.climate.daily._MOST_CELLS", 90_000)
    for name, part, chunk in (("b", slice(300), 7), ("a", slice(300, None), 400)):
        encoding = {"z500": {"chunks": (chunk, 10, 36)}}
        heights[part].to_zarr(tmp_path / f"{name}.zarr", encoding=encoding, zarr_format=2)
    xr.testing.assert_identical(
        blocking(f"{tmp_path}/*.zarr").assign_attrs(inputs=clean.inputs), clean
    )


def test_a_day_that_lacks_a_step_is_a_gap():
    field = calm(48, freq="6h")
    field[:, 30, 5] = 200
    found = track(field.drop_isel(time=21))
    assert found.duration.values.tolist() == [5, 6] and "1 day(s) that lack" in found.notes


def test_the_empty_ends_of_a_running_mean_are_left_out(tmp_path):
    smooth = random(4).rolling(time=6, center=True).mean()
    smooth.to_netcdf(tmp_path / "z.nc")
    found = track(tmp_path / "z.nc")
    xr.testing.assert_equal(found, track(smooth[3:-2]))
    assert found.event.size and "5 step(s) without values" in found.notes


def test_a_missing_value_takes_only_its_own_cells_frequency(heights, clean):
    holed = heights.copy()
    holed[100, 3, 3] = np.nan
    found = blocking(holed)
    assert np.argwhere(found.frequency.isnull().values).tolist() == [[3, 3]]
    assert found.threshold == clean.threshold and "1 cell(s) lack" in found.notes


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda z: z.resample(time="MS").mean(), {}, "monthly data. Give daily"),
        (lambda z: z[::5], {}, "a step every 5 days"),
        (lambda z: era5(z[:40]).isel(valid_time=np.arange(160) % 7 > 0), {}, "days lack some"),
        (lambda z: z.sel(lat=slice(90, 0)), {}, "'lat' is empty"),
        (lambda z: z.where(z.time != z.time[9]), {}, "2001-01-10 holds no data"),
        (lambda z: z[:9] * np.nan, {}, "2001-01-01 holds no data"),
        (lambda z: z[:100], {}, "too few for a climatology"),
        (lambda z: z, {"anomaly": True}, "too large for an anomaly"),
        (lambda z: z / 2, {}, "Correct its units"),
        (lambda z: z.rename("u").assign_attrs(units="m/s"), {}, "not a height or geopotential"),
        (lambda z: z.assign_coords(level=300), {}, "has no level 500"),
        (lambda z: z.sel(lat=slice(0, 45)), {}, "--threshold"),
        (lambda z: z[z.time.dt.season == "JJA"], {}, "less than a month of DJF"),
        (lambda z: z[:400], {"season": "DJF"}, "no complete DJF"),
        (lambda z: z, {"climatology": (1990, 2001)}, "lacks 1990 to 2000"),
        (lambda z: z.drop_isel(lat=range(4, 9)), {}, "skips rows"),
        (lambda z: z[:, 0, 0].drop_vars(["lat", "lon"]), {}, "no latitude"),
    ],
)
def test_a_mistake_is_named_with_its_file(change, options, message, heights, tmp_path):
    change(heights[:, :, :8]).to_netcdf(tmp_path / "mine.nc")
    with pytest.raises(TradewindError, match=message) as error:
        blocking(tmp_path / "mine.nc", **options)
    assert str(error.value).count("mine.nc") == 1


def test_a_bad_step_in_one_of_several_files_names_only_that_file(heights, tmp_path):
    heights[:400].to_netcdf(tmp_path / "good.nc")
    heights.where(heights.time != heights.time[500])[400:].to_netcdf(tmp_path / "bad.nc")
    with pytest.raises(TradewindError, match=r"bad\.nc: .* holds no data") as error:
        blocking(f"{tmp_path}/*.nc")
    assert str(error.value).count(".nc") == 1


@pytest.mark.parametrize(
    "options", [{"overlap": 50}, {"threshold": -150}, {"persistence": 0}, {"season": "J"}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(TradewindError, match=next(iter(options))):
        blocking("unread.nc", **options)


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize("threshold", [100, 1000])
def test_the_command_writes_what_the_function_returns(threshold, calendar, tmp_path):
    field = random(5, start="2000-02-10", calendar=calendar)
    field.to_netcdf(tmp_path / "z.nc")
    arguments = f"{tmp_path}/z.nc --anomaly --threshold {threshold} --csv {tmp_path}/events.csv"
    done = CliRunner().invoke(command, f"{arguments} -o {tmp_path}/o.zarr", catch_exceptions=False)
    assert done.exit_code == 0
    written, expected = xr.load_dataset(tmp_path / "o.zarr"), track(field, threshold)
    assert written.event_id.dtype == "int32" and written.lat.size == LAT.size
    xr.testing.assert_equal(written, expected)
    table = pd.read_csv(tmp_path / "events.csv")
    assert len(table) == expected.event.size and bool(len(table)) == (threshold == 100)
    assert [len(row.split(";")) for row in table.track] == table.duration.tolist()
