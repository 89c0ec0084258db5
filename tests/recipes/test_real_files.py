"""The recipes on providers' real files."""

import gzip

import numpy as np
import pytest
import xarray as xr

from tests.providers import logins
from tests.recipes.bench import months
from tradewind.errors import TradewindError
from tradewind_recipes.tables import read_rows


def serve(bench, path, name=None):
    return bench.put(name or path.name, path.read_bytes())


@pytest.mark.parametrize("year", [2011, 2017])
def test_ersst_from_ncei_across_a_change_of_format(bench, data, year):
    for month in (f"{year}12", f"{year + 1}01"):
        serve(bench, data / f"obs_sst/ersstv5_native/ersst.v5.{month}.nc")
    stored = bench.load(bench.ingest("ersstv5", url=bench.server.url))
    assert months(stored) == [f"{year}-12", f"{year + 1}-01"]
    with xr.open_dataset(data / "obs_sst/ersstv5_sst_190001-202212.nc") as merged:
        np.testing.assert_allclose(stored, merged.sst.sel(time=stored.time), atol=0.006)


def test_real_ersstv5_is_refused_as_v6(bench, data):
    url = serve(bench, data / "obs_sst/ersstv5_native/ersst.v5.202212.nc", "renamed.nc")
    with pytest.raises(TradewindError, match="is ERSST v5, not v6"):
        bench.ingest("ersstv6", files=url)


def test_ersst_as_one_file_matches_the_monthly_files(bench, data):
    url = serve(bench, data / "obs_sst/ersstv5_sst_190001-202212.nc", "sst.mnmean.nc")
    stored = bench.load(bench.ingest("ersstv5", url=url, years=(1997, 1997)))
    native = xr.load_dataset(data / "obs_sst/ersstv5_native/ersst.v5.199712.nc", decode_times=False)
    np.testing.assert_allclose(stored[-1], native.sst[0, 0], atol=0.006)


def test_gistemp_has_the_published_global_mean(bench, data):
    path = data / "obs_temperature/gistemp_v4_decoded_monthly_188001-202506.nc"
    url = bench.put("gistemp1200_GHCNv4_ERSSTv5.nc.gz", gzip.compress(path.read_bytes(), 0))
    stored = bench.load(bench.ingest("gistemp", url=url, years=(1990, 1990), grid="mean"))
    table = read_rows(str(data / "series/obs/gistemp_GLB.Ts+dSST.csv"), "J-D")
    (published,) = (float(row[table[0].index("j-d")]) for row in table if row[0] == "1990")
    assert float(stored.mean()) == pytest.approx(published, abs=0.02)  # half the maps' step
    with xr.open_dataset(path) as real:
        weighted = real.tempanomaly.sel(time="1990").weighted(np.cos(np.radians(real.lat)))
        np.testing.assert_allclose(stored, weighted.mean(["lat", "lon"]), atol=1e-5)


def test_ceres_is_downloaded_through_earthdata_unchanged(bench, data):
    source = data / "series/obs/CERES_EBAF-TOA_Ed4.2.1_200003-202601.nc"
    serve(bench, source, "ceres/CERES_EBAF-TOA_Edition4.2.1_200003-202601.nc")
    url = logins.earthdata(bench.server, bench.folder, "ceres", {})
    stored = bench.load(bench.ingest("ceres-ebaf", url=url, variable="gtoa_net_all_mon"))
    assert months(stored)[:: stored.size - 1] == ["2000-03", "2026-01"]
    np.testing.assert_array_equal(stored, xr.load_dataset(source).gtoa_net_all_mon)


def test_ceres_from_the_order_form_is_not_silently_another_mean(bench, data):
    files = str(data / "series/obs/CERES_EBAF_Ed4.2.1_Subset_200003-202512.nc")
    with pytest.raises(TradewindError, match=r"no variable 'toa_net_all_mon'.*gtoa_net_all_mon"):
        bench.ingest("ceres-ebaf", files=files)
    dataset = bench.ingest("ceres-ebaf", files=files, variable="gtoa_net_all_mon")
    assert dataset.dates.complete_years == (2001, 2025)


def test_the_real_forcing_table_gives_its_annual_totals(bench, data):
    url = serve(bench, data / "series/igcc/ERF_best_aggregates_1750-2024.csv")
    dataset = bench.ingest("forcing", url=url)
    assert (dataset.frequency, dataset.dates.complete_years) == ("yr", (1750, 2024))
    total = bench.load(dataset).sel(time=["2000", "2024"])
    assert total.values == pytest.approx([2.088, 3.303], abs=5e-4)


def test_pdo_ends_at_its_missing_code(bench, data):
    dataset = bench.ingest("pdo", url=serve(bench, data / "series/obs/ersst.v5.pdo.dat"))
    assert (dataset.first[:7], dataset.last[:7]) == ("1854-01", "2023-03")
    assert not dataset.synthetic
    assert bench.load(dataset).values[[0, -1]] == pytest.approx([0.11, -2.35])


@pytest.mark.parametrize("name", ["ncep-z500", "ncep-z500-monthly"])
def test_real_ncep_heights_keep_their_values_and_dates(bench, data, name):
    daily = name == "ncep-z500"
    source = data / "z500" / ("hgt_2022_day5.nc" if daily else "ncep_z500_monthly_198101-202403.nc")
    url = serve(bench, source, "hgt.2022.nc" if daily else "hgt.mon.mean.nc")
    dataset = bench.ingest(name, url=bench.server.url if daily else url)
    truth, stored = xr.load_dataset(source).hgt.sortby("lat"), bench.load(dataset)
    np.testing.assert_array_equal(stored, truth.sel(level=500) if daily else truth)
    np.testing.assert_array_equal(stored.time, truth.time)
    assert dataset.last_month_complete != daily


@pytest.mark.parametrize(
    ("variable", "ending"), [("temp", "temper"), ("wt", "wt"), ("net_heating", "net_heating")]
)
def test_soda_values_moved_into_the_pacific(bench, data, variable, ending):
    path = data / f"ocean/soda_tiny/test_input_field_ocean_mixlayer_{ending}.nc"
    real = xr.load_dataset(path)
    shifted = {
        axis: real[axis].copy(data=real[axis] + by) for axis, by in (("lat", -18), ("lon", 90))
    }
    url = bench.put("moved.nc", real.assign_coords(shifted))
    stored = bench.load(bench.ingest("soda", files=url, variable=variable))
    upper = real.sel(depth=slice(0, 500)) if "depth" in real.dims else real
    np.testing.assert_array_equal(stored, upper[variable])
