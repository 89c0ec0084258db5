"""Publishing a study's result."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import xarray as xr

from tradewind.errors import TradewindError
from tradewind.store import checksums, zarrs
from tradewind.store.artifacts import JobRecord
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.metadata import SYNTHETIC, conform, global_attributes
from tradewind.store.root import Root, md5
from tradewind.store.study import Headline, Release, StudyReleases
from tradewind.store.validation import validate

__all__ = ["Headline", "Release", "channel", "publish"]

Companions = Callable[[xr.Dataset, Release, Release | None], Mapping[str, bytes]]
"""Files to store beside a result, by suffix, from it, its manifest and the release before."""


def channel(root: Root, study: str) -> StudyReleases:
    return StudyReleases(root, study)


def publish(
    root: Root,
    study: str,
    result: xr.Dataset,
    origin: JobRecord,
    provenance: dict[str, dict],
    companions: Companions | None = None,
    limits: Mapping[str, tuple[float, float]] | None = None,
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
