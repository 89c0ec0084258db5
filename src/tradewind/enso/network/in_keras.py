"""The paper's own way: one Keras model after another. Needs the `tensorflow` extra."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tradewind.enso.network.block import SLOPE
from tradewind.enso.network.model import EPSILON, AmplitudeNetwork
from tradewind.errors import TradewindError
from tradewind.learning.checkpoint import Checkpoint, Keeper
from tradewind.learning.loop import (
    ADAM_EPSILON,
    BETA_1,
    BETA_2,
    Progress,
    first_judged_epoch,
    sample_order,
)
from tradewind.learning.samples import Samples
from tradewind.learning.settings import TrainingSettings
from tradewind.learning.state import TrainingState

try:
    import keras
    import tensorflow as tf
except ImportError as error:
    raise TradewindError(
        "The tensorflow backend and the .keras export need TensorFlow, which is not installed. "
        "In Tradewind's clone, run: pip install '.[tensorflow]'"
    ) from error


def learner_model(
    network: AmplitudeNetwork, weights: Tensor, statistics: Tensor, name: str = "learner"
) -> Any:
    """One learner's rows as a Keras model from (n, lat, lon, 1) to (n, 1), in the paper's order."""
    settings, layers = network.settings, keras.layers
    stack = [keras.Input((*network.grid, 1))]
    for number, filters in enumerate(settings.filters):
        stack += [
            layers.Conv2D(filters, 3, padding="same", name=f"conv{number}"),
            layers.BatchNormalization(
                momentum=settings.momentum, epsilon=EPSILON, name=f"normalisation{number}"
            ),
            layers.LeakyReLU(SLOPE),
            layers.MaxPooling2D(2),
        ]
    stack.append(layers.Flatten())
    for number, units in enumerate(settings.dense):
        stack += [layers.Dense(units, name=f"dense{number}"), layers.LeakyReLU(SLOPE)]
    stack.append(layers.Dense(1, name=f"dense{len(settings.dense)}"))
    model = keras.Sequential(stack, name=name)
    # Keras lists variables in the order of the layouts.
    for variables, parts in (
        (model.trainable_variables, network.weights.split(weights)),
        (model.non_trainable_variables, network.statistics.split(statistics)),
    ):
        for variable, part in zip(variables, parts.values(), strict=True):
            variable.assign(part.numpy())
    return model


def compiled(model: Any, learning_rate: float) -> Any:
    """The model, set to minimise the mean squared error with Adam."""
    model.compile(keras.optimizers.Adam(learning_rate, BETA_1, BETA_2, ADAM_EPSILON), "mse")
    return model


def row_of(variables: list[Any]) -> Tensor:
    """A model's variables, or their gradients, as one row."""
    return torch.from_numpy(np.concatenate([variable.numpy().ravel() for variable in variables]))


def export(network: AmplitudeNetwork, weights: Tensor, statistics: Tensor, path: Path) -> None:
    """Write one model from (n, lat, lon, 1) to (n, learner), made of stock layers only."""
    if path.suffix != ".keras":
        raise TradewindError(f"Cannot export to {path}: give a name that ends in .keras.")
    maps = keras.Input((*network.grid, 1), name="mean_state")
    outputs = [
        learner_model(network, *rows, name=f"learner{number}")(maps)
        for number, rows in enumerate(zip(weights, statistics, strict=True))
    ]
    keras.Model(maps, keras.layers.Concatenate(name="amplitude")(outputs)).save(path)


def _batches(samples: Samples, settings: TrainingSettings, learner: int) -> tuple[Any, Any]:
    """A dataset in the tuned path's order, and the callback that reshuffles it.

    Keras's own shuffle cannot be seeded: it then repeats one order in every epoch.
    """
    shuffled = partial(sample_order, settings.seed, learner, samples=len(samples))
    order, size = tf.Variable(shuffled(1)), settings.batch_size
    x, y = tf.constant(samples.maps.numpy()[..., None]), tf.constant(samples.targets.numpy())

    def batch(begin: Any) -> tuple[Any, Any]:
        rows = order[begin : begin + size]
        return tf.gather(x, rows), tf.gather(y, rows)

    return tf.data.Dataset.range(0, len(samples), size).map(batch), keras.callbacks.LambdaCallback(
        on_epoch_end=lambda from_zero, _: order.assign(shuffled(from_zero + 2))
    )


def _placement(device: str) -> Any:
    if device == "cuda" and not tf.config.list_physical_devices("GPU"):
        raise TradewindError(
            "The device is set to cuda, but TensorFlow finds no GPU. "
            "Use the torch backend, or choose auto or cpu."
        )
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return tf.device("/CPU:0") if device == "cpu" else nullcontext()


def train_in_keras(
    network: AmplitudeNetwork,
    start: TrainingState,
    training: Samples,
    validation: Samples,
    settings: TrainingSettings,
    *,
    device: str,
    checkpoint: Checkpoint | None,
    progress: Progress | None,
) -> TrainingState:
    """Like `tradewind.learning.loop.train`, but a checkpoint holds only finished learners."""
    keeper = Keeper(checkpoint, start, settings, training, validation)
    state = keeper.resume()
    judged_from = first_judged_epoch(network, len(training), settings)
    for learner in (~state.stopped).nonzero()[:, 0].tolist():
        stopping = keras.callbacks.EarlyStopping(
            patience=settings.patience, restore_best_weights=True, start_from_epoch=judged_from - 1
        )
        with _placement(device):
            batches, reshuffle = _batches(training, settings, learner)
            model = learner_model(network, state.weights[learner], state.statistics[learner])
            history = compiled(model, settings.learning_rate).fit(
                batches,
                validation_data=(validation.maps.numpy()[..., None], validation.targets.numpy()),
                shuffle=False,
                epochs=settings.max_epochs,
                callbacks=[reshuffle, stopping, keras.callbacks.TerminateOnNaN()],
                verbose=0,
            )
        losses = history.history
        state.epoch[learner] = len(losses["loss"])
        summed = torch.zeros_like(state.best_loss)
        summed[learner] = sum(losses["loss"] + losses["val_loss"])
        state.require_finite(summed)
        state.best_weights[learner] = row_of(model.trainable_variables)
        state.best_statistics[learner] = row_of(model.non_trainable_variables)
        state.best_epoch[learner] = stopping.best_epoch + 1
        state.stopped[learner] = True
        if keeper.due:
            keeper.save(state)
        if progress:
            progress((learner + 1) * settings.max_epochs // len(state.epoch), settings.max_epochs)
    return state
