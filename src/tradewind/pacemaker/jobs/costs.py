"""The cost of an emulator as `check-emulator` measured it, which the root keeps for `plan`."""

from typing import Self

from pydantic import BaseModel

from tradewind.pacemaker.emulator import EmulatorSettings
from tradewind.store.manifests import digest
from tradewind.store.root import Root


class Measurement(BaseModel):
    """The time and storage that a short run took."""

    seconds: float
    """For one member and one model year."""
    map_bytes: dict[str, int]
    """The size of one stored map of each variable."""
    members: int
    """The size of the batch that was timed."""
    representative: bool
    """False if the emulator asks for a GPU and ran without one, so that its time says nothing."""

    @classmethod
    def load(cls, root: Root, emulator: EmulatorSettings) -> Self | None:
        """Return the latest measurement of an emulator with these settings, if there is one.

        Parameters
        ----------
        root
            The store.
        emulator
            The `emulator` section, with its files pinned.
        """
        data = root.read(_path(emulator))
        return cls.model_validate_json(data) if data else None

    def store(self, root: Root, emulator: EmulatorSettings) -> None:
        """Keep it in place of any earlier one.

        Parameters
        ----------
        root
            The store.
        emulator
            The `emulator` section, with its files pinned.
        """
        root.replace(_path(emulator), self.model_dump_json().encode())


def _path(emulator: EmulatorSettings) -> str:
    # Not by its code: after an edit, the last measurement is still better than a guess.
    return f"costs/pacemaker/{digest(emulator.model_dump(mode='json'))[:32]}.json"
