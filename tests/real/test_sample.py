"""The monthly update on real files, through the console script."""

import hashlib
import json
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
import xarray as xr

from tests.buckets import bucket
from tests.commands import named, tradewind, update
from tests.published import AMPLITUDES, EL_NINO, LA_NINA
from tests.real.enso_checks import EnsoChecks
from tests.real.feedback_checks import FeedbackChecks

SAMPLE = Path(__file__).with_name("sample.yaml")
STUDIES = ("enso", "pacemaker", "feedback")
GISTEMP = "obs_temperature/gistemp_v4_decoded_monthly_188001-202506.nc"
ERSST = "obs_sst/ersstv5_sst_190001-202212.nc"


def read_json(url):
    with fsspec.open(url) as file:
        return json.load(file)


def latest(root, study):
    pointer = read_json(f"{root}/results/{study}/latest.json")
    return xr.open_zarr(f"{root}/results/{study}/{pointer['zarr']}").load()


@pytest.fixture(scope="class")
def root(request, data, tmp_path_factory):
    with bucket(request.cls.kind, tmp_path_factory.mktemp("sample")) as url:
        tradewind("run", SAMPLE, "--root", url)
        yield url


class Sample:
    def test_events_are_the_papers_table_1(self, root):
        phase = latest(root, "pacemaker").phase.sel(winter=slice(1900, 2008))
        assert phase.winter[phase == 1].values.tolist() == EL_NINO
        assert phase.winter[phase == -1].values.tolist() == LA_NINA

    def test_the_composite_has_the_north_pacific_low_and_the_canadian_high(self, root):
        result = latest(root, "pacemaker")
        assert result.composite.sel(lat=45, lon=200) < -50
        assert result.composite.sel(lat=55, lon=270) > 20
        assert result.pattern_correlation > 0.7
        assert result.composite_q_value.sel(lat=45, lon=200) < 0.05
        assert result.in_sample.all()

    def test_amplitudes_and_a_projection_that_owns_up_to_its_stand_in(self, root):
        result = latest(root, "enso")
        found = result.observed_amplitude.sel(product="ersstv5", year=list(AMPLITUDES))
        np.testing.assert_allclose(found, list(AMPLITUDES.values()), atol=0.01)
        assert result.projection.sel(year=2100).notnull().all()
        assert "Air temperature stands in" in result.headline

    def test_the_feedback_has_skill_a_minimum_and_an_attribution_that_adds_up(self, root):
        result = latest(root, "feedback")
        assert result.test_r2 >= 0.78
        early, middle, late = result.feedback.sel(year=[1980, 2010, 2024])
        assert middle < min(early, late)
        assert result.model_feedback.sel(year=2010) == pytest.approx(-1.16, abs=0.01)
        np.testing.assert_allclose(
            result.attribution.sum(["lat", "lon"]), result.feedback, atol=1e-4
        )
        assert result.fine_tuned == "no"

    def test_a_second_run_does_nothing(self, root):
        before = [read_json(f"{root}/results/{study}/latest.json") for study in STUDIES]
        steps = json.loads(tradewind("run", SAMPLE, "--root", root, "--json").stdout)["steps"]
        assert {step["state"] for step in steps} == {"current"}
        assert before == [read_json(f"{root}/results/{study}/latest.json") for study in STUDIES]


class TestS3(Sample):
    kind = "s3"


class TestGCS(Sample):
    kind = "gcs"


class TestFolder(Sample, EnsoChecks, FeedbackChecks):
    kind = "folder"

    def test_provenance_names_inputs_settings_version_and_seed(self, root, data):
        manifest = read_json(f"{root}/results/feedback/releases/000001.json")
        (file,) = manifest["provenance"]["datasets"]["gistemp"]["files"]
        assert file["sha256"] == hashlib.sha256((data / GISTEMP).read_bytes()).hexdigest()
        assert manifest["provenance"]["jobs"]["feedback/train"]["settings"]["network"]["seed"] == 0
        assert manifest["version"] in tradewind("--version").stdout
        assert not manifest["synthetic"]

    def test_status_and_plan(self, root):
        status = json.loads(tradewind("status", SAMPLE, "--root", root, "--json").stdout)
        assert status["results"]["feedback"]["headline"] == latest(root, "feedback").headline
        assert status["sources"]["gistemp"]["last"].startswith("2025-06")
        assert "todo" not in tradewind("plan", SAMPLE, "--root", root).stdout

    def test_the_demo_will_not_hide_real_results(self, root):
        assert "holds real data" in tradewind("demo", "--root", root, ok=False).stderr

    def test_new_and_revised_months_rerun_only_what_reads_them(
        self, root, data, tmp_path, monkeypatch
    ):
        root, copy = shutil.copytree(root, tmp_path / "root"), tmp_path / "data"
        shutil.copytree(data, copy, copy_function=shutil.copyfile)
        monkeypatch.setenv("TRADEWIND_TEST_DATA", str(copy))

        def rerun(path=None, change=None):
            if path:
                change(xr.load_dataset(copy / path)).to_netcdf(copy / path)
            scheduler = update(SAMPLE, root)
            assert not scheduler.failures
            return {
                name for name in named(scheduler, "done") if scheduler.steps[name].kind != "ingest"
            }

        def add_month(dataset):
            time = (dataset.time.values[-1:].astype("datetime64[M]") + 1).astype("datetime64[ns]")
            return xr.concat([dataset, dataset.isel(time=[-12]).assign_coords(time=time)], "time")

        def revise(month):
            def change(dataset):
                next(iter(dataset.data_vars.values())).loc[month] -= 0.25
                return dataset

            return change

        assert rerun() == set()  # the same files in another place
        assert rerun(ERSST, add_month) == set()
        assert rerun(GISTEMP, add_month) == {"feedback/provisional/gistemp", "feedback/release"}
        assert latest(root, "feedback").provisional_month == "2025-07"
        assert rerun(GISTEMP, revise("2015-06")) == {
            *("feedback/attribute/gistemp", "feedback/provisional/gistemp", "feedback/release"),
            *("feedback/without/gistemp", "feedback/satellite"),
        }
        assert read_json(root / "datasets/gistemp/latest.json")["revised"] == ["2015-06"]
        assert rerun(ERSST, revise("1950-06")) == {
            *("enso/observed/ersstv5", "enso/release"),
            *("pacemaker/events", "pacemaker/cross-validation", "pacemaker/release"),
            *("pacemaker/winters/observed", "pacemaker/winters/pacemaker"),
            *("pacemaker/winters/free", "pacemaker/diagnose/free"),
            *("pacemaker/diagnose/observed", "pacemaker/diagnose/pacemaker"),
        }
        assert "[STALE" in latest(root, "pacemaker").headline
        assert [latest(root, study).id[-1] for study in STUDIES] == ["2", "2", "3"]
