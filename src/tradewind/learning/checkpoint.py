"""Saving a training now and then, and resuming it."""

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
    """A place that holds the latest bytes of one training."""

    def load(self) -> bytes | None:
        """What was last saved, if anything."""

    def save(self, data: bytes) -> None:
        """Replace what was saved before."""


class Keeper:
    """Ties a checkpoint to one training: its settings, samples and starting weights."""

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
        self._description = checkpoint is not None and {
            "settings": settings.model_dump(mode="json"),
            "samples": [part.digest() for part in samples],
            "start": hashlib.sha256(start.weights.numpy().data).hexdigest(),
        }

    def resume(self) -> TrainingState:
        """The saved state, or the start if nothing sound was saved by this same training."""
        data = None if self._checkpoint is None else self._checkpoint.load()
        if data is None:
            return self._start
        try:
            tensors, description = unpack(data)
        except TradewindError:
            tensors, description = {}, {}
        if description != self._description or tensors.keys() != vars(self._start).keys():
            _log.warning("The checkpoint is damaged or from another training: starting afresh.")
            return self._start
        return TrainingState(**{name: tensor.clone() for name, tensor in tensors.items()})

    @property
    def due(self) -> bool:
        """Whether it is time to save again."""
        waited = time.monotonic() - self._saved_at
        return self._checkpoint is not None and waited >= SECONDS_BETWEEN_SAVES

    def save(self, state: TrainingState) -> None:
        """Save, and start the wait for the next time."""
        if self._checkpoint is not None and self._description:
            self._checkpoint.save(pack(vars(state), self._description))
        self._saved_at = time.monotonic()
