"""What the fixed addresses and the index hold, and how they are repaired."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from tests.store.results import assert_follows, origin, page, publish, read_plainly, result
from tradewind.store import releases
from tradewind.store.root import Root
from tradewind_flows.cli import main

FILES = ["enso/latest.zarr.zip", "enso/latest.csv", "enso/latest.html", "index.html"]


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def study(root):
    return releases.channel(root, "enso")


def table(root, study="enso"):
    data = io.BytesIO(root.read(f"results/{study}/latest.csv"))
    return pd.read_csv(data, keep_default_na=False)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_the_zip_holds_every_kind_of_variable_and_can_be_saved_again(root, tmp_path):
    made = result(
        1.0,
        label=("year", np.array(["El Niño", ""], object)),
        flag=("year", [True, False]),
        count=((), 3),
        none=("nothing", np.zeros(0)),
        when=("year", np.array(["1500-01-01", "2300-01-01"], "datetime64[s]")),
        large=(("row", "column"), np.random.default_rng(0).random((600, 500))),
    )
    releases.publish(root, "enso", made, origin(), {})
    written = root.read("results/enso/latest.zarr.zip")
    opened = xr.open_zarr(f"zip::{root}/results/enso/latest.zarr.zip")
    assert opened.large.data.npartitions > 1
    xr.testing.assert_identical(opened, read_plainly(root))
    opened = opened[["x", "flag", "large"]]
    opened.to_zarr(tmp_path / "copy", zarr_format=2)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "copy"), opened)
    # Made from the stored release, and not from memory, it is the same file.
    root.remove("results/enso/latest.zarr.zip")
    releases.repair_all(root)
    assert root.read("results/enso/latest.zarr.zip") == written


@pytest.mark.parametrize("synthetic", [False, True])
def test_the_table_has_the_headlines_series_and_warnings(root, synthetic):
    values = xr.DataArray([[0.1, 1 / 3], [0.5, 0.7]], dims=("scenario", "year"))
    made = result(0.7, projection=values.assign_attrs(units="K"))
    made = made.assign(projection_lower=values - 0.1, projection_upper=values + 0.2)
    made = made.assign_coords(scenario=["low", 'high, "very"'])
    releases.publish(root, "enso", made, origin(synthetic=synthetic), {})
    found, label = table(root), "SYNTHETIC DATA, not for citation" * synthetic
    assert found.drop(columns="headline").to_dict("list") == {
        "scenario": ["low", "low", 'high, "very"', 'high, "very"'],
        "year": [2000, 2001, 2000, 2001],
        "projection": [0.1, 1 / 3, 0.5, 0.7],
        "projection_lower": [0.0, 1 / 3 - 0.1, 0.5 - 0.1, 0.7 - 0.1],
        "projection_upper": [0.1 + 0.2, 1 / 3 + 0.2, 0.5 + 0.2, 0.7 + 0.2],
        "units": ["K"] * 4,
        "release": ["enso-000001"] * 4,
        "warning": [label] * 4,
    }
    assert list(found.headline) == ["", "", "", f"[{label}] " * synthetic + "It is 0.7"]
    assert (b"synthetic" in root.read("results/index.html").lower()) == synthetic


@pytest.mark.parametrize(("name", "years"), [("x", [2000, 2001]), ("trend", None)])
def test_a_result_may_name_its_headlines_variable(root, name, years):
    made = result(2.0, trend=2.0).assign_attrs(headline_variable=name)
    releases.publish(root, "enso", made, origin(), {})
    found = table(root).to_dict("list")
    assert (float(found[name][0]), found.get("year")) == (2, years)


def test_the_index_has_each_history_with_working_links_and_escaped_text(root, study):
    for value in (1.0, 2.0):
        publish(root, value)
    numbers = {"headline_lower": -1.811, "headline_upper": -0.001, "headline_units": "W m-2 K-1"}
    releases.publish(root, "feedback", result(-1.376).assign_attrs(numbers), origin(), {}, page)
    study.withdraw("000002", "<script>kelvin</script>")
    index = root.read("results/index.html").decode()
    assert "Withdrawn: &lt;script&gt;kelvin" in index
    text = index.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")
    assert "-1.38 W m⁻² K⁻¹</span> <span>-1.81 to 0.00" in text
    assert re.findall(r"Release (\d+) of", index) == ["000001", "000001"]
    assert re.findall(r"<summary><span>(\d+)", index) == ["000002", "000001", "000001"]
    links = re.findall(r'<a href="([^"]+)"', index)
    assert len(links) == 12
    assert all(root.read(f"results/{link}") for link in links)


def test_the_index_is_not_ahead_of_a_pointer_and_outlives_another_studys_damage(root):
    publish(root, 1.0)
    before = root.read("results/enso/latest.json")
    publish(root, 2.0)
    root.replace("results/enso/latest.json", before)
    publish(root, 7.0, study="feedback")
    assert b"It is 2.0" not in root.read("results/index.html")
    root.replace("results/enso/releases/000001.json", b"{")
    publish(root, 8.0, study="feedback")
    releases.repair_all(root)
    assert_follows(root, 8.0, "feedback")


@pytest.mark.parametrize("damage", [None, b"", b"[]"])
def test_a_lost_or_changed_file_is_written_again(root, damage):
    publish(root, 1.0)
    for name in [*FILES, "enso/checksums.json", "enso/latest.json"]:
        right = root.read(path := f"results/{name}")
        root.remove(path) if damage is None else root.replace(path, damage)
        releases.repair_all(root)
        assert root.read(path) == right


def test_a_damaged_release_is_not_copied_and_a_withdrawn_one_does_not_stay(root, study):
    publish(root, 1.0)
    publish(root, 2.0)
    chunk = root.read(path := "results/enso/releases/000001.zarr/x/0")
    root.remove(path)
    study.withdraw("000002", "wrong")
    assert all(b"000001 of enso is damaged" in root.read(f"results/{f}") for f in FILES[:3])
    root.replace(path, chunk)
    releases.repair_all(root)
    assert_follows(root, 1.0)

    root.remove(path)
    root.remove("results/enso/latest.csv")
    releases.repair_all(root)
    assert xr.open_zarr(f"zip::{root}/results/enso/latest.zarr.zip").x[0] == 1


def test_publishing_resumes_after_the_only_release_was_withdrawn(root, study):
    study.withdraw(publish(root, 1.0).release, "wrong")
    assert_follows(root, None)
    study.reopen()
    publish(root, 2.0)
    assert_follows(root, 2.0)


def test_a_store_without_conditional_writes(tmp_path):
    root = Root(f"memory://{tmp_path}")
    for value in (1.0, 2.0):
        publish(root, value)
    assert root.read("results/enso/latest.html") == b"It is 2.0"
    root.delete("")


def test_status_names_the_address_and_any_file_that_is_wrong(root, study, tmp_path):
    (config := tmp_path / "tradewind.yaml").write_text(
        "root: root\nsources: {ersstv5: {}}\nenso: {models: A, observations: ersstv5}"
    )

    def status():
        printed = json.loads(CliRunner().invoke(main, ["status", str(config), "--json"]).stdout)
        return (printed["results"]["enso"] or {}).get("address"), printed["overdue"].get("enso", "")

    publish(root, 1.0)
    assert status()[0] == "results/enso/latest.zarr.zip"
    root.replace("results/enso/latest.csv", b"edited")
    root.remove("results/index.html")
    assert "out of date: latest.csv, results/index.html. Run" in status()[1]

    # A root from before there were fixed addresses has nothing wrong with it.
    for name in [*FILES, "enso/checksums.json"]:
        root.remove(f"results/{name}")
    address, problem = status()
    assert address is None
    assert "out of date" not in problem

    releases.repair_all(root)
    study.repair = lambda: None  # a crash in the withdrawal
    study.withdraw("000001", "wrong")
    assert "out of date: latest.json, latest.zarr.zip" in status()[1]
