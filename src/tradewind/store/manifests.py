"""The JSON record that makes a dataset, artifact or release exist. It is written last."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from tradewind import __version__
from tradewind.errors import TradewindError

FORMAT = 1


def digest(value: Any) -> str:
    """A hash of bytes, or of anything that JSON can hold."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    version: str = __version__
    """The Tradewind that wrote it."""
    synthetic: bool
    """Whether any of its inputs is synthetic."""

    @classmethod
    def parse(cls, data: bytes, where: str) -> Self:
        try:
            fields = json.loads(data)
            if fields["format"] > FORMAT:
                raise TradewindError(f"{where} was written by a newer Tradewind. Upgrade.")
            return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError) as error:
            raise TradewindError(f"{where} is damaged. Restore it from a backup.") from error

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode()
