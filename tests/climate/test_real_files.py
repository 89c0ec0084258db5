import numpy as np
import pytest
import xarray as xr

from tradewind import TradewindError
from tradewind.climate.calendars import annual_means
from tradewind.climate.reader import read
from tradewind.climate.regions import nino34

VARIABLES = {"ersst.v5.": "sst", "decoded_annual": "tempanomaly", "era5_": "t2m"}
GAPPY = "tas_Amon_ACCESS-ESM1-5_historical_r1i1p1f1_gn_185001-201412.nc"


def test_every_gridded_file_holds_the_values_that_xarray_finds_there(data):
    paths = [path for path in data.rglob("*.nc") if "series" not in path.parts]
    assert len(paths) > 40
    for path in paths:
        if path.name == GAPPY:
            with pytest.raises(TradewindError, match="lacks 1850-02 to 1850-06"):
                read(path)
            continue
        field = read(path, next((v for key, v in VARIABLES.items() if key in path.name), None))
        with xr.open_dataset(path, decode_times=False) as dataset:
            raw = dataset[field.name].load()
        shift = 273.15 if raw.attrs.get("units") == "K" and raw.max() > 100 else 0
        assert field.size == raw.size, path
        if "time" in raw.dims:
            raw = raw.isel(time=-1)
        lat, lon = (
            next(raw[n] for n in names if n in raw.coords)
            for names in (("lat", "latitude"), ("lon", "longitude"))
        )
        # A moment that changes if any value moves to another place.
        expected = ((raw.astype(float) - shift) * (lat + 100) * (lon % 360 + 10)).sum()
        found = (field[-1] * (field.lat + 100) * (field.lon + 10)).sum()
        assert found == pytest.approx(float(expected), rel=1e-4), path


@pytest.mark.parametrize(("model", "mean"), [("CESM2-FV2", 28.03), ("CNRM-CM6-1", 25.96)])
def test_nino34_on_native_ocean_grids(data, model, mean):
    path = next(data.glob(f"grids/tos_Omon_{model}*"))
    # The reference weighs by latitude alone; true areas differ where rows crowd at the equator.
    assert nino34(read(path)) == pytest.approx(mean, abs=0.03)
    assert nino34(read(path, grid="pacific")) == pytest.approx(mean, abs=0.04)


def test_ncei_files_of_two_calendars_and_formats_join(data):
    folder = data / "obs_sst"
    field = read([folder / f"ersstv5_native/ersst.v5.{m}.nc" for m in (201201, 201112)], "sst")
    merged = read(folder / "ersstv5_sst_190001-202212.nc").sel(time=field.time)
    xr.testing.assert_allclose(field, merged, atol=1e-3)


def test_360_day_files_to_2299_join_in_any_order(data):
    field = read(sorted(data.glob("grids/tas_Amon_HadGEM2*"), reverse=True))
    assert annual_means(field).year.values[[0, -1]].tolist() == [2250, 2299]


def test_gistemps_global_mean_matches_its_published_table(data):
    annual = annual_means(read(next(data.glob("obs_temperature/*monthly*")), grid="global"))
    mean = annual.weighted(np.cos(np.radians(annual.lat))).mean(["lat", "lon"])
    rows = (data / "series/obs/gistemp_GLB.Ts+dSST.csv").read_text().splitlines()[2:]
    table = {int(r[:4]): float(r.split(",")[13]) for r in rows if 1960 <= int(r[:4]) <= 2024}
    np.testing.assert_allclose(mean.sel(year=list(table)), list(table.values()), atol=0.03)
