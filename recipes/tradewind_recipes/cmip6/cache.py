"""What selection remembers between runs, as JSON under the root."""

import json
from dataclasses import dataclass
from typing import Any

from tradewind.store.manifests import digest
from tradewind.store.root import Root


@dataclass(frozen=True)
class Entry:
    """One remembered value. Its key must change whenever the value could."""

    root: Root
    kind: str
    key: Any

    @property
    def path(self) -> str:
        return f"cache/cmip6/{self.kind}/{digest(self.key)[:32]}.json"

    def read(self) -> Any:
        """The value, or None if there is none."""
        return json.loads(self.root.read(self.path) or b"null")

    def write(self, value: Any) -> None:
        self.root.replace(self.path, json.dumps(value).encode())
