"""A ready index gives the same result from any table that holds it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind
from tests.cli.test_commands import run
from tradewind.climate.tables import open_table
from tradewind.errors import TradewindError

# It runs from February to January, as means that are stamped at their end do.
DATES = pd.date_range("1980-02-01", periods=36, freq="MS")
VALUES = np.random.default_rng(0).normal(0, 1, 36).round(2)


def rows(header, form):
    body = (d.strftime(form).format(v=v, decimal=d.year + (d.month - 0.5) / 12) for d, v in PAIRS)
    return "\n".join([header, *body]).strip("\n") + "\n"


def by_year(header, missing, gap):
    table = np.array([missing, *map(str, VALUES), *[missing] * 11]).reshape(4, 12)
    return header + "".join(f"\n{1980 + at}{gap}{gap.join(row)}" for at, row in enumerate(table))


PAIRS = list(zip(DATES, VALUES, strict=True))
PLAIN = rows("time,nino34", "%Y-%m,{v}")
TABLES = {
    "plain": PLAIN,
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "title and notes": f"# Index, monthly, 1980\nBy us\n\n{PLAIN}Source: our model\n",
    "quoted": rows('"","Date","value"', '"%y%m","%Y-%m-15",{v}'),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "units": PLAIN.replace("nino34", "nino34\n-,K"),
    "tabs": PLAIN.replace(",", "\t"),
    "padded": PLAIN.replace("\n", ",,\n") + ",,,\n",
    "no header": rows("", "%Y-%m-16 12:00:00,{v}"),
    "year and month": rows("YR MON NINO3 ANOM NINO3.4 ANOM", "%Y %m 1 2 {v} 3"),
    "month names": rows("Year,Month,SST", "%Y,%B,{v}"),
    "month and year": rows("Month,SST", "%b %Y,{v}"),
    "digits": rows("Date,Value", "%Y%m,{v}"),
    "decimal years": rows("year,sst", "{decimal:.3f},{v}"),
    "American dates": rows("date,sst", "%m/15/%Y,{v}"),
    "European dates": rows("date;sst", "15.%m.%Y;{v}"),
    "newest first": "\n".join(["time,nino34", *PLAIN.split()[:0:-1]]),
    "months to come": PLAIN + "1983-02,-9999\n1983-03,\n",
    "twelve columns": by_year("Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec", "***", ","),
    "NOAA PSL": by_year(" 1980 1983", "-99.99", "  ") + "\n -99.99\n Nino 3.4 from CPC\n",
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    (path := tmp_path / "index.csv").write_bytes(TABLES[form].encode())
    found = tradewind.enso_index(path)["index"]
    np.testing.assert_allclose(found, VALUES, atol=1e-6)
    np.testing.assert_array_equal(found.time, DATES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("1981-03,", "1981-03,7,"), "does not fit the header"),
        (PLAIN.replace("1981-03,", "1981-03,x"), "1981-03,x"),
        (PLAIN.replace("1980-02,", "1980-02,x"), "1980-02,x"),
        (PLAIN.replace("1983-01,", "1983-01,x"), "1983-01,x"),
        (PLAIN.replace("1981-03", "1981-13"), "is not a date"),
        (PLAIN.replace("1981-03", "1985-03"), "lacks 1981-03"),
        (PLAIN.replace(f"1981-03,{VALUES[13]}", "1981-03,-99.9"), "1981-03"),
        (rows("step,nino34", "%j,{v}"), "no column of dates"),
        (rows("date,sst", "%b-%y,{v}"), "Save it as CSV|is not a date"),
        (rows("time,value", "%Y-%m,{v}").replace(f"03,{VALUES[13]}", "03,88"), "physical range"),
        ("<html>Sorry</html>", "is not a table"),
        ("", "is not a table"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, text, cause):
    (path := tmp_path / "index.csv").write_text(text)
    with pytest.raises(TradewindError, match=rf"index\.csv: .*({cause})"):
        tradewind.enso_index(path)


def test_members_are_read_from_a_column_or_from_headings(tmp_path):
    (wide := tmp_path / "wide.csv").write_text(rows("time,r1i1p1f1,r2i1p1f1", "%Y-%m,1,{v}"))
    np.testing.assert_array_equal(open_table(wide)["index"].sel(member="r2i1p1f1"), VALUES)
    ragged = open_table(wide)["index"].copy(data=[-VALUES, [np.nan, *VALUES[1:]]])
    ragged.rename(member="number").assign_coords(number=["A", "B"]).to_netcdf(tmp_path / "a.nc")
    run("enso", "index", tmp_path / "a.nc", "-o", long := tmp_path / "long.csv")
    xr.testing.assert_allclose(*(tradewind.enso_index(p) for p in (long, tmp_path / "a.nc")))


def test_noaas_table_gives_the_amplitude_of_the_maps_behind_it(data):
    maps = tradewind.enso_amplitude(data / "obs_sst/ersstv5_sst_190001-202212.nc").amplitude
    table = tradewind.enso_amplitude(data / "series/obs/nina34.data").amplitude
    np.testing.assert_allclose(table, maps.sel(year=table.year), atol=0.01)
