"""Save a training at intervals, and resume it after an interruption."""

import hashlib
import logging
import time
from typing import Protocol

from tradewind.errors import TradewindError
from tradewind.learning.archive import pack, unpack
from tradewind.learning.samples import Samples
from tradewind.learning.settings import TrainingSettings
from tradewind.learning.state import TrainingState

SECONDS_BETWEEN_SAVES = 60.0

_log = logging.getLogger(__name__)


class Checkpoint(Protocol):
    """Storage for the most recent saved state of one training."""

    def load(self) -> bytes | None:
        """Return the bytes that were last saved, or None if there are none."""

    def save(self, data: bytes) -> None:
        """Replace the previously saved bytes.

        Parameters
        ----------
        data
            The serialised training state.
        """


class Checkpointer:
    """Saves and restores one training, and ignores a checkpoint that another training wrote.

    A training is identified by its settings, its samples and its initial weights.

    Parameters
    ----------
    checkpoint
        Where to save. With None, nothing is saved or restored.
    start
        The state before the first step, on the CPU.
    settings
        The settings of the training.
    *samples
        The training and validation samples, on the CPU.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | None,
        start: TrainingState,
        settings: TrainingSettings,
        *samples: Samples,
    ) -> None:
        self._checkpoint = checkpoint
        self._start = start
        self._saved_at = time.monotonic()
        # Hashing the samples takes time, so it is skipped if there is no checkpoint.
        self._description = checkpoint is not None and {
            "settings": settings.model_dump(mode="json"),
            "samples": [part.digest() for part in samples],
            "start": hashlib.sha256(start.weights.numpy().data).hexdigest(),
        }

    def resume(self) -> TrainingState:
        """Return the state that this same training saved, or else the initial state."""
        data = None if self._checkpoint is None else self._checkpoint.load()
        if data is None:
            return self._start
        try:
            tensors, description = unpack(data)
        except TradewindError:
            tensors, description = {}, {}
        if description != self._description or tensors.keys() != vars(self._start).keys():
            _log.warning("The checkpoint is damaged or from another training, so it is ignored.")
            return self._start
        return TrainingState(**{name: tensor.clone() for name, tensor in tensors.items()})

    @property
    def due(self) -> bool:
        """Whether there is a checkpoint and `SECONDS_BETWEEN_SAVES` have passed since a save."""
        waited = time.monotonic() - self._saved_at
        return self._checkpoint is not None and waited >= SECONDS_BETWEEN_SAVES

    def save(self, state: TrainingState) -> None:
        """Write the checkpoint, and restart the interval until the next one is due.

        Parameters
        ----------
        state
            The state of all learners at the end of an epoch.
        """
        if self._checkpoint is not None and self._description:
            self._checkpoint.save(pack(vars(state), self._description))
        self._saved_at = time.monotonic()
