import gzip
import zipfile
from pathlib import Path

import cftime
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tests.fields import make_field, months, save
from tests.servers import serve
from tradewind import TradewindError
from tradewind.climate.calendars import annual_means, month_numbers, monthly
from tradewind.climate.reader import open_record, read

LAT, LON = np.arange(-20.0, 21, 10), np.arange(0.0, 360, 30)
CLEAN = make_field(
    np.random.default_rng(0).integers(80, 120, (24, 5, 12)) / 4, LAT, LON, months("2000-01", 24)
)


def same(field, expected=CLEAN):
    assert field.dims == ("time", "lat", "lon")
    assert field.dtype == np.float32
    assert field.attrs["units"] == "degC"
    xr.testing.assert_allclose(field, expected, atol=1e-4)


def in_calendar(field, calendar, day, first_year=2000):
    dates = [
        cftime.datetime(first_year + i // 12, i % 12 + 1, day, calendar=calendar)
        for i in range(field.time.size)
    ]
    return field.assign_coords(time=dates)


@given(
    flip=st.booleans(),
    signed=st.booleans(),
    kelvin=st.booleans(),
    order=st.permutations(["time", "lat", "lon"]),
    names=st.sampled_from([("time", "lat", "lon"), ("valid_time", "Latitude", "LONGITUDE")]),
    calendar=st.sampled_from(["standard", "noleap", "360_day", "julian", "all_leap"]),
    day=st.sampled_from([1, 15, 28]),
    form=st.sampled_from(["NETCDF3_CLASSIC", "NETCDF4"]),
    cuts=st.permutations([slice(0, 1), slice(1, 13), slice(13, 24)]),
)
def test_a_field_reads_the_same_however_it_was_saved(
    tmp_path_factory, flip, signed, kelvin, order, names, calendar, day, form, cuts
):
    field = in_calendar(CLEAN, calendar, day)
    if flip:
        field = field.isel(lat=slice(None, None, -1))
    if signed:
        field = field.assign_coords(lon=(field.lon + 180) % 360 - 180).sortby("lon")
    if kelvin:
        field = (field + 273.15).assign_attrs(units="Kelvin")
    folder = tmp_path_factory.mktemp("files")
    rename = dict(zip(("time", "lat", "lon"), names, strict=True))
    parts = [field.isel(time=cut).transpose(*order).rename(rename) for cut in cuts]
    same(read([save(part, folder / f"{i}.nc", format=form) for i, part in enumerate(parts)]))


def test_gzip_zarr_patterns_urls_and_objects(tmp_path):
    save(CLEAN, tmp_path / "a.nc", format="NETCDF3_64BIT")
    (tmp_path / "a.nc.gz").write_bytes(gzip.compress((tmp_path / "a.nc").read_bytes()))
    CLEAN.to_zarr(tmp_path / "two.zarr", zarr_format=2)
    CLEAN.to_zarr(tmp_path / "three.zarr", zarr_format=3, consolidated=False)
    CLEAN.to_zarr("memory://reader/field.zarr", zarr_format=2, mode="w")
    with serve(tmp_path) as server:
        for name in ("a.nc", "a.nc.gz", "two.zarr"):
            same(read(f"{server.url}/{name}"))
    for name in ("a.nc.gz", "two.zarr", "three.zarr", "*.nc"):
        same(read(tmp_path / name))
    same(read("memory://reader/field.zarr"))
    same(read(CLEAN.chunk(time=5)))


def test_reading_leaves_the_callers_array_alone():
    field = CLEAN.astype("float32")
    field[0, 0, 0] = -1000
    assert read(field)[0, 0, 0].isnull()
    assert field[0, 0, 0] == -1000


@pytest.mark.parametrize("year", [1, 1581, 2299, 2450])
@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_any_year(tmp_path, year, calendar):
    field = read(save(in_calendar(CLEAN, calendar, 16, year), tmp_path / "a.nc"))
    assert annual_means(field).year.values.tolist() == [year, year + 1]


@pytest.mark.parametrize(
    ("values", "attrs"),
    [
        (np.arange(24) + 0.5, {"units": "months since 2000-01-01", "calendar": "360"}),
        ((2000 + (np.arange(24) + 0.5) / 12).round(3), {"units": "year A.D."}),
        ([y * 10_000 + m * 100 + 1 for y in (2000, 2001) for m in range(1, 13)], {}),
        ([y * 100 + m for y in (2000, 2001) for m in range(1, 13)], {}),
    ],
)
def test_dates_written_as_numbers(tmp_path, values, attrs):
    same(read(save(CLEAN.assign_coords(time=("time", values, attrs)), tmp_path / "a.nc")))


def test_a_repeated_seam_column_and_axes_of_one_are_dropped(tmp_path):
    cyclic = xr.concat([CLEAN, CLEAN.isel(lon=[0]).assign_coords(lon=[360.0])], "lon")
    same(read(save(cyclic.expand_dims(lev=[0.0], axis=1), tmp_path / "a.nc")))


def test_anomalies_in_kelvin_are_not_shifted():
    assert (read(make_field(0.5, LAT, LON, name="tempanomaly", units="K")) == 0.5).all()


@pytest.mark.parametrize(
    ("value", "units"), [(5500, "m"), (550, "dam"), (53936.575, "m**2 s**-2"), (53936.575, "")]
)
def test_height_comes_in_metres(value, units):
    field = read(make_field(value, LAT, LON, name="z", units=units))
    np.testing.assert_allclose(field, 5500, rtol=1e-6)


def test_levels_are_kept_in_order_or_selected_in_hectopascals():
    one = make_field(0, LAT, LON, name="zg", units="m")
    levels = xr.DataArray([85_000.0, 50_000.0], dims="plev", attrs={"units": "Pa"})
    field = xr.concat([one + 1500, one + 5500], levels).assign_attrs(units="m")
    assert read(field).isel(time=0, lat=0, lon=0).to_series().to_dict() == {500: 5500, 850: 1500}
    assert (read(field, select={"level": 500}) == 5500).all()
    with pytest.raises(TradewindError, match="has no plev 700"):
        read(field, select={"level": 700})
    assert (read(field, select={"plev": 500}) == 5500).all()
    with pytest.raises(TradewindError, match="no axis 'levle' to select on"):
        read(field, select={"levle": 500})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": []}, "list of files is empty"),
        ({"data": np.ones((2, 2, 2))}, "bare array"),
        ({"data": "a.nc", "grid": "1x1"}, "no grid '1x1'"),
        ({"data": "a.nc", "select": 500}, "needs the axis"),
        ({"data": Path(__file__).parent}, "is a folder, not a Zarr store"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(TradewindError, match=message):
        read(**arguments)


def test_daily_data_keep_their_calendar_and_give_complete_months(tmp_path):
    days = xr.date_range("2001-01-10", periods=85, calendar="360_day", use_cftime=True)
    field = read(save(make_field(days.day[:, None, None], LAT, LON, days), tmp_path / "a.nc"))
    assert (field.frequency, field.time.dt.calendar) == ("day", "360_day")
    means = monthly(field)
    assert (month_numbers(means) % 12).tolist() == [1, 2]
    assert (means == 15.5).all()


def test_kelvin_labelled_as_celsius_in_one_file_is_converted(tmp_path):
    first = make_field(300.15, LAT, LON, months("2000-01", 2), "tos")
    second = make_field(27.0, LAT, LON, months("2000-03", 2), "tos")
    field = read([save(first, tmp_path / "a.nc"), save(second, tmp_path / "b.nc")])
    np.testing.assert_allclose(field, 27, atol=1e-5)
    assert "kelvin labelled as Celsius" in field.corrections


@pytest.mark.parametrize("shear", [0, 0.3])
def test_values_stay_with_their_longitude(shear):
    lon, lat = np.meshgrid(np.arange(512) * 360 / 512 - 180, np.arange(-30.0, 31, 2))
    lon = lon + shear * lat
    coords = {
        "time": months("2000-01", 1),
        "nav_lat": (("j", "i"), lat),
        "nav_lon": (("j", "i"), lon),
    }
    field = read(xr.DataArray(lon[None] % 360, coords, ("time", "j", "i"), "own_longitude"))
    assert field.lon.ndim == (2 if shear else 1)
    assert abs((field - field.lon + 180) % 360 - 180).max() < 1e-4


@pytest.mark.parametrize("position", [0.5, 1])
def test_time_bounds_date_a_mean_that_is_stamped_at_its_end(tmp_path, position):
    edges = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31.0])
    attrs = {"units": "days since 2000-01-01", "calendar": "noleap", "bounds": "time_bnds"}
    dataset = make_field(np.arange(1, 13)[:, None, None], LAT, LON, range(12)).to_dataset()
    dataset["time"] = ("time", edges[:-1] + position * np.diff(edges), attrs)
    dataset["time_bnds"] = (("time", "nb"), np.c_[edges[:-1], edges[1:]])
    path = save(dataset, tmp_path / "a.nc")
    for field in (read(path), read(xr.load_dataset(path))):
        assert (field.sel(time="2000-01") == 1).all()
        assert (annual_means(field).sel(year=2000) == 6.5).all()


def test_ice_and_fill_codes_are_masked():
    field = read(make_field([2, 4, -1000, -1e30], [0], [0, 90, 180, 270]))
    assert field.mean() == 3


def test_preliminary_era5_values_only_fill_gaps_in_the_final_ones():
    time = months("2000-01", 3)
    versions = [[np.nan, 281.2, 282], [280, 281, np.nan]]
    parts = [make_field(np.reshape(v, (3, 1, 1)), LAT, LON, time, "t2m", "K") for v in versions]
    field = read(xr.concat(parts, xr.DataArray([5, 1], dims="expver")))
    np.testing.assert_allclose(field[:, 0, 0] + 273.15, [280, 281, 282], atol=1e-4)


def test_a_map_that_is_upside_down_is_refused():
    field = CLEAN[:12].where((CLEAN.lat < 0) | (CLEAN.lon > 100))
    field.values[6] = field.values[6, ::-1].copy()
    with pytest.raises(TradewindError, match="2000-07-01 is upside down"):
        read(field)


def test_an_empty_step_is_refused_and_a_partial_year_has_no_mean():
    days = np.arange("2000-01-01", "2000-02-01", dtype="datetime64[D]").astype("datetime64[s]")
    values = np.r_[np.arange(1.0, 31), np.nan][:, None, None]
    with pytest.raises(TradewindError, match=r"2000-01-31 holds no data.*incomplete"):
        read(make_field(values, LAT, LON, days))
    assert annual_means(read(CLEAN[:22])).year.values.tolist() == [2000]


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        (CLEAN.drop_isel(time=[5, 6]), "lacks 2000-06 to 2000-07"),
        (
            CLEAN[:4].assign_coords(time=CLEAN.time[[0, 1, 1, 2]].values),
            "2000-02-01.* occurs twice",
        ),
        (CLEAN.isel(time=[2, 14]), "lacks 2000-04 to 2001-02"),
        (CLEAN + 60, "outside the physical range"),
        (CLEAN.assign_attrs(units="degF"), "Fahrenheit"),
        (CLEAN.expand_dims(model=3), "axis 'model' of 3.*--select 'model=0'"),
        (CLEAN.isel(time=0, drop=True), "no variable with a time axis"),
        (CLEAN.assign_coords(time=np.arange(24)), "give no dates"),
        (CLEAN.assign_coords(lat=LAT * 1e5), "not degrees"),
        (xr.Dataset({"a": CLEAN, "b": CLEAN}), r"several fields \(a, b\).*--variable"),
    ],
)
def test_a_doubtful_file_is_refused_by_name(tmp_path, field, cause):
    with pytest.raises(TradewindError, match=f"doubt.nc.*{cause}"):
        read(save(field, tmp_path / "doubt.nc"))


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("unlimited", [[], ["time"]])
def test_a_truncated_file_is_refused(tmp_path, form, unlimited):
    path = tmp_path / "cut.nc"
    save(CLEAN, path, format=form, unlimited_dims=unlimited)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(TradewindError, match=r"cut\.nc: cannot be read"):
        read(path)


def test_error_pages_archives_and_absent_files_are_refused(tmp_path):
    (tmp_path / "page.nc").write_text("<html>Service unavailable</html>")
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.nc", "")
        archive.writestr("b.nc", "")
    for name, cause in [("page.nc", "not NetCDF"), ("two.zip", "several"), ("x.nc", "no such")]:
        with pytest.raises(TradewindError, match=f"{name}.*{cause}"):
            read(tmp_path / name)


def test_files_of_different_grids_are_not_joined(tmp_path):
    later = CLEAN[12:].assign_coords(lat=LAT + 1)
    with pytest.raises(TradewindError, match="differ in their grid"):
        read([save(CLEAN[:12], tmp_path / "a.nc"), save(later, tmp_path / "b.nc")])


def test_secrets_in_a_url_stay_out_of_errors(tmp_path):
    with serve(tmp_path) as server, pytest.raises(TradewindError, match=r"gone\.nc") as caught:
        read(server.url.replace("://", "://me:hunter2@") + "/gone.nc?token=hunter2")
    assert "hunter2" not in str(caught.value)


def test_a_coarse_record_is_regridded_in_blocks_that_fit_in_memory():
    coarse = make_field(20, LAT, LON, months("1850-01", 1200))
    with open_record(coarse, grid="pacific") as record:
        assert max(block.nbytes for block in record.blocks()) <= 16e6
