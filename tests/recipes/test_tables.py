"""Text inputs read the same however they were saved."""

import pytest

from tests.recipes.bench import months
from tradewind.climate.reader import read
from tradewind.errors import TradewindError
from tradewind_recipes.tables import annual_series, monthly_series, read_rows

FORCING = "time,co2,total,minor\n2000.5,1,2.25,0\n2001.5,1,-0.5,0\n"
PDO = (
    "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n"
    f"2000,{'0.25,' * 11}-1.5\n"
    f"2001,2.5{',99.99' * 11}\n"
)
SAVED = {
    "plain": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n") + ",,,\n",
    "title": lambda text: "Total by year since Jan\n" + text,
    "padded title": lambda text: "total,,,\nJan,,,\n" + text,
    "tabs": lambda text: text.replace(",", "\t"),
    "blanks": lambda text: text.replace(",", "   "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "upper case": str.upper,
}


@pytest.fixture
def save(tmp_path):
    def saved(text):
        (tmp_path / "table").write_bytes(text.encode())
        return str(tmp_path / "table")

    return saved


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, form):
    total = read(annual_series(save(SAVED[form](FORCING)), "total", "W m-2"))
    assert (months(total), total.values.tolist()) == (["2000-01", "2001-01"], [2.25, -0.5])
    assert total.frequency == "yr"
    index = read(monthly_series(save(SAVED[form](PDO)), "pdo", "1", 99.99))
    assert (months(index)[-1], index.values.tolist()) == ("2001-01", [*[0.25] * 11, -1.5, 2.5])


def test_a_column_of_years_needs_no_name(save):
    total = read(annual_series(save(FORCING.removeprefix("time")), "total", "W m-2"))
    assert months(total) == ["2000-01", "2001-01"]


def test_rows_start_at_the_header(save):
    assert read_rows(save('Stores\nID,zstore\n1,"a,b"\n'), "zstore") == [
        ["id", "zstore"],
        ["1", "a,b"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FORCING[:-4], "does not fit the header"),
        (FORCING.replace("2.25", "2,25"), "does not fit the header"),
        (FORCING.replace("2.25", "n/a"), "holds 'n/a' where a number belongs"),
        (FORCING.replace("minor", "total"), "several columns 'total'"),
        (FORCING.replace("2001.5", "2002.5"), "lacks 2001"),
        ("co2,total\n1,2\n2,3\n", "no column of years"),
        ("time,total\n", "no rows"),
        ("<html>Sorry</html>", "no column 'total'"),
    ],
)
def test_a_damaged_annual_table_is_refused(save, text, message):
    with pytest.raises(TradewindError, match=message):
        read(annual_series(save(text), "total", "W m-2"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PDO.replace("-1.5", "99.99"), "lacks 2000-12"),
        (PDO.replace("0.25,", "", 1), "lacks 2000-12"),
        (PDO.replace("Dec", "Ann"), "each of Jan to Dec"),
    ],
)
def test_a_damaged_monthly_table_is_refused(save, text, message):
    with pytest.raises(TradewindError, match=message):
        read(monthly_series(save(text), "pdo", "1", 99.99))


def test_a_missing_code_in_the_forcing_is_refused(bench):
    with pytest.raises(TradewindError, match="outside the physical range"):
        bench.ingest("forcing", url=bench.put("a.csv", FORCING.replace("2.25", "-999").encode()))
