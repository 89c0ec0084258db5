import contextlib
import io
import json

import numpy as np
import pytest
import xarray as xr

import tradewind as library
from tests.commands import tradewind
from tradewind.synthetic.world import World


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "demo", tradewind("demo", cwd=folder).stdout


def test_the_printed_lines_read_the_three_results(demo):
    _, printed = demo
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(printed[printed.index("import xarray") :])
    amplitude, height, feedback = map(float, output.getvalue().split())
    assert f"{amplitude:.2f} K" in printed
    assert f"{feedback:.2f} W m-2 K-1" in printed
    assert height < 0


def test_every_output_says_that_it_is_synthetic(demo):
    root, printed = demo
    assert printed.count("SYNTHETIC DATA") == 3
    manifests = list(root.glob("[dar]*/**/*.json"))
    assert len(manifests) > 100
    assert all(json.loads(path.read_text())["synthetic"] for path in manifests)
    for store in root.glob("results/*/releases/*.zarr"):
        assert "SYNTHETIC" in xr.open_zarr(store).title


def test_the_results_are_near_the_worlds_truth(demo):
    root, _ = demo
    truth = World().observed().windows()
    enso, feedback = (library.open(root, study) for study in ("enso", "feedback"))
    assert enso.weight.idxmin() == "SYNTH-C"  # the model whose physics is wrong
    spread = World().observed().indices().nino34[-360:].std()
    assert enso.observed_amplitude.sel(year=2024) == pytest.approx(spread.item(), abs=0.05)
    assert np.sqrt(((feedback.feedback - truth.feedback) ** 2).mean()) < 0.3
