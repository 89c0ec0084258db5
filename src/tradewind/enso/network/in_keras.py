"""The `tensorflow` backend and the Keras export. Both need the `tensorflow` extra.

This backend trains one Keras model after another, as the paper does. It starts from the same
weights and uses the same shuffles as the torch backend, so it also serves as a reference in tests.
"""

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
from tradewind.learning.checkpoint import Checkpoint, Checkpointer
from tradewind.learning.loop import (
    ADAM_EPSILON,
    BETA_1,
    BETA_2,
    Progress,
    first_monitored_epoch,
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
    """Return one learner as a Keras model from (n, lat, lon, 1) to (n, 1).

    The layers are in the paper's order, with pooling after the activation.

    Parameters
    ----------
    network
        Supplies the architecture and the layout of the rows.
    weights, statistics
        The learner's rows, on the CPU.
    name
        The model's name, which must be unique within an exported ensemble.
    """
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
    """Compile a model to minimise the mean squared error with Adam, and return it.

    Parameters
    ----------
    model
        A Keras model, which is changed in place.
    learning_rate
        Adam's step size.
    """
    model.compile(keras.optimizers.Adam(learning_rate, BETA_1, BETA_2, ADAM_EPSILON), "mse")
    return model


def row_of(variables: list[Any]) -> Tensor:
    """Flatten TensorFlow variables into one row of a torch tensor.

    Parameters
    ----------
    variables
        A model's variables or their gradients, in Keras's order.
    """
    return torch.from_numpy(np.concatenate([variable.numpy().ravel() for variable in variables]))


def export(network: AmplitudeNetwork, weights: Tensor, statistics: Tensor, path: Path) -> None:
    """Write one Keras model from (n, lat, lon, 1) to (n, learner), made of built-in layers only.

    Parameters
    ----------
    network
        Supplies the architecture and the layout of the rows.
    weights, statistics
        One row for each learner, on the CPU.
    path
        The file to write.

    Raises
    ------
    TradewindError
        If the name does not end in `.keras`.
    """
    if path.suffix != ".keras":
        raise TradewindError(f"Cannot export to {path}: the file name must end in .keras.")
    maps = keras.Input((*network.grid, 1), name="mean_state")
    outputs = [
        learner_model(network, *rows, name=f"learner{number}")(maps)
        for number, rows in enumerate(zip(weights, statistics, strict=True))
    ]
    keras.Model(maps, keras.layers.Concatenate(name="amplitude")(outputs)).save(path)


def _batches(samples: Samples, settings: TrainingSettings, learner: int) -> tuple[Any, Any]:
    """Return a dataset in the torch backend's order, and the callback that reshuffles it.

    Keras's own shuffle cannot be seeded, because it then repeats one order in every epoch.
    """
    shuffled = partial(sample_order, settings.seed, learner, samples=len(samples))
    order, size = tf.Variable(shuffled(1)), settings.batch_size
    x, y = tf.constant(samples.maps.numpy()[..., None]), tf.constant(samples.targets.numpy())

    def batch(begin: Any) -> tuple[Any, Any]:
        rows = order[begin : begin + size]
        return tf.gather(x, rows), tf.gather(y, rows)

    return tf.data.Dataset.range(0, len(samples), size).map(batch), keras.callbacks.LambdaCallback(
        # Keras counts epochs from 0 and `sample_order` from 1, and this is for the next one.
        on_epoch_end=lambda from_zero, _: order.assign(shuffled(from_zero + 2))
    )


def _placement(device: str) -> Any:
    """Turn TF32 off, and return a context in which TensorFlow uses the requested device."""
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
    """Train as `tradewind.learning.loop.train` does, but one learner at a time in Keras.

    Parameters
    ----------
    network
        Supplies the architecture and the layout of the rows.
    start
        The state before the first step. It is updated in place, unless a checkpoint is resumed.
    training
        The samples to fit.
    validation
        The samples whose error decides when each learner stops.
    settings
        The settings of Adam and of early stopping.
    device
        `cpu`, `cuda` or `auto`.
    checkpoint
        Where to save and resume. It holds finished learners only.
    progress
        Called after each learner, with the finished fraction expressed in epochs.

    Returns
    -------
    TrainingState
        A state in which `best_weights`, `best_statistics`, `best_epoch`, `epoch` and `stopped` are
        final. The other fields keep their initial values.
    """
    checkpointer = Checkpointer(checkpoint, start, settings, training, validation)
    state = checkpointer.resume()
    first_epoch = first_monitored_epoch(network, len(training), settings)
    for learner in (~state.stopped).nonzero()[:, 0].tolist():
        stopping = keras.callbacks.EarlyStopping(
            patience=settings.patience, restore_best_weights=True, start_from_epoch=first_epoch - 1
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
        # A NaN or infinite loss in any epoch shows in the sum.
        summed = torch.zeros_like(state.best_loss)
        summed[learner] = sum(losses["loss"] + losses["val_loss"])
        state.require_finite(summed)
        state.best_weights[learner] = row_of(model.trainable_variables)
        state.best_statistics[learner] = row_of(model.non_trainable_variables)
        state.best_epoch[learner] = stopping.best_epoch + 1
        state.stopped[learner] = True
        if checkpointer.due:
            checkpointer.save(state)
        if progress:
            progress((learner + 1) * settings.max_epochs // len(state.epoch), settings.max_epochs)
    return state
