"""The manifest: the JSON record that commits a dataset, artifact or release.

It is written after the data, so whatever has a manifest is complete.
"""

import json
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from tradewind.errors import TradewindError
from tradewind.store.root import digest as digest
from tradewind.version import __version__

FORMAT = 1


class Manifest(BaseModel):
    """The fields that every manifest has. A manifest is immutable."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    version: str = __version__
    """The version of Tradewind that wrote it."""
    synthetic: bool
    """Whether any of its inputs is synthetic."""

    @classmethod
    def parse(cls, data: bytes, where: str) -> Self:
        """Read and validate a stored manifest.

        Parameters
        ----------
        data
            Its JSON.
        where
            Its address, for error messages.

        Raises
        ------
        TradewindError
            If it is damaged, or has a newer format than this version can read.
        """
        try:
            fields = json.loads(data)
            if fields["format"] > FORMAT:
                raise TradewindError(f"{where} was written by a newer Tradewind. Upgrade.")
            return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError) as error:
            raise TradewindError(f"{where} is damaged. Restore it from a backup.") from error

    def to_bytes(self) -> bytes:
        """Return the JSON that is stored."""
        return self.model_dump_json(indent=1).encode()
