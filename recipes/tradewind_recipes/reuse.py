"""Taking the time steps of unchanged files from the last release, in place of a download."""

from dataclasses import dataclass

import numpy as np

from tradewind.climate.file_variable import FileVariable
from tradewind.climate.files import reading
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest, InputFile
from tradewind.store.root import Root


@dataclass(frozen=True)
class ReusableFiles:
    """The files whose values the release `old` holds, and which have not changed since."""

    old: DatasetManifest
    files: dict[str, InputFile]
    """By fingerprint."""

    @property
    def steps(self) -> np.ndarray:
        """Their positions in the old release."""
        spans = sorted(file.steps for file in self.files.values() if file.steps)
        return np.array([step for span in spans for step in range(*span)], int)

    def open(self, root: Root) -> FileVariable:
        """All their steps as one piece, so that each stored chunk is read once."""
        kept = datasets.open_copy(root, self.old).isel(time=self.steps)
        label = f"the stored copy ({root}/datasets/{self.old.name}; delete it to start afresh)"
        with reading(label):
            return FileVariable(kept, label, self.old.variable)

    def verify(self, months: dict[str, str], fetched: set[str], root: Root) -> None:
        """Refuse to pass on a month that has changed although no file of it was fetched."""
        for name, value in months.items():
            inner = self.old.first[:7] < name < self.old.last[:7]  # an end may have lost days
            complete = inner or self.old.frequency in ("yr", "mon")
            if complete and name not in fetched and value != self.old.months[name]:
                raise datasets.damaged(root, self.old)
