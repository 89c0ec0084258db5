"""With the kernels off, both studies' networks give the same results and load no kernel."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr

from tradewind.enso.network.block import plain_block
from tradewind.enso.network.dispatch import block_for
from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.feedback import attribution
from tradewind.feedback.network import ResponseEnsemble
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.learning.kernels import kernels_enabled, use_kernels

KERNEL_MODULES = {
    "tradewind.learning.simd",
    "tradewind.enso.network.cpu.kernels",
    "tradewind.enso.network.cpu.occlusion",
    "tradewind.enso.network.cpu.passes",
    "tradewind.enso.network.cpu.stencil",
    "tradewind.enso.network.gpu.kernels",
    "tradewind.enso.network.gpu.passes",
    "tradewind.feedback.first_block",
    "tradewind.feedback.later_block",
}
ENSO = EnsembleSettings(learners=3, filters=(2, 3), dense=(4,), momentum=0.5, max_epochs=4)
FEEDBACK = NetworkSettings(seeds=2, filters=(4, 6), dense=(8, 4), learning_rate=1e-3, max_epochs=4)

X = np.random.default_rng(0).normal(size=(100, 9, 19)).astype(np.float32)
X[:, :4, :6] = 0  # land, which occlusion skips
Y = 1 + X[:, 4:].mean(axis=(1, 2))
PAIRS = X[:80], Y[:80], X[80:], Y[80:]


@pytest.fixture(autouse=True)
def kernels_on_by_default(monkeypatch):
    monkeypatch.delenv("TRADEWIND_KERNELS", raising=False)


def _results():
    """Run everything that the networks do, and list the modules loaded before and after SHAP."""
    enso = Ensemble.fit(*PAIRS, ENSO, device="cpu")
    feedback = ResponseEnsemble.fit(*PAIRS, FEEDBACK, device="cpu")
    results = {
        "enso weights": enso.weights.numpy(),
        "enso statistics": enso.statistics.numpy(),
        "enso prediction": enso.predict(X),
        "enso occlusion": enso.occlusion_changes(X[80:], (2, 3)),
        "feedback weights": feedback.weights.numpy(),
        "feedback prediction": feedback.predict(X),
        "feedback gradient": attribution.gradient(feedback.networks, X),
    }
    # shap imports Numba for its own purposes.
    before_shap = list(sys.modules)
    maps = xr.DataArray(X[:3], dims=("year", "lat", "lon"))
    results["feedback attribution"] = attribution.shap_values(feedback.networks, maps).values
    return results, before_shap, list(sys.modules)


def save_results(path):
    results, before_shap, modules = _results()
    np.savez(path, before_shap=before_shap, modules=modules, **results)


@pytest.mark.parametrize("switch", ["environment", "context manager"])
def test_plain_torch_agrees_with_the_kernels_and_imports_none_of_them(switch, tmp_path):
    by_environment = switch == "environment"
    code = (
        "import sys\n"
        "from tests.learning.test_plain_torch import save_results, use_kernels\n"
        f"with use_kernels({by_environment}): save_results(sys.argv[1])"
    )
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "plain.npz"],
        env=os.environ | ({"TRADEWIND_KERNELS": "off"} if by_environment else {}),
        cwd=Path(__file__).parents[2],
        check=True,
    )
    expected, _, with_kernels = _results()
    assert {name for name in KERNEL_MODULES if ".gpu." not in name} <= set(with_kernels)
    with np.load(tmp_path / "plain.npz") as plain:
        assert not KERNEL_MODULES & set(plain["modules"])
        assert "numba" not in set(plain["before_shap"])
        for name, values in expected.items():
            assert np.abs(plain[name] - values).max() < 2e-5 * np.abs(values).max(), name


def test_kernels_that_were_already_used_are_not_called_once_switched_off(monkeypatch):
    enso = Ensemble.fit(*PAIRS, ENSO, device="cpu")
    feedback = ResponseEnsemble.fit(*PAIRS, FEEDBACK, device="cpu")
    uses = [enso.predict, enso.occlusion, feedback.predict]

    def fail(*_):
        raise RuntimeError("a kernel was called")

    monkeypatch.setattr("tradewind.enso.network.cpu.passes.forward", fail)
    monkeypatch.setattr("tradewind.enso.network.cpu.occlusion.first_dense_changes", fail)
    monkeypatch.setattr("tradewind.feedback.first_block._forward", fail)
    with use_kernels(False):
        assert block_for(torch.device("cuda")) is plain_block
        for use in uses:
            use(X[:2])
    for use in uses:
        with pytest.raises(RuntimeError, match="a kernel was called"):
            use(X[:2])


def test_plain_torch_keeps_all_of_torchs_threads():
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(2)
    try:
        with use_kernels(False):
            Ensemble.fit(
                *PAIRS, ENSO, device="cpu", progress=lambda *_: seen.add(torch.get_num_threads())
            )
    finally:
        torch.set_num_threads(before)
    assert seen == {2}


def test_the_switch_lasts_for_its_block_and_leaves_other_threads_alone():
    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()  # starts the thread outside the block
        with pytest.raises(KeyError), use_kernels(False):
            with use_kernels(True):
                assert not kernels_enabled()
            assert other.submit(kernels_enabled).result()
            raise KeyError
    assert kernels_enabled()


def test_the_switch_imports_neither_torch_nor_numba():
    code = "import sys, tradewind.learning.kernels; print({'torch', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
