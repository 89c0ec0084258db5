"""The training loop of both studies' networks.

All learners take each step together, but each has its own weights, shuffle, Adam state and early
stopping, so it ends as it would if it were trained alone.
"""

import logging
import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from tradewind.learning.checkpoint import Checkpoint, Checkpointer
from tradewind.learning.devices import CudaGraphStep, using
from tradewind.learning.network import Network, evaluate
from tradewind.learning.samples import Samples
from tradewind.learning.settings import TrainingSettings
from tradewind.learning.state import TrainingState

Progress = Callable[[int, int], None]
"""A callback that receives the number of epochs done and the maximum number of epochs."""

# Keras's defaults for Adam.
BETA_1, BETA_2, ADAM_EPSILON = 0.9, 0.999, 1e-7

_log = logging.getLogger(__name__)


def sample_order(seed: int, learner: int, epoch: int, samples: int) -> np.ndarray:
    """Return the order in which a learner sees the training samples in one epoch.

    No random state is carried between epochs, so a resumed training repeats the same orders.

    Parameters
    ----------
    seed
        The seed of the training.
    learner
        The learner's number, from 0.
    epoch
        The epoch, from 1.
    samples
        The number of samples to shuffle.
    """
    return np.random.default_rng([seed, learner, epoch]).permutation(samples)


def first_monitored_epoch(network: Network, samples: int, settings: TrainingSettings) -> int:
    """Return the first epoch, counted from 1, that early stopping may select.

    Before that epoch, the validation error reflects the lag of the running normalisation statistics
    rather than the quality of the weights. If training would end sooner, this logs a warning and
    returns the last epoch.

    Parameters
    ----------
    network
        Supplies `settling_steps`.
    samples
        The number of training samples.
    settings
        Supplies the batch size and the maximum number of epochs.
    """
    epoch = max(1, math.ceil(network.settling_steps / math.ceil(samples / settings.batch_size)))
    if epoch > settings.max_epochs:
        _log.warning(
            "Training ends at epoch %d, but the normalisation statistics settle only at epoch %d, "
            "so predictions will be poor. Raise max_epochs or lower momentum.",
            settings.max_epochs,
            epoch,
        )
    return min(epoch, settings.max_epochs)


def _step_sizes(learning_rate: float, epoch: int, batches: int) -> Tensor:
    """Return the learning rate of each step of an epoch, with Adam's bias correction applied."""
    step = torch.arange(1, batches + 1, dtype=torch.float64) + (epoch - 1) * batches
    return (learning_rate * (1 - BETA_2**step).sqrt() / (1 - BETA_1**step)).float()


@torch.enable_grad()
def _step(
    network: Network, state: TrainingState, samples: Samples, rows: Tensor, size: Tensor
) -> None:
    """Take one Adam step in place, in Keras's form, where epsilon is not corrected for bias."""
    weights = state.weights.detach().requires_grad_()
    outputs = network(weights, state.statistics, samples.maps, rows, training=True)
    # The derivative of each learner's mean squared error. The loss itself is not needed.
    d_outputs = (outputs.detach() - samples.targets[rows]) * (2 / rows.shape[1])
    # Run the backward pass in this thread, even on a GPU, where torch would use a thread of its
    # own.
    with torch.autograd.set_multithreading_enabled(False):
        (gradient,) = torch.autograd.grad(outputs, weights, d_outputs)
    state.first_moment.lerp_(gradient, 1 - BETA_1)
    state.second_moment.lerp_(gradient.square_(), 1 - BETA_2)
    # The gradient is no longer needed, so its memory is reused.
    scale = torch.sqrt(state.second_moment, out=gradient).add_(ADAM_EPSILON)
    state.weights.addcdiv_(state.first_moment * size, scale, value=-1)


def train(
    network: Network,
    start: TrainingState,
    training: Samples,
    validation: Samples,
    settings: TrainingSettings,
    *,
    device: torch.device,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> TrainingState:
    """Minimise the mean squared error with Adam until every learner has stopped.

    A learner that stops is removed from the computation, so it costs no more time.

    Parameters
    ----------
    network
        The function to train.
    start
        The state before the first step, on the CPU. It is updated in place, unless a checkpoint is
        resumed.
    training
        The samples to fit.
    validation
        The samples whose error decides when each learner stops.
    settings
        The settings of Adam and of early stopping.
    device
        Where to compute.
    checkpoint
        Where to save the state at intervals, and to resume from.
    progress
        Called after each epoch.

    Returns
    -------
    TrainingState
        The final state, on the CPU. Its `best_weights` and `best_statistics` are the result.

    Raises
    ------
    TradewindError
        If a learner diverges.
    """
    checkpointer = Checkpointer(checkpoint, start, settings, training, validation)
    state = checkpointer.resume()
    first_epoch = first_monitored_epoch(network, len(training), settings)
    with using(device):
        training, validation = training.to(device), validation.to(device)
        while not state.stopped.all():
            learners = (~state.stopped).nonzero()[:, 0]
            # Each time a learner stops, the rest are copied to smaller tensors. These have new
            # addresses, so they need a new CUDA graph.
            active = state.select(learners, device)
            step = CudaGraphStep(partial(_step, network, active, training))
            while not active.stopped.any():
                epoch = int(active.epoch.add_(1)[0])
                orders = [
                    sample_order(settings.seed, n, epoch, len(training)) for n in learners.tolist()
                ]
                shuffled = torch.from_numpy(np.stack(orders)).to(device)
                batches = shuffled.split(settings.batch_size, 1)
                sizes = _step_sizes(settings.learning_rate, epoch, len(batches)).to(device)
                for rows, size in zip(batches, sizes, strict=True):
                    step(rows.contiguous(), size)
                outputs = evaluate(network, active.weights, active.statistics, validation.maps)
                loss = (outputs - validation.targets).square().mean(dim=1)
                active.require_finite(loss)
                if epoch >= first_epoch:
                    active.track_best(loss, settings.patience)
                if epoch == settings.max_epochs:
                    active.stopped.fill_(True)
                if checkpointer.due:
                    state.update(learners, active)
                    checkpointer.save(state)
                if progress:
                    progress(epoch, settings.max_epochs)
            state.update(learners, active)
    return state
