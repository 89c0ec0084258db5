import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import torch

from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.model import AmplitudeNetwork
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.errors import TradewindError
from tradewind.learning import checkpoint

GRID = (17, 35)
QUICK = EnsembleSettings(learners=5, momentum=0.5, patience=2, max_epochs=40, learning_rate=0.01)


@pytest.fixture(scope="module")
def pairs(samples):
    return samples(100, GRID) + samples(40, GRID, seed=1)


@pytest.fixture(scope="module")
def trained(pairs):
    return Ensemble.fit(*pairs, QUICK, device="cpu")


def test_the_default_network_has_the_papers_size():
    assert AmplitudeNetwork(EnsembleSettings(), (50, 165)).weights.size == 2617


def test_settings_import_neither_torch_nor_numba():
    code = (
        "import sys, tradewind.enso.network.settings, tradewind.feedback.network_settings;"
        "print(sorted({'torch', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_small_dataset_is_learnt_although_the_running_statistics_lag(samples, device):
    (x, y), (x_val, y_val) = samples(300, GRID), samples(100, GRID, seed=1)
    ensemble = Ensemble.fit(
        x / 20, y, x_val / 20, y_val, EnsembleSettings(learners=3, max_epochs=100), device=device
    )
    errors = np.square(ensemble.predict(x_val / 20, device=device) - y_val).mean(axis=1)
    assert errors.max() < 0.2 * y_val.var()


def test_a_learner_does_not_depend_on_the_number_of_learners(pairs, trained):
    assert len(set(trained.epochs)) > 2
    fewer = Ensemble.fit(*pairs, QUICK.model_copy(update={"learners": 2}), device="cpu")
    np.testing.assert_array_equal(fewer.epochs, trained.epochs[:2])
    np.testing.assert_allclose(fewer.weights, trained.weights[:2], atol=1e-4)


def test_weights_depend_on_the_seed_and_not_on_the_threads(pairs, trained):
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert Ensemble.fit(*pairs, QUICK, device="cpu").to_bytes() == trained.to_bytes()
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    other = Ensemble.fit(*pairs, QUICK.model_copy(update={"seed": 1}), device="cpu")
    assert (other.weights - trained.weights).abs().amax(dim=1).min() > 0.1


def test_trainings_can_share_a_process(pairs, device):
    def fit(_):
        return Ensemble.fit(*pairs, QUICK, device=device).to_bytes()

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(fit, range(2))) == {fit(None)}


def test_a_killed_training_resumes_to_the_same_bytes(pairs, device, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    uninterrupted = Ensemble.fit(*pairs, QUICK, device=device)
    saved, seen = [None], []

    class Store:
        save = saved.append

        def load(self):
            return saved[-1]

    def kill_every_third_epoch(epoch, _):
        seen.append(epoch)
        if epoch % 3 == 0:
            raise KeyboardInterrupt

    resumed = None
    while resumed is None and len(seen) < 100:
        with suppress(KeyboardInterrupt):
            resumed = Ensemble.fit(
                *pairs, QUICK, device=device, checkpoint=Store(), progress=kill_every_third_epoch
            )
    assert seen == list(range(1, len(seen) + 1))
    assert len(seen) > 6
    assert resumed.to_bytes() == uninterrupted.to_bytes()


def test_a_gpu_trains_like_the_cpu(pairs, device):
    if device == "cpu":
        pytest.skip("compares a GPU with the CPU")
    settings = EnsembleSettings(learners=3, max_epochs=3, momentum=0.5)
    gpu, cpu = (Ensemble.fit(*pairs, settings, device=where) for where in (device, "cpu"))
    np.testing.assert_allclose(gpu.weights, cpu.weights, atol=2e-5)
    np.testing.assert_allclose(
        gpu.predict(pairs[2], device=device), cpu.predict(pairs[2]), atol=1e-4
    )


def test_an_ensemble_round_trips_through_bytes(pairs, trained):
    restored = Ensemble.from_bytes(trained.to_bytes())
    assert (restored.settings, restored.grid) == (QUICK, GRID)
    np.testing.assert_array_equal(restored.epochs, trained.epochs)
    np.testing.assert_array_equal(restored.predict(pairs[2]), trained.predict(pairs[2]))
    with pytest.raises(TradewindError, match="damaged"):
        Ensemble.from_bytes(trained.to_bytes()[:-8])


def test_any_array_layout_predicts_the_same(pairs, trained):
    x = pairs[2]
    odd = np.asfortranarray(x[:, ::-1], np.float64)[:, ::-1]
    odd.flags.writeable = False
    np.testing.assert_array_equal(trained.predict(odd), trained.predict(x))
    np.testing.assert_allclose(trained.predict(x[7:8]), trained.predict(x)[:, 7:8], atol=1e-6)


def test_unusable_maps_are_rejected(pairs, trained):
    x, y = pairs[:2]
    for maps, message in [
        (x[:, 1:], "grid"),
        (x[0], "shape"),
        (x[:0], "at least one"),
        (np.where(x == 0, np.nan, x), "missing"),
        (np.ma.masked_equal(x, 0), "missing"),
    ]:
        for use in (trained.predict, trained.occlusion):
            with pytest.raises(TradewindError, match=message):
                use(maps)
    with pytest.raises(TradewindError, match="one for each"):
        Ensemble.fit(x, y[:, None], x, y, QUICK)
    with pytest.raises(TradewindError, match="halved 4 times"):
        Ensemble.fit(x[:, :15], y, x[:, :15], y, QUICK)


def test_overflow_is_an_error(pairs, device):
    x, y = pairs[:2]
    with pytest.raises(TradewindError, match="diverged"):
        Ensemble.fit(x * 1e30, y, x, y, QUICK, device=device)
