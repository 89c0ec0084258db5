"""The state that a training carries from one epoch to the next, and early stopping."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tradewind.errors import TradewindError


@dataclass(frozen=True)
class TrainingState:
    """Tensors with one row per learner, which training updates in place.

    Together with the seed, this is all that is needed to resume a training. A checkpoint stores the
    tensors under the names of these fields.
    """

    weights: Tensor
    statistics: Tensor
    first_moment: Tensor
    """Adam's running mean of the gradient."""
    second_moment: Tensor
    """Adam's running mean of the squared gradient."""
    best_weights: Tensor
    best_statistics: Tensor
    best_loss: Tensor
    """The lowest validation error so far, which `best_weights` and `best_statistics` gave."""
    best_epoch: Tensor
    """The epoch of `best_loss`, counted from 1. It is 0 until an epoch has been monitored."""
    epoch: Tensor
    """The number of epochs trained."""
    stopped: Tensor

    @classmethod
    def start(cls, weights: Tensor, statistics: Tensor) -> Self:
        """Return the state before the first step.

        Parameters
        ----------
        weights, statistics
            The initial values, with one row per learner. They are copied.
        """
        learners = len(weights)
        return cls(
            weights=weights.clone(),
            statistics=statistics.clone(),
            first_moment=torch.zeros_like(weights),
            second_moment=torch.zeros_like(weights),
            best_weights=weights.clone(),
            best_statistics=statistics.clone(),
            best_loss=torch.full((learners,), torch.inf),
            best_epoch=torch.zeros(learners, dtype=torch.int64),
            epoch=torch.zeros(learners, dtype=torch.int64),
            stopped=torch.zeros(learners, dtype=torch.bool),
        )

    def select(self, learners: Tensor, device: torch.device) -> Self:
        """Return a copy of the state of some learners.

        Parameters
        ----------
        learners
            Their row numbers.
        device
            Where to put the copy.
        """
        return type(self)(**{name: rows[learners].to(device) for name, rows in vars(self).items()})

    def update(self, learners: Tensor, part: Self) -> None:
        """Write back the rows that `select` copied.

        Parameters
        ----------
        learners
            The row numbers that `select` was given.
        part
            The state of those learners, on any device.
        """
        for name, rows in vars(self).items():
            rows[learners] = getattr(part, name).to(rows.device)

    def require_finite(self, loss: Tensor) -> None:
        """Raise `TradewindError` if any learner's loss or state is NaN or infinite.

        Parameters
        ----------
        loss
            The latest loss of each learner.
        """
        finite = loss.isfinite()
        for rows in (self.weights, self.statistics, self.second_moment):
            finite &= rows.isfinite().all(dim=1)
        if not finite.all():
            raise TradewindError(
                f"Training diverged: {int((~finite).sum())} of {len(finite)} learners had NaN or "
                f"infinite values by epoch {int(self.epoch.max())}. Check the units of the "
                "samples, or lower the learning rate."
            )

    def track_best(self, loss: Tensor, patience: int) -> None:
        """Apply early stopping at the end of an epoch.

        A learner whose loss is its lowest so far has its weights and statistics recorded as its
        best.

        Parameters
        ----------
        loss
            The validation error of each learner.
        patience
            A learner is marked as stopped this many epochs after its best.
        """
        better = loss < self.best_loss
        for best, current in (
            (self.best_weights, self.weights),
            (self.best_statistics, self.statistics),
        ):
            torch.where(better[:, None], current, best, out=best)
        torch.where(better, loss, self.best_loss, out=self.best_loss)
        torch.where(better, self.epoch, self.best_epoch, out=self.best_epoch)
        self.stopped.logical_or_(self.epoch - self.best_epoch >= patience)
