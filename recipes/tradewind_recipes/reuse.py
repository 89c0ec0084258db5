"""Copying the time steps of unchanged files from the last release, to avoid downloading them."""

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
    """Their entries in the old manifest, by fingerprint."""

    @property
    def steps(self) -> np.ndarray:
        """The positions of their time steps in the old release, in order."""
        spans = sorted(file.steps for file in self.files.values() if file.steps)
        return np.array([step for span in spans for step in range(*span)], int)

    def open(self, root: Root) -> FileVariable:
        """Open all their time steps as one variable, so that each stored chunk is read once.

        Parameters
        ----------
        root
            The root that holds the old release.
        """
        kept = datasets.open_copy(root, self.old).isel(time=self.steps)
        label = f"the stored copy ({root}/datasets/{self.old.name}; delete it to ingest it again)"
        with reading(label):
            return FileVariable(kept, label, self.old.variable, settled=True)

    def verify(self, months: dict[str, str], fetched: set[str], root: Root) -> None:
        """Check that the copied months still have the hashes in the old manifest.

        Parameters
        ----------
        months
            The hash of each month of the new release, by `YYYY-MM`.
        fetched
            The months with steps from a fetched file, which are allowed to differ.
        root
            The root that holds the old release.

        Raises
        ------
        TradewindError
            If the stored copy is damaged. It is withdrawn, so the next update replaces it.
        """
        for name, value in months.items():
            # The first and last month of a daily record may have lost days, and so may differ.
            inner = self.old.first[:7] < name < self.old.last[:7]
            complete = inner or self.old.frequency in ("yr", "mon")
            if complete and name not in fetched and value != self.old.months[name]:
                raise datasets.damaged(root, self.old)
