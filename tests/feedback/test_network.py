import numpy as np
import pytest
import torch
from torch.nn import functional

from tradewind.enso.network.ensemble import Ensemble
from tradewind.errors import TradewindError
from tradewind.feedback.network import ResponseEnsemble, ResponseNetwork
from tradewind.feedback.network_settings import NetworkSettings

SETTINGS = NetworkSettings(seeds=2, filters=(4, 6), dense=(8, 4), learning_rate=3e-3, max_epochs=25)
_random = np.random.default_rng(0)
X = (_random.normal(size=(200, 1, 1)) + 0.3 * _random.normal(size=(200, 9, 18))).astype(np.float32)
Y = -2 * X.mean(axis=(1, 2))


def _fit(y=Y, settings=SETTINGS, device="cpu", **options):
    return ResponseEnsemble.fit(
        X[:150], y[:150], X[150:], y[150:], settings, device=device, **options
    )


@pytest.fixture(scope="module")
def trained():
    return _fit()


def test_the_default_network_has_the_papers_size():
    assert ResponseNetwork(NetworkSettings(), (64, 128)).weights.size == 534_433


def test_each_seed_learns_and_training_is_reproducible(trained):
    predicted = trained.predict(X[150:])
    assert np.square(predicted - Y[150:]).mean(axis=1).max() < 0.05 * Y.var()
    assert np.abs(predicted[0] - predicted[1]).max() > 1e-3
    assert _fit().to_bytes() == trained.to_bytes()


def test_the_number_of_threads_changes_no_weight():
    before, short = torch.get_num_threads(), SETTINGS.model_copy(update={"max_epochs": 2})
    stored = set()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            stored.add(_fit(settings=short).to_bytes())
    finally:
        torch.set_num_threads(before)
    assert len(stored) == 1


@pytest.mark.parametrize("name", ["elu", "relu"])
def test_the_function_is_that_of_the_authors_layer_order(name):
    ensemble = _fit(settings=SETTINGS.model_copy(update={"activation": name, "max_epochs": 1}))
    activation, inputs = getattr(functional, name), torch.from_numpy(X)[:, None]
    for predicted, module in zip(ensemble.predict(X), ensemble.networks, strict=True):
        hidden = inputs
        for layer in (module.conv0, module.conv1):
            hidden = functional.max_pool2d(activation(layer(hidden)), 2)
        expected = module.dense2(module.dense1(activation(module.dense0(hidden.flatten(1)))))
        np.testing.assert_allclose(predicted, expected.detach()[:, 0], atol=1e-5)
        np.testing.assert_allclose(module(inputs).detach(), expected.detach(), atol=1e-5)


def test_fine_tuning_starts_from_the_weights_and_moves_every_layer(trained):
    before = trained.to_bytes()
    gentle = SETTINGS.model_copy(update={"learning_rate": 1e-4, "max_epochs": 2})
    tuned = _fit(Y + 1, gentle, start=trained)
    assert trained.to_bytes() == before
    for name, part in tuned.parts.items():
        assert 0 < (part - trained.parts[name]).abs().max() < 2e-3, name
    with pytest.raises(TradewindError, match="cannot change activation"):
        _fit(settings=SETTINGS.model_copy(update={"activation": "relu"}), start=trained)


def test_an_ensemble_round_trips_through_bytes_that_name_its_kind(trained):
    restored = ResponseEnsemble.from_bytes(trained.to_bytes())
    np.testing.assert_array_equal(restored.predict(X), trained.predict(X))
    with pytest.raises(TradewindError, match="radiative-response"):
        Ensemble.from_bytes(trained.to_bytes())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_trains_like_the_cpu_without_tf32():
    settings = NetworkSettings(seeds=2, max_epochs=3, learning_rate=1e-4)
    before = torch.backends.cudnn.conv.fp32_precision
    gpu, cpu = (_fit(settings=settings, device=device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(gpu.predict(X), cpu.predict(X), atol=1e-4)
    np.testing.assert_allclose(cpu.predict(X, device="cuda"), cpu.predict(X), atol=1e-5)
    assert torch.backends.cudnn.conv.fp32_precision == before
