"""Test the training loop on a linear model, whose training is easy to repeat in NumPy."""

import numpy as np
import pytest
import torch

from tradewind.errors import TradewindError
from tradewind.learning import checkpoint
from tradewind.learning.devices import choose_device
from tradewind.learning.layout import Layout
from tradewind.learning.loop import sample_order, train
from tradewind.learning.samples import Samples
from tradewind.learning.settings import TrainingSettings
from tradewind.learning.state import TrainingState

SETTINGS = TrainingSettings(learning_rate=0.1, batch_size=8, patience=3, max_epochs=30)
_random = np.random.default_rng(0)
X = _random.normal(size=(41, 2, 3))
Y = X[:, 0].sum(axis=1) + _random.normal(size=41)


class Linear:
    grid = (2, 3)
    weights = Layout({"kernel": (6, 1)})
    statistics = Layout({})
    evaluation_batch = 5

    def __init__(self, settling_steps=0):
        self.settling_steps = settling_steps
        self.learner_steps = 0

    def __call__(self, weights, statistics, maps, rows, *, training):
        self.learner_steps += training * len(weights)
        return (maps[rows].flatten(2) * weights[:, None]).sum(dim=2)


class Store:
    def __init__(self, data=None):
        self.data, self.saves = data, 0

    def load(self):
        return self.data

    def save(self, data):
        self.data, self.saves = data, self.saves + 1


def _train(network=None, settings=SETTINGS, y=Y, **options):
    network = network or Linear()
    start = TrainingState.start(network.weights.initial(6, 0), torch.empty(6, 0))
    pairs = (Samples.checked(X[part], y[part], None, "") for part in (slice(29), slice(29, None)))
    return train(network, start, *pairs, settings, device=torch.device("cpu"), **options)


def _alone(learner, first_epoch):
    """Train one learner in NumPy, and return its best weights, best epoch and last epoch."""
    x, w = X.reshape(-1, 6), Linear.weights.initial(6, 0)[learner].double().numpy()
    m, v, step, best = 0, 0, 0, (np.inf, None, 0)
    for epoch in range(1, 31):
        for rows in np.split(sample_order(0, learner, epoch, 29), [8, 16, 24]):
            g, step = 2 * (x[rows] @ w - Y[rows]) @ x[rows] / len(rows), step + 1
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            w = w - 0.1 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 1e-7)
        loss = np.square(x[29:] @ w - Y[29:]).mean()
        if epoch >= first_epoch and loss < best[0]:
            best = loss, w, epoch
        if epoch >= first_epoch and epoch - best[2] == 3:
            break
    return *best[1:], epoch


@pytest.mark.parametrize(("settling_steps", "first_epoch"), [(0, 1), (41, 11)])
def test_each_learner_trains_and_stops_as_it_would_alone(settling_steps, first_epoch):
    network = Linear(settling_steps)
    state = _train(network)
    weights, best, trained = zip(*(_alone(n, first_epoch) for n in range(6)), strict=True)
    assert len(set(trained)) > 2
    np.testing.assert_allclose(state.best_weights, weights, atol=1e-5)
    assert state.best_epoch.tolist() == list(best)
    assert network.learner_steps == 4 * sum(trained)


def test_a_training_too_short_to_settle_warns_and_keeps_its_last_weights(caplog):
    state = _train(Linear(1000))
    assert "settle only at epoch 250" in caplog.text
    assert state.best_epoch.tolist() == [30] * 6
    assert torch.equal(state.best_weights, state.weights)


def test_learners_and_epochs_have_their_own_shuffles():
    orders = {tuple(sample_order(*key, 20)) for key in np.ndindex(3, 3, 3)}
    assert len(orders) == 27
    assert all(sorted(order) == list(range(20)) for order in orders)


def test_saves_are_spaced_in_time(monkeypatch):
    store, epochs = Store(), []
    monkeypatch.setattr(checkpoint.time, "monotonic", lambda: 25.0 * len(epochs))
    _train(Linear(1000), checkpoint=store, progress=lambda *done: epochs.append(done))
    assert epochs == [(epoch, 30) for epoch in range(1, 31)]
    assert store.saves == 9


@pytest.mark.parametrize("fault", ["samples", "settings", "truncated"])
def test_a_checkpoint_that_is_damaged_or_from_another_training_is_not_resumed(
    fault, monkeypatch, caplog
):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    store = Store()
    other = {
        "samples": {"y": -Y},
        "settings": {"settings": SETTINGS.model_copy(update={"seed": 1})},
    }
    _train(checkpoint=store, **other.get(fault, {}))
    if fault == "truncated":
        store.data = store.data[:-10]
    assert torch.equal(_train(checkpoint=store).best_weights, _train().best_weights)
    assert "so it is ignored" in caplog.text


def test_divergence_is_an_error():
    with pytest.raises(TradewindError, match="diverged"):
        _train(settings=SETTINGS.model_copy(update={"learning_rate": 1e30}))


def test_a_missing_or_unknown_device_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(TradewindError, match="no GPU"):
        choose_device("cuda")
    with pytest.raises(TradewindError, match="auto, cpu or cuda"):
        choose_device("gpu")
