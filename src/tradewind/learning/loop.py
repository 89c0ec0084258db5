"""The one training loop: all learners together, each as if it were trained alone."""

import logging
import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from tradewind.learning.checkpoint import Checkpoint, Keeper
from tradewind.learning.devices import using
from tradewind.learning.graphs import Replayed
from tradewind.learning.network import Network, evaluate
from tradewind.learning.samples import Samples
from tradewind.learning.settings import TrainingSettings
from tradewind.learning.state import TrainingState

Progress = Callable[[int, int], None]
"""Told the epochs done and the most that there can be."""

BETA_1, BETA_2, ADAM_EPSILON = 0.9, 0.999, 1e-7

_log = logging.getLogger(__name__)


def sample_order(seed: int, learner: int, epoch: int, samples: int) -> np.ndarray:
    """A learner's own shuffle for an epoch (from 1). Stateless, so a resumption repeats it."""
    return np.random.default_rng([seed, learner, epoch]).permutation(samples)


def first_judged_epoch(network: Network, samples: int, settings: TrainingSettings) -> int:
    """The first epoch (from 1) that early stopping may pick.

    Before it the validation error measures the lag of the running statistics, not the weights.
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
    step = torch.arange(1, batches + 1, dtype=torch.float64) + (epoch - 1) * batches
    return (learning_rate * (1 - BETA_2**step).sqrt() / (1 - BETA_1**step)).float()


@torch.enable_grad()
def _step(
    network: Network, state: TrainingState, samples: Samples, rows: Tensor, size: Tensor
) -> None:
    """One step of Adam in Keras's form, where epsilon is not corrected for bias."""
    weights = state.weights.detach().requires_grad_()
    outputs = network(weights, state.statistics, samples.maps, rows, training=True)
    slope = (outputs.detach() - samples.targets[rows]) * (2 / rows.shape[1])
    with torch.autograd.set_multithreading_enabled(False):
        (gradient,) = torch.autograd.grad(outputs, weights, slope)
    state.first_moment.lerp_(gradient, 1 - BETA_1)
    state.second_moment.lerp_(gradient.square_(), 1 - BETA_2)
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
    """Train until every learner has stopped, and return the state on the CPU.

    Whenever a learner stops, the others go on as a smaller cohort, so it costs no more time.
    """
    keeper = Keeper(checkpoint, start, settings, training, validation)
    state = keeper.resume()
    judged_from = first_judged_epoch(network, len(training), settings)
    with using(device):
        training, validation = training.to(device), validation.to(device)
        while not state.stopped.all():
            learners = (~state.stopped).nonzero()[:, 0]
            cohort = state.select(learners, device)
            step = Replayed(partial(_step, network, cohort, training))
            while not cohort.stopped.any():
                epoch = int(cohort.epoch.add_(1)[0])
                orders = [
                    sample_order(settings.seed, n, epoch, len(training)) for n in learners.tolist()
                ]
                batches = (
                    torch.from_numpy(np.stack(orders)).to(device).split(settings.batch_size, 1)
                )
                sizes = _step_sizes(settings.learning_rate, epoch, len(batches)).to(device)
                for rows, size in zip(batches, sizes, strict=True):
                    step(rows.contiguous(), size)
                outputs = evaluate(network, cohort.weights, cohort.statistics, validation.maps)
                loss = (outputs - validation.targets).square().mean(dim=1)
                cohort.require_finite(loss)
                if epoch >= judged_from:
                    cohort.judge(loss, settings.patience)
                if epoch == settings.max_epochs:
                    cohort.stopped.fill_(True)
                if keeper.due:
                    state.update(learners, cohort)
                    keeper.save(state)
                if progress:
                    progress(epoch, settings.max_epochs)
            state.update(learners, cohort)
    return state
