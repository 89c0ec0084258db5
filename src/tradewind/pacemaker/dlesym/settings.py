"""The `emulator` section for DLESyM. Reading it needs neither torch nor earth2studio."""

from collections.abc import Mapping, Sequence
from typing import Self

import yaml

from tradewind.climate.files import reading
from tradewind.pacemaker.dlesym.spec import PUBLISHED, DLESyMSpec, Version, era5_parts, fields_of
from tradewind.pacemaker.emulator import Cost, Emulator, Frequency, Setup, Traits
from tradewind.pacemaker.files import sha256
from tradewind.redaction import redact
from tradewind.urls import filesystem


class DLESyMSettings(DLESyMSpec):
    """The settings of the DLESyM emulator, selected by `kind: dlesym`."""

    def pinned(self) -> Self:
        """Return these settings with the version, the revision and the files' hashes filled in.

        Raises
        ------
        TradewindError
            If the files cannot be read, or do not match a hash that was already given.
        """
        hashes = {
            "weights_sha256": self.weights and sha256(self.weights, self.weights_sha256),
            "states_sha256": self.states and sha256(self.states, self.states_sha256),
        }
        version = self.known_version or _version_in(str(self.weights))
        revision = self.revision or PUBLISHED[version].revision
        return self.model_copy(update={"version": version, "revision": revision, **hashes})

    def traits(self) -> Traits:
        """Return the version's training years. Those of v1.0 include those of v0."""
        return Traits(training_years=PUBLISHED[self.known_version or "v1.0"].training_years)

    def build(self, setup: Setup) -> Emulator:
        """Load the networks onto the device. This imports torch and earth2studio.

        Parameters
        ----------
        setup
            The variables to output, the device, and access to the ERA5 datasets.
        """
        # Imported here, because reading a configuration must not import torch.
        from tradewind.pacemaker.dlesym.emulator import DLESyM

        return DLESyM(self.pinned(), setup)

    def offers(self) -> Mapping[str, Frequency]:
        """Return the finest frequency of each output: monthly for SST, and otherwise daily."""
        names = fields_of(self.known_version)
        return {name: "monthly" if name == "sst" else "daily" for name in names}

    def datasets(self, members: Sequence[int]) -> list[str]:
        """List the ERA5 datasets of the initial states. There are none if `states` is set.

        Parameters
        ----------
        members
            The numbers of the members to start, counted from 1.
        """
        prefixes = () if self.states else dict.fromkeys(map(self.era5_prefix, members))
        parts = era5_parts(radiation="rlut" in self.offers())
        return [f"{prefix}_{part}" for prefix in prefixes for part in parts]

    def cost(self, members: int) -> Cost:
        """Estimate a run's cost, from the published speed on an A100 of about 90 years an hour.

        Parameters
        ----------
        members
            The size of the batch. Each member adds 1 GB of memory.
        """
        return Cost(seconds=40, map_bytes=110_000, gpu=True, memory_gb=6 + members)


def _version_in(folder: str) -> Version:
    """Only the package of v1.0 lists several versions."""
    with reading(redact(f"{folder.rstrip('/')}/config.yaml")):
        fs, root = filesystem(folder)
        config = yaml.safe_load(fs.cat_file(f"{root.rstrip('/')}/config.yaml"))
        return "v1.0" if "versions" in config else "v0"
