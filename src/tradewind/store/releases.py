"""Publishing a study's result."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import xarray as xr

from tradewind.errors import TradewindError
from tradewind.store import catalogue, checksums, zarrs
from tradewind.store.artifacts import JobRecord
from tradewind.store.channel import Channel, Marks, standing
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.metadata import SYNTHETIC, conform, global_attributes
from tradewind.store.root import Root, md5
from tradewind.store.strict_zarr import find_damage, open_strict
from tradewind.store.study import Headline, Release
from tradewind.store.validation import Limits, validate
from tradewind.studies import STUDIES

__all__ = ["Release", "StudyReleases", "channel", "publish"]

Companions = Callable[[xr.Dataset, Release, Release | None], Mapping[str, bytes]]
"""Files to store beside a result, by suffix, from it, its manifest and the release before."""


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
                known |= {entry.release: entry for entry in release.history}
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
        catalogue.update(self, self.name, STUDIES)

    def _held(self, marks: Marks) -> list[str]:
        return [number for number in marks["withdrawn"] if number not in marks["reopened"]]


def channel(root: Root, study: str) -> StudyReleases:
    return StudyReleases(root, study)


def publish(
    root: Root,
    study: str,
    result: xr.Dataset,
    origin: JobRecord,
    provenance: dict[str, dict],
    companions: Companions | None = None,
    limits: Limits | None = None,
) -> Release:
    """Validate a result, write it, read it back, and only then let `latest.json` point to it.

    If another update has just published the same key, its release stands.
    """
    releases = channel(root, study)
    validate(study, result, provenance.get("datasets", {}), limits or {})
    marks = releases.marks()
    if hold := releases.hold(origin.key, marks):
        raise TradewindError(hold)
    previous, history = releases.latest(marks), releases.headlines(marks)
    release = _manifest(releases.claim(marks), result, origin, provenance, history)
    result = conform(result).assign_attrs(
        global_attributes(result.attrs["title"], origin.synthetic),
        id=f"{study}-{release.release}",
        date_created=release.created.isoformat(timespec="seconds"),
        headline=release.headline,
        summary=release.headline,
        headline_history=json.dumps([entry.model_dump(mode="json") for entry in release.history]),
        provenance=f"{release.release}.json, beside this store",
    )
    store = zarrs.encode(result)
    md5s = {name: md5(data) for name, data in store.items()}
    store[CONSOLIDATED] = checksums.add(store[CONSOLIDATED], md5s)
    objects = {f"{release.zarr}/{name}": data for name, data in store.items()}
    files = companions(result, release, previous) if companions else {}
    places = {suffix: f"releases/{release.release}.{suffix}" for suffix in files}
    objects |= {places[suffix]: data for suffix, data in files.items()}
    checked = {p: md5(objects[p]) for p in (f"{release.zarr}/{CONSOLIDATED}", *places.values())}
    release = release.model_copy(update={"md5s": checked, "companions": places})
    root.replace_all({f"{releases.folder}/{path}": data for path, data in objects.items()})
    with releases.open(release.zarr) as written:
        if not written.load().equals(result):
            raise TradewindError(
                f"release {release.release} of {study} did not read back. Run again."
            )
    return _commit(releases, release)


def _manifest(
    number: str, result: xr.Dataset, origin: JobRecord, provenance: dict, history: list[Headline]
) -> Release:
    own = Headline(
        release=number,
        created=datetime.now(UTC),
        headline=f"[{SYNTHETIC}] " * origin.synthetic + result.attrs["headline"],
        **{k: result.attrs.get(f"headline_{k}") for k in ("value", "lower", "upper", "units")},
    )
    return Release(
        **origin.model_dump(exclude={"created"}),
        **own.model_dump(include={"release", "created", "headline"}),
        zarr=f"releases/{number}.zarr",
        history=[*history, own],
        provenance=provenance,
    )


def _commit(releases: StudyReleases, release: Release) -> Release:
    """Commit, unless a withdrawal or another update came first."""
    marks = releases.marks()
    if hold := releases.hold(release.key, marks):
        raise TradewindError(hold)
    if rival := releases.latest(marks):
        ours: Any = release.provenance
        same = rival.key == release.key and releases.finished(release.key, marks)
        if same and rival.describes(ours.get("datasets", {}), ours.get("caveats", {})):
            releases.repair()
            return rival
        if _overtaken(release, rival):
            raise TradewindError(
                f"release {rival.release} of {releases.name} already has newer data than this "
                "update read, so it stays. Run again."
            )
    releases.commit(release)
    return release


def _overtaken(release: Release, rival: Release) -> bool:
    """Whether the rival has the same settings, some newer dataset, and no older one."""
    ours, theirs = _ingested(release), _ingested(rival)
    lags = [theirs[name] - ours[name] for name in ours.keys() & theirs.keys()]
    return release.settings == rival.settings and any(lags) and min(lags) >= 0


def _ingested(release: Release) -> dict[str, float]:
    datasets: dict = release.provenance.get("datasets", {})
    return {name: datetime.fromisoformat(d["created"]).timestamp() for name, d in datasets.items()}
