"""A study's releases: finding, verifying, withdrawing and publishing them."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import xarray as xr

from tradewind.errors import TradewindError
from tradewind.phrases import some
from tradewind.progress import log
from tradewind.store import catalogue, checksums, index, latest, zarrs
from tradewind.store.artifacts import JobRecord
from tradewind.store.channel import Channel, Listing, Pointer, active_numbers
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.metadata import SYNTHETIC, conform, global_attributes
from tradewind.store.release_manifest import Headline, Release
from tradewind.store.root import Root, concurrently, md5
from tradewind.store.strict_zarr import find_damage, open_strict
from tradewind.store.validation import Limits, validate
from tradewind.studies import STUDIES

__all__ = ["Release", "StudyReleases", "channel", "publish", "repair_all"]

Companions = Callable[[xr.Dataset, Release, Release | None], Mapping[str, bytes]]
"""Makes the files that are stored beside a result, such as its report, keyed by their suffix.

It is given the result, its manifest and the previous release.
"""


class StudyReleases(Channel[Release]):
    """The channel of one study, under `results/`.

    Parameters
    ----------
    root
        The store.
    name
        The study's name, in upper or lower case.

    Raises
    ------
    TradewindError
        If there is no such study.
    """

    def __init__(self, root: Root, name: str) -> None:
        if (name := name.lower()) not in STUDIES:
            raise TradewindError(f"there is no study '{name}'. Choose {', '.join(STUDIES)}.")
        super().__init__(root, f"results/{name}", Release)
        self.name = name
        # What `publish` has just written, so that the fixed addresses need not download it.
        self._in_memory: dict[str, bytes] = {}

    def require(self, moment: datetime | None = None) -> Release:
        """Return the release that is current, or that was current at some moment.

        Parameters
        ----------
        moment
            A time with a time zone; by default now.

        Raises
        ------
        TradewindError
            If there is no such release. The message says why.
        """
        self.root.check("results")  # all that an anonymous reader may list
        listing = self.listing()
        if moment is None:
            found = self.latest(listing)
        else:
            withdrawn = [n for n, w in self.withdrawals(listing).items() if w.created <= moment]
            known = [h.release for h in self.headlines(listing) if h.created <= moment]
            found = self.latest({"json": known, "withdrawn": withdrawn})
        if found:
            return found
        when = f" as of {moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if moment else ""
        if listing["json"]:
            remedy = "Each was withdrawn" + (" by then, or came later." if moment else ".")
        else:
            remedy = "Run `tradewind run`, or check the root."
        raise TradewindError(f"{self.root} has no {self.name} release{when}. {remedy}")

    def numbered(self, number: int | str) -> Release:
        """Return the release of a number, even if it was withdrawn.

        Parameters
        ----------
        number
            Such as 7, "000007" or "enso-000007".

        Raises
        ------
        TradewindError
            If there is no such release.
        """
        if not (found := re.fullmatch(rf"(?:{self.name}-)?([0-9]{{1,6}})", str(number).lower())):
            raise TradewindError(
                f"{number!r} is not the number of a release of {self.name}. Write it as 7."
            )
        self.root.check("results")
        if release := self.manifest(found[1].zfill(6)):
            return release
        known = [str(int(each)) for each in reversed(self.listing()["json"])]
        remedy = f"It has {some(known, 5)}." if known else "Check the root."
        raise TradewindError(f"{self.root} has no release {int(found[1])} of {self.name}. {remedy}")

    def open(self, zarr: str) -> xr.Dataset:
        """Open a release's result lazily. A lost chunk raises an error instead of reading as NaN.

        Parameters
        ----------
        zarr
            The `zarr` of the release's manifest.
        """
        return open_strict(self.root, f"{self.folder}/{zarr}")

    def finished(self, key: str, listing: Listing | None = None) -> Release | None:
        """Return the current release if it has this key and is not damaged, and otherwise None.

        Parameters
        ----------
        key
            The key of the study's release job.
        listing
            A listing of the channel. By default a new one is made.
        """
        current = self.latest(listing)
        return current if current and current.key == key and not self.damage(current) else None

    def damage(self, release: Release) -> str | None:
        """Say which of a release's objects is lost or changed, or return None if none is.

        Files that were added beside them, such as a file manager's, are ignored.

        Parameters
        ----------
        release
            The manifest of the release to verify.
        """
        paths = list({*release.md5s, *release.companions.values()})
        found = self.root.md5s(f"{self.folder}/{path}" for path in paths)
        for path, actual in zip(paths, found, strict=True):
            if actual is None or actual != release.md5s.get(path, actual):
                return f"{path} is {'changed' if actual else 'lost'}"
        return find_damage(self.root, f"{self.folder}/{release.zarr}")

    def headlines(self, listing: Listing | None = None) -> list[Headline]:
        """Return every release's headline, oldest first, with the withdrawals as they are now.

        Parameters
        ----------
        listing
            A listing of the channel. By default a new one is made.
        """
        listing = listing or self.listing()
        known: dict[str, Headline] = {}
        for numbers in (listing["json"][-1:], listing["json"]):  # the last one lists most others
            for release in self.manifests(n for n in numbers if n not in known):
                known |= {entry.release: entry for entry in release.history}
        reasons = {number: w.reason for number, w in self.withdrawals(listing).items()}
        return [known[n].model_copy(update={"withdrawn": reasons.get(n)}) for n in sorted(known)]

    def hold_reason(self, key: str | None = None, listing: Listing | None = None) -> str | None:
        """Return the reason that publishing is on hold, or None if it is not.

        Another month of data does not fix what was wrong, so withdrawing the current release stops
        all publishing until someone reopens the study. Withdrawing an older release blocks only the
        same result.

        Parameters
        ----------
        key
            The key of the result to publish. Without it, only a hold on the whole study counts.
        listing
            A listing of the channel. By default a new one is made.
        """
        listing = listing or self.listing()
        current = max(active_numbers(listing), default="")
        for release in self.manifests(self._held(listing)):
            # If the current release has the same key, the result itself was not withdrawn, and it
            # may be published again with corrected credits.
            barred = release.key == key and key not in (r.key for r in self.manifests([current]))
            if release.release > current or barred:
                reason = self.withdrawals(listing)[release.release].reason
                return (
                    f"publishing is on hold because release {release.release} was withdrawn "
                    f"({reason}). Once the cause is fixed, run "
                    f"`tradewind reopen CONFIG {self.name}`."
                )
        return None

    def reopen(self) -> list[str]:
        """Lift the holds, and return the releases that caused them. These stay withdrawn."""
        held = self._held(self.listing())
        for number in held:
            self.root.create(self.path(number, "reopened"), datetime.now(UTC).isoformat().encode())
        return held

    def repair(self) -> None:
        """Bring `latest.json` up to date, and then all that follows it. This is idempotent."""
        self._repair_own_files()
        _repair_shared_files(self.root)

    def outdated_files(self, listing: Listing) -> list[str] | None:
        """Return the derived files that are lost, changed or behind the manifests.

        Parameters
        ----------
        listing
            A listing of the channel.

        Returns
        -------
        list or None
            Their names, or None if the study has never had fixed addresses.
        """
        current = self.latest(listing)
        number, zarr = (current.release, current.zarr) if current else (None, None)
        wanted = Pointer(release=number, zarr=zarr, withdrawn=listing["withdrawn"])
        if (files := latest.outdated(self, wanted)) is None:
            return None
        lost_index = self.root.version(index.PATH).token is None
        return ["latest.json"] * (self.pointer() != wanted) + files + [index.PATH] * lost_index

    def _repair_own_files(self) -> None:
        super().repair()
        _together(
            lambda: latest.update(self, self.name, self._in_memory),
            lambda: catalogue.update_collection(self, self.name),
        )

    def _section(self) -> index.Section | None:
        """Return the study's part of the index, which is never ahead of `latest.json`."""
        if not (pointer := self.pointer()):
            return None
        newest = max([pointer.release or "", *pointer.withdrawn])
        numbers = [number for number in self.listing()["json"] if number <= newest]
        try:
            history = self.headlines({"json": numbers, "withdrawn": pointer.withdrawn})
        except TradewindError:  # one study's damage must not stop another's publishing
            history = []
        return index.Section(self.name, pointer.release, history)

    def _held(self, listing: Listing) -> list[str]:
        return [number for number in listing["withdrawn"] if number not in listing["reopened"]]


def channel(root: Root, study: str) -> StudyReleases:
    """Return the releases of a study.

    Parameters
    ----------
    root
        The store.
    study
        The study's name.
    """
    return StudyReleases(root, study)


def repair_all(root: Root) -> None:
    """Bring every study's `latest.json` up to date, and all that follows it. This is idempotent.

    It covers studies that are on hold, blocked or not in the configuration. One with a damaged
    manifest is left as it is, with a warning.

    Parameters
    ----------
    root
        The store.
    """

    def repair(study: str) -> None:
        try:
            StudyReleases(root, study)._repair_own_files()
        except TradewindError as error:
            log.warning("%s: %s", study, error)

    concurrently(repair, STUDIES)
    _repair_shared_files(root)


def _repair_shared_files(root: Root) -> None:
    def page() -> bytes | None:
        sections = concurrently(lambda study: StudyReleases(root, study)._section(), STUDIES)
        return index.render(list(filter(None, sections)))

    _together(
        lambda: catalogue.update_catalog(root, STUDIES),
        lambda: root.update_derived(index.PATH, page),
    )


def _together(*tasks: Callable[[], None]) -> None:
    concurrently(operator.call, tasks)


def publish(
    root: Root,
    study: str,
    result: xr.Dataset,
    origin: JobRecord,
    provenance: dict[str, dict],
    companions: Companions | None = None,
    limits: Limits | None = None,
    configuration: dict | None = None,
) -> Release:
    """Validate a result, write it, read it back, and only then commit it as a release.

    A failure before the commit leaves the previous release current.

    Parameters
    ----------
    root
        The store.
    study
        The study's name.
    result
        The dataset to publish. It needs the attributes `title` and `headline`, and may have
        `headline_value`, `headline_lower`, `headline_upper` and `headline_units`.
    origin
        The release job, its key, its settings and its inputs.
    provenance
        What the result was made from, in sections such as "datasets" and "jobs".
    companions
        Makes the files to store beside the result.
    limits
        The lowest and highest possible value of some of the result's variables.
    configuration
        What to record as `Release.configuration`.

    Returns
    -------
    Release
        The new release or, if another update has just published the same result, that one.

    Raises
    ------
    TradewindError
        If the result is invalid or does not read back, the study is on hold, or the current release
        was made from newer data.
    """
    releases = channel(root, study)
    # Check first, so that a refused result uses up no number and writes nothing.
    validate(study, result, provenance.get("datasets", {}), limits or {})
    listing = releases.listing()
    if hold := releases.hold_reason(origin.key, listing):
        raise TradewindError(hold)
    previous, history = releases.latest(listing), releases.headlines(listing)
    # The number is claimed before the data are written, because their paths contain it. No other
    # writer then touches those paths.
    release = _manifest(releases.claim(listing), result, origin, provenance, history)
    release = release.model_copy(update={"configuration": configuration or {}})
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
    # The checksums form a chain: the manifest has that of `.zmetadata`, which has the others.
    md5s = {name: md5(data) for name, data in store.items()}
    store[CONSOLIDATED] = checksums.add(store[CONSOLIDATED], md5s)
    objects = {f"{release.zarr}/{name}": data for name, data in store.items()}
    files = companions(result, release, previous) if companions else {}
    places = {suffix: f"releases/{release.release}.{suffix}" for suffix in files}
    objects |= {places[suffix]: data for suffix, data in files.items()}
    checked = {p: md5(objects[p]) for p in (f"{release.zarr}/{CONSOLIDATED}", *places.values())}
    release = release.model_copy(update={"md5s": checked, "companions": places})
    root.replace_all({f"{releases.folder}/{path}": data for path, data in objects.items()})
    # A committed release is immutable, so it is verified while readers cannot yet find it.
    with releases.open(release.zarr) as written:
        if not written.load().equals(result):
            raise TradewindError(
                f"release {release.release} of {study} did not read back. Run the update again."
            )
    releases._in_memory = objects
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
    listing = releases.listing()
    # The hold is checked again, because a withdrawal may have come while the data were written.
    if hold := releases.hold_reason(release.key, listing):
        raise TradewindError(hold)
    if current := releases.latest(listing):
        ours: Any = release.provenance
        same = current.key == release.key and releases.finished(release.key, listing)
        if same and current.describes(ours.get("datasets", {}), ours.get("caveats", {})):
            releases.repair()
            return current
        if _overtaken(release, current):
            raise TradewindError(
                f"release {current.release} of {releases.name} already has newer data than this "
                "update read, so it stays current. Run the update again."
            )
    releases.commit(release)
    return release


def _overtaken(release: Release, current: Release) -> bool:
    """Check whether `current` has the same settings, some newer dataset, and no older one."""
    ours, theirs = _ingested(release), _ingested(current)
    lags = [theirs[name] - ours[name] for name in ours.keys() & theirs.keys()]
    return release.settings == current.settings and any(lags) and min(lags) >= 0


def _ingested(release: Release) -> dict[str, float]:
    """Return when each of a release's datasets was ingested, in seconds since 1970."""
    datasets: dict = release.provenance.get("datasets", {})
    return {name: datetime.fromisoformat(d["created"]).timestamp() for name, d in datasets.items()}
