"""A release, named by its number, is opened, exported and computed again."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.commands import named, update
from tests.conftest import REPOSITORY
from tests.flows import plugins
from tradewind.config import load
from tradewind.engine.spec import spec_of
from tradewind.pacemaker.study import STUDY
from tradewind.report.citation import bibtex
from tradewind.store.releases import channel
from tradewind.store.root import Root
from tradewind_flows import presets
from tradewind_flows.cli import main
from tradewind_flows.reproduction import recorded


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two releases. The heights were revised between them, and the first was then withdrawn."""
    config = plugins.write_project(folder := tmp_path_factory.mktemp("project"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        update(config, folder / "root", "on request")
        heights = xr.load_dataset(path := folder / "ncep/hgt.mon.mean.nc")
        heights["hgt"] += 20 * np.random.default_rng(0).standard_normal(heights.hgt.shape)
        heights.to_netcdf(path)
        update(config, folder / "root", "on request")
        channel(Root(folder / "root"), "pacemaker").withdraw("000001", "the heights were wrong")
        yield folder / "root"
    plugins.forget()


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.mark.parametrize("number", [1, "1", "000001", "Pacemaker-000001"])
def test_a_number_opens_its_release_even_if_it_was_withdrawn(root, number):
    with pytest.warns(UserWarning, match="release 000001 of pacemaker was withdrawn"):
        result = tradewind.open(root, "pacemaker", release=number)
    assert (result.id, result.withdrawn) == ("pacemaker-000001", "the heights were wrong")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"release": 3}, "has no release 3 of pacemaker. It has 2"),
        ({"release": "enso-1"}, "is not the number of a release of pacemaker"),
        ({"release": "../1"}, "is not the number"),
        ({"release": 1, "as_of": "2030-01-01"}, "not both"),
    ],
)
def test_a_wrong_number_is_refused(root, given, message):
    with pytest.raises(tradewind.TradewindError, match=message):
        tradewind.open(root, "pacemaker", **given)


@pytest.mark.filterwarnings("ignore:release 000001")
def test_a_release_is_reproduced_exactly_although_its_source_was_revised(root, tmp_path):
    file = tmp_path / "again.yaml"
    done = command("init", "--from-release", "pacemaker-1", "--root", root, "-o", file)
    assert done.exit_code == 0, done.output
    assert not named(update(file, load(file).root, "on request"), "failed")
    again = tradewind.open(tmp_path / "pacemaker-000001-reproduced", "pacemaker")
    first, second = (tradewind.open(root, "pacemaker", release=number) for number in (1, 2))
    xr.testing.assert_equal(again, first)
    assert not again.equals(second)


def test_every_job_records_its_commit_libraries_and_device(root):
    manifest = json.loads((root / "results/pacemaker/releases/000002.json").read_text())
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=REPOSITORY, capture_output=True)
    for job in (manifest, *manifest["provenance"]["jobs"].values()):
        found = job["environment"]
        assert found["commit"].startswith(head.stdout.decode().strip() or "unknown")
        assert (found["numpy"], found["device"][:3]) == (np.__version__, "cpu")


@pytest.mark.parametrize("preset", ["starter", "papers", "demo"])
def test_a_recorded_configuration_reads_back_as_the_same_settings(preset, tmp_path):
    presets.write(preset, tmp_path / "given.yaml")
    config = load(tmp_path / "given.yaml")
    for study, section in config.studies.items():
        (tmp_path / "recorded.yaml").write_text(json.dumps(recorded(config, study, ())))
        again = load(tmp_path / "recorded.yaml")
        assert (again.studies, again.cmip6) == ({study: section}, config.cmip6)
        used = {name for names in spec_of(study).sources(section).values() for name in names}
        assert again.sources == {name: config.sources[name] for name in used}


@pytest.fixture(scope="module")
def exported(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(STUDY), "figures", lambda _: {})
        done = command("report", "pacemaker", "--root", root, "--release", 2, "-o", folder)
    assert done.exit_code == 0, done.output
    return folder / "pacemaker-000002"


def test_the_exported_numbers_are_the_releases_and_say_that_they_are_synthetic(root, exported):
    release = tradewind.open(root, "pacemaker")
    table = pd.read_csv(f"{exported}-by-experiment.csv", index_col="experiment")
    assert table.rms_bias.goga == pytest.approx(release.rms_bias.sel(experiment="goga").values)
    assert table.warning.str.contains("SYNTHETIC").all()
    units = pd.read_csv(f"{exported}-variables.csv", index_col="variable").units
    assert units["composite"] == "m"
    np.testing.assert_array_equal(xr.load_dataset(f"{exported}.nc").composite, release.composite)
    assert "Release pacemaker-000002" in exported.with_suffix(".bib").read_text()


@pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not installed")
def test_cdo_reads_every_exported_number(exported):
    listed = subprocess.check_output(["cdo", "-s", "showname", f"{exported}.nc"], text=True)
    written = xr.load_dataset(f"{exported}.nc", decode_coords="all")
    assert set(listed.split()) >= {name for name in written if written[name].dtype.kind in "fiub"}


def test_a_title_stays_text_in_bibtex(root):
    release = channel(Root(root), "pacemaker").require()
    entry = bibtex("pacemaker", r"50% of a_b } \input{x}", release)
    title = re.search(r"title = \{\{(.*)\}\},", entry)[1]
    assert title == (
        r"50\% of a\_b \textbraceright{} \textbackslash{}input\textbraceleft{}x\textbraceright{}"
    )
