"""Everything that a training carries from one epoch to the next, and its early stopping."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tradewind.errors import TradewindError


@dataclass(frozen=True)
class TrainingState:
    """One row per learner, changed in place. With the seed, this is all that a resumption needs."""

    weights: Tensor
    statistics: Tensor
    first_moment: Tensor
    second_moment: Tensor
    best_weights: Tensor
    best_statistics: Tensor
    best_loss: Tensor
    best_epoch: Tensor
    """Counted from 1; 0 until an epoch has been judged."""
    epoch: Tensor
    """Epochs trained."""
    stopped: Tensor

    @classmethod
    def start(cls, weights: Tensor, statistics: Tensor) -> Self:
        """The state before the first step. The arguments are copied."""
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
        """A copy of some learners, on a device."""
        return type(self)(**{name: rows[learners].to(device) for name, rows in vars(self).items()})

    def update(self, learners: Tensor, part: Self) -> None:
        """Write back what `select` took."""
        for name, rows in vars(self).items():
            rows[learners] = getattr(part, name).to(rows.device)

    def require_finite(self, loss: Tensor) -> None:
        """Raise if a learner has diverged."""
        sound = loss.isfinite()
        for rows in (self.weights, self.statistics, self.second_moment):
            sound &= rows.isfinite().all(dim=1)
        if not sound.all():
            raise TradewindError(
                f"Training diverged: {int((~sound).sum())} of {len(sound)} learners were no longer "
                f"finite by epoch {int(self.epoch.max())}. Check the units of the samples, "
                "or lower the learning rate."
            )

    def judge(self, loss: Tensor, patience: int) -> None:
        """Keep the weights that lowered the validation loss; stop learners out of patience."""
        better = loss < self.best_loss
        for best, current in (
            (self.best_weights, self.weights),
            (self.best_statistics, self.statistics),
        ):
            torch.where(better[:, None], current, best, out=best)
        torch.where(better, loss, self.best_loss, out=self.best_loss)
        torch.where(better, self.epoch, self.best_epoch, out=self.best_epoch)
        self.stopped.logical_or_(self.epoch - self.best_epoch >= patience)
