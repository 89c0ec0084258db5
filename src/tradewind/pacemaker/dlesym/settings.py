"""The `emulator` section for DLESyM. Reading it needs neither torch nor earth2studio."""

from collections.abc import Mapping, Sequence
from typing import Self

from tradewind.pacemaker.dlesym.spec import ERA5_PARTS, FIELDS, DLESyMSpec
from tradewind.pacemaker.emulator import Cost, Emulator, Frequency, Setup
from tradewind.pacemaker.files import sha256


class DLESyMSettings(DLESyMSpec):
    """The settings of the DLESyM emulator, selected by `kind: dlesym`."""

    def pinned(self) -> Self:
        """Return these settings with the hashes of `weights` and `states` filled in.

        Raises
        ------
        TradewindError
            If the files cannot be read, or do not match a hash that was already given.
        """
        return self.model_copy(
            update={
                "weights_sha256": self.weights and sha256(self.weights, self.weights_sha256),
                "states_sha256": self.states and sha256(self.states, self.states_sha256),
            }
        )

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
        return {name: "monthly" if name == "sst" else "daily" for name in FIELDS}

    def datasets(self, members: Sequence[int]) -> list[str]:
        """List the ERA5 datasets of the initial states. There are none if `states` is set.

        Parameters
        ----------
        members
            The numbers of the members to start, counted from 1.
        """
        prefixes = () if self.states else dict.fromkeys(map(self.era5_prefix, members))
        return [f"{prefix}_{part}" for prefix in prefixes for part in ERA5_PARTS]

    def cost(self, members: int) -> Cost:
        """Estimate a run's cost, from the published speed on an A100 of about 90 years an hour.

        Parameters
        ----------
        members
            The size of the batch. Each member adds 1 GB of memory.
        """
        return Cost(seconds=40, map_bytes=110_000, gpu=True, memory_gb=6 + members)
