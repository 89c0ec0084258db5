"""Keras as the reference implementation, as a backend and as an export format."""

import numpy as np
import pytest
import torch

from benchmarks.enso_skill import compare
from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.errors import TradewindError
from tradewind.learning import checkpoint
from tradewind.learning.loop import sample_order, train
from tradewind.learning.samples import Samples
from tradewind.learning.state import TrainingState
from tradewind.synthetic.world import World

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")

from tradewind.enso.network import in_keras  # noqa: E402

CASES = [((50, 165), {}), ((19, 27), {"filters": (3, 5), "dense": (6,)})]


@pytest.fixture
def float64():
    """Keras's own float32 sums are off by up to 1e-2 in a gradient, and would hide a fault."""
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


def _compare(layout, found, expected, tolerance):
    """Biases before normalisation, and the means that they shift, are rounding noise in Keras."""
    found, expected = layout.split(found), layout.split(expected)
    for name in layout.shapes:
        if not (name.startswith("conv") and name.endswith(("bias", "mean"))):
            error = (found[name] - expected[name]).abs().max()
            assert error <= tolerance * expected[name].abs().max(), name


@pytest.mark.parametrize(("grid", "widths"), CASES)
def test_outputs_gradients_and_statistics_equal_keras(float64, perturbed, samples, grid, widths):
    ensemble, (x, y) = perturbed(grid, **widths), samples(21, grid)
    network, statistics = ensemble.network, ensemble.statistics.clone()
    weights = ensemble.weights.clone().requires_grad_()
    outputs = network(weights, statistics, torch.tensor(x), torch.arange(21)[None], training=True)
    (outputs - torch.tensor(y)).square().mean(dim=1).sum().backward()
    for n, predicted in enumerate(ensemble.predict(x)):
        model = in_keras.learner_model(network, ensemble.weights[n], ensemble.statistics[n])
        np.testing.assert_allclose(predicted, model(x[..., None])[:, 0], atol=5e-6)
        with tf.GradientTape() as tape:
            expected = model(x[..., None], training=True)[:, 0]
            loss = tf.reduce_mean((expected - y) ** 2)
        np.testing.assert_allclose(outputs[n].detach(), expected, atol=5e-6)
        gradient = in_keras.row_of(tape.gradient(loss, model.trainable_variables))
        _compare(network.weights, weights.grad[n], gradient, 2e-5)
        np.testing.assert_allclose(
            statistics[n], in_keras.row_of(model.non_trainable_variables), atol=1e-6
        )


@pytest.mark.parametrize(("grid", "widths"), CASES)
def test_six_adam_steps_with_short_batches_equal_keras(float64, perturbed, samples, grid, widths):
    ensemble, (x, y) = perturbed(grid, max_epochs=2, **widths), samples(69, grid)
    network, pairs = ensemble.network, Samples.checked(x, y, grid, "training")
    start = TrainingState.start(ensemble.weights, ensemble.statistics)
    state = train(network, start, pairs, pairs, ensemble.settings, device=torch.device("cpu"))
    model = in_keras.learner_model(network, ensemble.weights[1], ensemble.statistics[1])
    model.compile(keras.optimizers.Adam(1e-3), "mse")
    for epoch in (1, 2):
        order = sample_order(0, 1, epoch, len(x))
        model.fit(x[order, ..., None], y[order], batch_size=32, shuffle=False, verbose=0)
    assert (state.weights[1] - ensemble.weights[1]).abs().median() > 1e-3
    _compare(network.weights, state.weights[1], in_keras.row_of(model.trainable_variables), 1e-5)
    running = in_keras.row_of(model.non_trainable_variables)
    _compare(network.statistics, state.statistics[1], running, 2e-5)


@pytest.mark.parametrize("learners", [1, 3])
def test_an_exported_ensemble_predicts_the_same_in_stock_keras(
    perturbed, samples, tmp_path, learners
):
    ensemble, x = perturbed((16, 35), learners=learners), samples(5, (16, 35))[0]
    ensemble.export_keras(tmp_path / "ensemble.keras")
    model = keras.saving.load_model(tmp_path / "ensemble.keras")
    np.testing.assert_allclose(model(x[..., None]).numpy().T, ensemble.predict(x), atol=5e-6)
    with pytest.raises(TradewindError, match=r"\.keras"):
        ensemble.export_keras(tmp_path / "ensemble.h5")


SMALL = EnsembleSettings(
    learners=2, filters=(2,), dense=(4,), momentum=0.5, patience=3, max_epochs=25,
    learning_rate=0.02, backend="tensorflow",
)  # fmt: skip


def test_the_tensorflow_backend_learns_and_resumes(samples, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    data, saved = samples(320, (6, 8)) + samples(40, (6, 8), seed=1), []

    class AfterFirstLearner:
        save = saved.append

        def load(self):
            return saved[0] if saved else None

    uninterrupted = Ensemble.fit(*data, SMALL, device="cpu", checkpoint=AfterFirstLearner())
    assert (
        np.square(uninterrupted.predict(data[2]).mean(axis=0) - data[3]).mean()
        < 0.3 * data[3].var()
    )
    assert uninterrupted.epochs.min() >= 3
    resumed = Ensemble.fit(*data, SMALL, device="cpu", checkpoint=AfterFirstLearner())
    assert len(saved) == 3
    np.testing.assert_allclose(resumed.predict(data[2]), uninterrupted.predict(data[2]), atol=1e-5)


def test_both_backends_take_the_same_steps_and_stop_at_the_same_epoch(float64, samples):
    (x, y), (x_val, y_val) = samples(80, (6, 8)), samples(40, (6, 8), seed=1)
    settings = SMALL.model_copy(update={"learners": 1, "learning_rate": 3e-3})
    # The validation targets are reversed, so that the validation error soon rises.
    theirs, ours = (
        Ensemble.fit(x, y, x_val, 1.5 - y_val, settings.model_copy(update={"backend": backend}))
        for backend in ("tensorflow", "torch")
    )
    assert 4 <= ours.epochs[0] == theirs.epochs[0] < 20
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-4)


def test_the_tensorflow_backend_reports_divergence(samples):
    x, y = samples(40, (6, 8))
    with pytest.raises(TradewindError, match="diverged"):
        Ensemble.fit(x, y * 1e30, x, y, SMALL, device="cpu")


def test_skill_and_spread_equal_those_of_keras_learners_on_the_synthetic_world():
    settings = EnsembleSettings(
        learners=5, filters=(2, 4), momentum=0.8, patience=3, learning_rate=0.01, max_epochs=10
    )
    found = {row.statistic: row for row in compare(World(models=1, members=3), settings, 25)}
    assert found["correlation of the mean"].tuned > 0.9
    assert min(row.p_value for row in found.values()) > 0.005, found
