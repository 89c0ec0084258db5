"""A user's own model enters under its own names, and `plan` says which files it did not use."""

import json

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

from tests.recipes.cmip6.runs import BOTH, HISTORICAL, R1, R2, find, ingested, run, save
from tradewind.cmip6 import Archives, Run
from tradewind.errors import TradewindError
from tradewind_flows.cli import main


def entry(path, experiment="historical", member="001", **more):
    return {"model": "M", "experiment": experiment, "member": member, "files": str(path), **more}


def own(experiment="historical", name="SST", value=300.0):
    """Its attributes are those of another model's file, which it was derived from."""
    return run(experiment, variable=name, value=value, units="K").assign_attrs(
        source_id="OTHER", variable_id="other"
    )


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("SST", {}),
        ("SST", {"variable": "SST"}),
        ("SST", {"variable": "tos"}),
        ("my_sst", {"variable": "my_sst"}),
        ("TS", {"variable": "tos"}),
        ("TS", {"variable": "TS", "stands_for": "tos"}),
    ],
)
def test_an_entry_is_read_as_the_cmip6_variable_without_cmip6s_credits(root, tmp_path, name, more):
    paths = {e: save(tmp_path / e, own(e, name), "case.h0.nc") for e in BOTH}
    (tmp_path / "ssp585/README").touch()
    runs = [entry(paths["historical"], **more), entry(tmp_path / "ssp585", "ssp585", **more)]
    found = find({"runs": runs}, root)
    assert found.members("M", "ssp585", "tos") == ["001"]
    dataset, field = ingested(found.ingest(Run("M", "historical", "001", "tos"), "mean"), root)
    np.testing.assert_allclose(field, [26.85] * 1980, atol=1e-4)
    assert (field.name, dataset.citation, dataset.licence) == ("tos", "not stated", "not stated")


def test_entries_pick_their_members_from_one_file(root, tmp_path):
    both = xr.concat([own(), own(value=290)], "realization").assign_coords(realization=[1, 2])
    path = save(tmp_path, both, "all.nc")
    runs = [entry(path, member=2), entry(path, member="first", select={"realization": 1})]
    found = find({"runs": runs}, root, HISTORICAL, members=2)
    for member, value in (("first", 26.85), ("2", 16.85)):
        _, field = ingested(found.ingest(Run("M", "historical", member, "tos"), "mean"), root)
        assert field.mean() == pytest.approx(value, abs=1e-3)


def test_an_entry_says_which_end_of_the_month_its_means_are_stamped_at(root, tmp_path):
    late = own()
    late["time"] = late.time.copy(data=late.time.values + 15)
    runs = [entry(save(tmp_path, late, "late.nc"), stamps="end")]
    found = find({"runs": runs}, root, HISTORICAL)
    dataset, _ = ingested(found.ingest(Run("M", "historical", "001", "tos"), "mean"), root)
    assert (dataset.first[:7], dataset.last[:7]) == ("1850-01", "2014-12")


def test_an_entry_may_keep_its_dates_in_a_plain_variable_as_nemo_does(root, tmp_path):
    nemo = own().rename(time="time_centered").swap_dims(time_centered="time_counter").reset_coords()
    found = find({"runs": [entry(save(tmp_path, nemo, "grid_T.nc"))]}, root, HISTORICAL)
    assert found.members("M", "historical", "tos") == ["001"]


def test_an_entry_that_leaves_doubt_is_refused(root, tmp_path):
    skin, air = (save(tmp_path, own(name=name), f"{name}.nc") for name in ("TS", "TREFHT"))
    for runs, cause in [
        ([entry(skin)], "M/historical/001: .* 'TS' is. Add `stands_for`"),
        ([entry(air, variable="tos")], "holds 'TREFHT', which is not tos"),
        ([entry(skin, stands_for="tos")] * 2, "two entries give tos"),
        ([entry(tmp_path / "absent.nc")], "absent.nc: no such file"),
    ]:
        with pytest.raises(TradewindError, match=cause):
            find({"runs": runs}, root, HISTORICAL)


def test_tables_are_found_in_a_folder_or_listed_under_any_name(root, tmp_path):
    (folder := tmp_path / "tables/deep").mkdir(parents=True)
    text = "year,rsdt,rsut,rlut,OLR\n" + "".join(f"{y},340,99,240,238\n" for y in range(1850, 2015))
    for name in (f"M_historical_{R1}_means.csv", "mine.csv"):
        (folder / name).write_text(text)
    listed = entry(folder / "mine.csv", member=R2, variable="OLR", stands_for="rlut")
    found = find({"files": str(folder.parent), "runs": [listed]}, root, HISTORICAL, 2, ("rlut",))
    for member, value in ((R1, 240), (R2, 238)):
        _, flux = ingested(found.ingest(Run("M", "historical", member, "rlut"), "mean"), root)
        assert flux.values.tolist() == [value] * 165


def test_settings_without_entries_hash_as_they_did_before_there_were_any():
    assert "runs" not in Archives(files="a").model_dump_json()


def test_plan_names_each_file_that_it_ignored(tmp_path):
    used = save(tmp_path / "data", run("historical"))
    for name in ("listed.nc", "observed.nc"):
        save(tmp_path / "data", own(), name)
    reasons = {
        "sst_1850-2014.nc": "list it in `cmip6.runs`",
        f"tos_Oday_M_historical_{R1}_gn.nc": "the monthly ones",
        f"tos_Omon_N_historical_{R1}_gn.nc": "no step reads",
        "notes.txt": "not NetCDF",
    }
    for name in (*reasons, ".hidden"):
        (used.parent / name).touch()
    archives = {"files": "data", "runs": [entry("data/listed.nc")]}
    archives["datasets"] = [{"models": "M", "variables": "tos", "members": 2}]
    settings = {"root": "root", "cmip6": archives, "sources": {"seen": {"files": "data/obs*"}}}
    (config := tmp_path / "a.yaml").write_text(json.dumps(settings))
    plan = json.loads(CliRunner().invoke(main, ["plan", str(config), "--json"]).stdout)
    assert [step["state"] for step in plan["steps"]] == ["todo"] * 3
    assert plan["ignored"].keys() == {str(used.parent / name) for name in reasons}
    text = CliRunner().invoke(main, ["plan", str(config)]).stdout
    for name, reason in reasons.items():
        assert any(name in line and reason in line for line in text.splitlines())
