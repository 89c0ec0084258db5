"""One study's releases: which is current, which were withdrawn, and how the headline moved."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, ClassVar

from pydantic import BaseModel, JsonValue

from tradewind.store.artifacts import Artifact, JobRecord
from tradewind.store.channel import Numbered

CREDITS = ("licence", "citation", "commercial_use")
"""The fields of a dataset that a release passes on to its readers."""


class Headline(BaseModel):
    """What one release led with."""

    release: str
    created: datetime
    headline: str
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    units: str | None = None
    withdrawn: str | None = None
    """Why, if it was."""


class Release(JobRecord, Numbered):
    pointer_omits: ClassVar[set[str]] = {"settings", "inputs", "provenance", "history", "md5s"}

    headline: str
    companions: dict[str, str] = {}
    """Files beside the Zarr store, by suffix. Relative to the folder of `latest.json`."""
    md5s: dict[str, str] = {}
    """Of each companion, and of the store's `.zmetadata`, which holds those of its other objects.
    The first releases of format 1 have none."""
    history: list[Headline]
    """All releases up to this one, oldest first, as they stood when it was published."""
    provenance: dict[str, dict[str, JsonValue]]
    """Every dataset behind it with its files' hashes, and every job with its settings."""

    def artifact(self, job: str) -> Artifact:
        """The result of one of the jobs behind it."""
        return Artifact.model_validate(self.provenance["jobs"][job])

    def describes(self, datasets: Mapping[str, Mapping], late: Collection[str]) -> bool:
        """Whether what it says of its datasets still holds: their credits, and which are late.

        A release that was made before a dataset became late says nothing false.

        Parameters
        ----------
        datasets
            The fields of each dataset's manifest as it is now, by name.
        late
            The names of those that are late now.
        """
        stated: dict[str, Any] = self.provenance.get("datasets", {})
        for name in stated.keys() & datasets.keys():
            was_late = name in self.provenance.get("caveats", {})
            fields = (*CREDITS, "last") if was_late else CREDITS
            if was_late and name not in late:
                return False
            if any(stated[name].get(field) != datasets[name].get(field) for field in fields):
                return False
        return True
