"""Missing values never count as data, and a corrupt step is refused while real extremes pass."""

import numpy as np
import pytest
import xarray as xr

from tests.fields import make_field, months, save
from tradewind import TradewindError
from tradewind.climate.grids import Grid
from tradewind.climate.land import is_ocean
from tradewind.climate.reader import open_record, read

LAT, LON = np.arange(-85.0, 86, 10), np.arange(0.0, 360, 10)
KINDS = {  # name, units, the value at the poles, the excess at the equator, and the noise
    "sst": ("sst", "degC", 0, 28, 0.3),
    "anomaly": ("tempanomaly", "K", 0, 0, 1),
    "air": ("tas", "K", 245, 55, 1),
    "height": ("zg", "m", 5000, 850, 20),
    "flux": ("rlut", "W m-2", 160, 100, 5),
}


def climate(kind, steps=120):
    name, units, base, excess, noise = KINDS[kind]
    seasons = np.sin(np.arange(steps) * np.pi / 6)[:, None] * np.sin(np.radians(LAT))
    values = base + excess * (np.cos(np.radians(LAT)) ** 2 + seasons / 20)
    weather = np.random.default_rng(0).normal(0, noise, (steps, LAT.size, LON.size))
    return make_field(values[..., None] + weather, LAT, LON, months("1980-01", steps), name, units)


@pytest.mark.parametrize(
    ("kind", "code"),
    [(kind, code) for kind in KINDS for code in (-999, -9999.9, -32767, 99_999, 1e10)]
    + [
        ("anomaly", -99.9),
        ("anomaly", 99.99),
        ("sst", -9.99),
        ("flux", -99.9),
        ("height", 0),
        ("height", -555.5),
        ("flux", -998.97),
        ("anomaly", -99.87),
    ],
)
def test_undeclared_codes_are_masked(kind, code):
    field = climate(kind, 14)
    expected = read(field)
    field[3, 8, 4:6], expected[3, 8, 4:6] = code, np.nan
    found = read(field.astype("float32"))
    xr.testing.assert_allclose(found, expected, atol=1e-3)
    assert "missing codes" in found.corrections


def test_a_value_that_only_looks_like_a_code_is_kept():
    height = (climate("anomaly", 2) * 400).clip(-999).round().rename("zg").assign_attrs(units="m")
    assert read(height).min() == -999


@pytest.mark.parametrize(
    ("attrs", "encoding"),
    [
        ({"valid_range": [4000.0, 6500.0]}, {}),
        ({"valid_min": "4000", "valid_max": "6500"}, {}),
        ({"valid_range": np.array([-2000, 3000], "i2")}, {"scale_factor": 0.5, "add_offset": 5000}),
        ({"valid_range": np.array([4000, 6500], "f4")}, {"scale_factor": 0.5, "add_offset": 5000}),
    ],
)
def test_values_outside_the_valid_range_are_missing(tmp_path, attrs, encoding):
    field = climate("height", 2).assign_attrs(attrs)
    field[0, 0, :2] = [3210, 7123]
    packing = {"zg": encoding | {"dtype": "i2", "_FillValue": 32767}} if encoding else {}
    found = read(save(field, tmp_path / "a.nc", encoding=packing))
    assert np.argwhere(found.isnull().values).tolist() == [[0, 0, 0], [0, 0, 1]]


def test_a_valid_range_that_a_calculation_outdated_masks_nothing():
    celsius = climate("sst", 2).assign_attrs(valid_range=[260.0, 320.0])
    anomalies = (climate("anomaly", 2) * 1.5).assign_attrs(valid_min=-3.0, valid_max=45.0)
    assert anomalies.min() < -3
    assert read(celsius).notnull().all() and read(anomalies).notnull().all()


@pytest.mark.parametrize(("kind", "shift"), [("sst", 0), ("sst", 273.15), ("anomaly", 0)])
def test_zero_over_land_is_missing_but_zero_at_sea_is_not(kind, shift):
    sea = climate(kind, 24).where(is_ocean(Grid(LAT, LON))).rename("tos")
    sea[5, 2, 20] = 0
    found = read((sea.fillna(0) + shift).assign_attrs(units="K" if shift else "degC"))
    xr.testing.assert_allclose(found, sea.astype("float32"), atol=1e-4)


@pytest.mark.parametrize("units", ["°C", "℃", "degrees Centigrade", "Deg.K", "degrees_Kelvin"])
def test_other_names_of_temperature_units(units):
    assert read(climate("sst", 2).assign_attrs(units=units)).units == "degC"


@pytest.mark.parametrize(("name", "units", "height"), [("zg", "m", 5500), ("z250", "", 10_400)])
def test_geopotential_is_recognised_whatever_its_label(name, units, height):
    np.testing.assert_allclose(
        read(make_field(height * 9.80665, LAT, LON, None, name, units)), height
    )


FAULTS = {
    "zeros": lambda part: part * 0,
    "a constant": lambda part: part * 0 + part.mean(),
    "a tenth": lambda part: part / 10,
    "anomalies": lambda part: part - part.mean("lon"),
}


@pytest.mark.parametrize("steps", [slice(0, 1), slice(62, 63), slice(62, None), slice(119, None)])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_corrupt_step_or_a_break_is_refused_by_its_date(kind, fault, steps):
    if (kind, fault) == ("anomaly", "anomalies"):
        fault = "zeros"
    field = climate(kind)
    field[steps] = FAULTS[fault](field[steps])
    with pytest.raises(TradewindError, match=f"{str(field.time.values[steps][0])[:7]}.* breaks"):
        read(field)


def test_a_break_is_found_in_a_global_mean_in_a_series_and_in_a_part():
    field = climate("anomaly")
    field[62] = 0
    series = climate("sst").sel(lat=5, lon=0, drop=True)
    series[62] = 0
    for data, grid in [(field, "mean"), (series, None)]:
        with pytest.raises(TradewindError, match="1985-03-01 breaks"):
            read(data, grid=grid)
    with pytest.raises(TradewindError, match="1985-03-01 breaks"), open_record(field) as record:
        record.read(np.arange(2, 120, 12))


@pytest.mark.parametrize("annual", [False, True])
@pytest.mark.parametrize(("kind", "size"), [("sst", 3), ("anomaly", 4), ("air", 4), ("flux", 20)])
def test_a_volcano_and_quadrupled_co2_pass(kind, size, annual):
    field = climate(kind, 360)
    after = xr.DataArray(np.arange(360) - 120, dims="time")
    pattern = size * (1 + np.sin(np.radians(field.lat)) ** 4)
    for change in (-np.exp(-after.clip(0) / 12), 2 - np.exp(-after.clip(0) / 48)):
        forced = (field + change.where(after >= 0, 0) * pattern).rename(field.name)
        forced = forced.resample(time="YS").mean() if annual else forced
        assert read(forced.assign_attrs(field.attrs)).notnull().all()
