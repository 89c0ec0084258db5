"""One study's releases: which is current, which were withdrawn, and how the headline moved."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar

import xarray as xr
from pydantic import BaseModel, JsonValue

from tradewind.errors import TradewindError
from tradewind.store import catalogue
from tradewind.store.artifacts import Artifact, JobRecord
from tradewind.store.channel import Channel, Marks, Numbered, standing
from tradewind.store.root import Root
from tradewind.store.strict_zarr import find_damage, open_strict
from tradewind.studies import STUDIES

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
    history: list[Headline] = []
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

    def headlines(self) -> list[Headline]:
        own = self.model_dump(include={"release", "created", "headline"})
        return self.history or [Headline(**own)]


class StudyReleases(Channel[Release]):
    def __init__(self, root: Root, name: str) -> None:
        if (name := name.lower()) not in STUDIES:
            raise TradewindError(f"there is no study '{name}'. Choose {', '.join(STUDIES)}.")
        super().__init__(root, f"results/{name}", Release)
        self.name = name

    def require(self, moment: datetime | None = None) -> Release:
        """The release that is current, or was at a moment. Fails, saying why, if there is none."""
        self.root.check()
        marks = self.marks()
        if moment is None:
            found = self.latest(marks)
        else:
            gone = [n for n, w in self.withdrawals(marks).items() if w.created <= moment]
            known = [h.release for h in self.headlines(marks) if h.created <= moment]
            found = self.latest({"json": known, "withdrawn": gone})
        if found:
            return found
        when = f" as of {moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if moment else ""
        if marks["json"]:
            remedy = "Each was withdrawn" + (" by then, or came later." if moment else ".")
        else:
            remedy = "Run `tradewind run`, or check the root."
        raise TradewindError(f"{self.root} has no {self.name} release{when}. {remedy}")

    def open(self, zarr: str) -> xr.Dataset:
        """A release's result, lazily. A lost chunk is an error, and never missing data."""
        return open_strict(self.root, f"{self.folder}/{zarr}")

    def finished(self, key: str, marks: Marks | None = None) -> Release | None:
        """The current release, if it has this key and is not damaged."""
        latest = self.latest(marks)
        return latest if latest and latest.key == key and not self.damage(latest) else None

    def damage(self, release: Release) -> str | None:
        """Say which of a release's objects is lost or changed, or return None if none is.

        Files that were added beside them, such as a file manager's, do no harm.
        """
        paths = list({*release.md5s, *release.companions.values()})
        found = self.root.md5s(f"{self.folder}/{path}" for path in paths)
        for path, md5 in zip(paths, found, strict=True):
            if md5 is None or md5 != release.md5s.get(path, md5):
                return f"{path} is {'changed' if md5 else 'lost'}"
        return find_damage(self.root, f"{self.folder}/{release.zarr}")

    def headlines(self, marks: Marks | None = None) -> list[Headline]:
        """Every release's headline, oldest first, with the withdrawals as they are now."""
        marks = marks or self.marks()
        known: dict[str, Headline] = {}
        for numbers in (marks["json"][-1:], marks["json"]):  # the last one knows most others
            for release in self.manifests(n for n in numbers if n not in known):
                known |= {entry.release: entry for entry in release.headlines()}
        reasons = {number: w.reason for number, w in self.withdrawals(marks).items()}
        return [known[n].model_copy(update={"withdrawn": reasons.get(n)}) for n in sorted(known)]

    def hold(self, key: str | None = None, marks: Marks | None = None) -> str | None:
        """Why nothing may be published, or not this key; None if it may.

        A month's new data do not mend what was wrong, so withdrawing the current release stops
        all publishing until someone reopens the study.
        """
        marks = marks or self.marks()
        current = max(standing(marks), default="")
        for release in self.manifests(self._held(marks)):
            # A result that still stands may be published again with corrected credits.
            barred = release.key == key and key not in (r.key for r in self.manifests([current]))
            if release.release > current or barred:
                reason = self.withdrawals(marks)[release.release].reason
                return (
                    f"publishing is on hold because release {release.release} was withdrawn "
                    f"({reason}). Once the cause is mended, run "
                    f"`tradewind reopen CONFIG {self.name}`."
                )
        return None

    def reopen(self) -> list[str]:
        """Lift the holds, and name the releases that had one. They stay withdrawn."""
        held = self._held(self.marks())
        for number in held:
            self.root.create(self.path(number, "reopened"), datetime.now(UTC).isoformat().encode())
        return held

    def repair(self) -> None:
        """Also bring the catalogue up to date."""
        super().repair()
        catalogue.update(self, STUDIES)

    def _held(self, marks: Marks) -> list[str]:
        return [number for number in marks["withdrawn"] if number not in marks["reopened"]]
