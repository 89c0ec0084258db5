"""A root that the released code writes, from the repository's history, and today's code updates."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.commands import named, update
from tests.conftest import REPOSITORY
from tests.flows import plugins
from tests.servers import serve
from tests.store.results import read_plainly
from tradewind.engine.spec import spec_of
from tradewind.enso.report import projection, skill
from tradewind.store import releases
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.cli import main

RELEASED = "cad6315"
UPDATE = """
import sys
import tradewind
from tradewind.config import load
from tradewind.store.root import Root
from tradewind_flows.steps import Walk

assert "released" in tradewind.__file__
scheduler = Walk(load(sys.argv[1]), Root(sys.argv[2]), lambda _, work: work(), "on request").go()
assert not scheduler.failures, scheduler.failures
"""
STUDIES = """\
sources:
  ersstv5: {files: ersstv5/sst.mnmean.nc}
  gistemp: {files: gistemp/*.gz}
  ncep: {files: ncep/hgt.mon.mean.nc, citation: Kalnay et al. (1996)}
cmip6: {files: cmip6/*/*.nc}
enso:
  models: SYNTH-A
  observations: ersstv5
  occlusion: {windows: 0}
  network: {learners: 2, max_epochs: 3, momentum: 0.5}
pacemaker:
  {sst: ersstv5, height: ncep, members: 2, record: [1980, 2009], experiments: goga,
   diagnostics: {samples: 100}}
feedback:
  models: SYNTH-A
  products: gistemp
  years: [1965, 2014]
  network: {seeds: 2, filters: [4, 4], max_epochs: 2}
"""


@pytest.fixture(scope="module")
def released_code(tmp_path_factory):
    """The environment variables under which Python imports the released code."""
    folder = tmp_path_factory.mktemp("released")
    packages = ["src", "recipes", "flows"]
    command = ["git", "archive", "-o", folder / "code.tar", RELEASED, *packages]
    if not shutil.which("git") or subprocess.run(command, cwd=REPOSITORY).returncode:
        pytest.skip(f"this copy has no commit {RELEASED}")
    shutil.unpack_archive(folder / "code.tar", folder, filter="data")
    return {"PYTHONPATH": os.pathsep.join(str(folder / package) for package in packages)}


@pytest.fixture(scope="module")
def released(released_code):
    """A function that updates a root with the released code."""

    def run(config):
        command = [sys.executable, "-c", UPDATE, config, config.parent / "root"]
        subprocess.run(command, cwd=config.parent, env=os.environ | released_code, check=True)
        return config.parent / "root"

    return run


def test_its_commands_options_settings_functions_and_imports_all_remain(released_code):
    def names(environment):
        command = [sys.executable, "-m", "tests.faults.interface"]
        printed = subprocess.check_output(command, cwd=REPOSITORY, env=os.environ | environment)
        return set(printed.decode().splitlines())

    before, now = names(released_code), names({})
    assert {"config.enso.network.learners", "tradewind blocking --csv"} <= before
    assert "config.kernels" in now - before
    assert not before - now


def test_it_opens_and_an_update_keeps_its_data_runs_and_networks(released, tmp_path):
    # As in real models, the ocean has more cells than the Pacific grid, so it is stored on that.
    World(models=1, scenarios=("ssp585",), ocean_spacing=2.5, air_spacing=15).write(tmp_path)
    (config := tmp_path / "tradewind.yaml").write_text(STUDIES)
    root = released(config)
    for study in ("enso", "pacemaker", "feedback"):
        xr.testing.assert_identical(tradewind.open(root, study), read_plainly(Root(root), study))
        assert spec_of(study).trust_card(tradewind.open(root, study).load()).findings
    stored = tradewind.open(root, "enso").load()
    for drawing in (skill.on_observations, projection.projection):
        drawing(stored).finish()
    assert tradewind.enso_project(tmp_path / "ersstv5/sst.mnmean.nc", root).projection.min() > 0
    estimate = tradewind.feedback_estimate(tmp_path / "gistemp/*.gz", root).feedback[-1]
    np.testing.assert_allclose(estimate, tradewind.open(root, "feedback").feedback[-1], atol=0.1)

    releases.repair_all(Root(root))
    for study, name in [
        ("enso", "projection"),
        ("pacemaker", "amplitude_ratio"),
        ("feedback",) * 2,
    ]:
        fixed = xr.open_zarr(f"zip::{root}/results/{study}/latest.zarr.zip", chunks=None)
        xr.testing.assert_identical(fixed, tradewind.open(root, study))
        table = pd.read_csv(root / f"results/{study}/latest.csv")
        np.testing.assert_allclose(table[name], fixed[name].values.ravel())
        assert table.headline.dropna().item() == fixed.headline

    # Its releases have no checksums, but damage is still found.
    chunk = root / "results/enso/releases/000001.zarr/projection/0.0"
    chunk.write_bytes(chunk.read_bytes()[:-1])
    with pytest.raises(tradewind.TradewindError, match="is damaged"):
        tradewind.open(root, "enso").load()
    (root / "results/feedback/releases/000001.zarr/feedback/0").rename(
        root / "results/feedback/releases/000001.zarr/.DS_Store"
    )
    assert "is damaged" in CliRunner().invoke(main, ["status", str(config), "--root", root]).output

    scheduler = update(config, root)
    assert not scheduler.failures and not named(scheduler, "stale")
    done = named(scheduler, "done")
    assert {"enso/release", "pacemaker/release", "feedback/release"} <= done
    kept = ("enso/train", "feedback/train", "pacemaker/run")
    assert not [name for name in done if name.startswith(kept)]
    assert {scheduler.steps[name].state for name in ("ersstv5", "gistemp", "ncep")} == {"current"}
    assert CliRunner().invoke(main, ["status", str(config), "--root", root]).exit_code == 0
    # Only the observed index, now averaged on the product's own grid, moves the paper's projection.
    new = tradewind.open(root, "enso").paper_projection
    np.testing.assert_allclose(new, stored.projection, atol=0.02)


def test_its_secrets_spread_no_further_and_a_plug_ins_runs_are_kept(
    released, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    config = plugins.write_project(tmp_path)
    grid = {"lat": np.arange(-20.0, 21, 10), "lon": np.arange(150.0, 281, 10)}
    xr.DataArray(np.ones((5, 14)), grid, name="weight").to_netcdf(tmp_path / "mask.nc")
    with serve(tmp_path) as server:
        base = server.url.replace("://", "://me:a hunter2@")
        for old, new in [
            ("ncep/hgt.mon.mean.nc", f"'{base}/ncep/hgt.mon.mean.nc'"),
            ('Slab"', f"Slab\", weights: '{server.url}/mask.nc?token=hunter2'"),
            ("goga", f"pacemaker\n  free: {{spin_up: 1, years: 9}}\n  mask: {{file: '{base}/M'}}"),
            ("/M", "/mask.nc"),
        ]:
            plugins.edit(config, old, new)
        root = released(config)
        before = set(root.rglob("*"))
        assert "hunter2" in tradewind.open(root, "pacemaker").settings
        scheduler = update(config, root)
    plugins.forget()
    # The released code kept no hash of a plug-in, so nothing shows that it is the same today.
    assert named(scheduler, "stale") == {"pacemaker/run/free/1-1", "pacemaker/run/pacemaker/1-1"}
    assert {"ncep", "pacemaker/mask", "pacemaker/release"} <= named(scheduler, "done")
    written = [path for path in set(root.rglob("*")) - before if path.is_file()]
    assert not [path for path in written if b"hunter2" in path.read_bytes()]
    assert "hunter2" not in str(tradewind.open(root, "pacemaker").attrs)
