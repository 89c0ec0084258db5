"""The manifest of a study's release, with the history of its headline."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, ClassVar

from pydantic import BaseModel, JsonValue

from tradewind.store.artifacts import Artifact, JobRecord
from tradewind.store.channel import NumberedManifest

CREDITS = ("licence", "citation", "commercial_use")
"""The fields of a dataset that a release passes on to its readers."""


class Headline(BaseModel):
    """One release's main result: a sentence and, if it has them, a value and its interval."""

    release: str
    created: datetime
    headline: str
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    units: str | None = None
    withdrawn: str | None = None
    """The reason for the release's withdrawal, or None if it was not withdrawn."""


class Release(JobRecord, NumberedManifest):
    """The manifest of one published, immutable result of a study."""

    pointer_omits: ClassVar[set[str]] = {
        *("settings", "inputs", "provenance", "history", "md5s", "configuration", "environment")
    }

    headline: str
    companions: dict[str, str] = {}
    """Files beside the Zarr store, by suffix. Relative to the folder of `latest.json`."""
    md5s: dict[str, str] = {}
    """The MD5 of each companion, and of the store's `.zmetadata`, which has its other objects'.

    Releases that the first released version wrote have none.
    """
    history: list[Headline]
    """The headlines of all releases up to and including this one, as they were at publication."""
    provenance: dict[str, dict[str, JsonValue]]
    """Every dataset behind it with its files' hashes, and every job with its settings."""
    configuration: dict[str, JsonValue] = {}
    """The sections of the configuration that decided it, without credentials."""

    def artifact(self, job: str) -> Artifact:
        """Return the manifest of one of the artifacts that the release was made from.

        Parameters
        ----------
        job
            The name of the job that produced it.
        """
        return Artifact.model_validate(self.provenance["jobs"][job])

    def describes(self, datasets: Mapping[str, Mapping], late: Collection[str]) -> bool:
        """Check that what the release says of its datasets' credits and lateness is still true.

        A release that was made before a dataset became late says nothing false, so it passes.

        Parameters
        ----------
        datasets
            The fields of each dataset's manifest as it is now, by name.
        late
            The names of the datasets that are late now.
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
