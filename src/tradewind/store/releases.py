"""Publishing a study's result, and opening it."""

from datetime import UTC, date, datetime, time
from typing import ClassVar

import xarray as xr
from pydantic import JsonValue

from tradewind.errors import TradewindError
from tradewind.store import zarrs
from tradewind.store.artifacts import Derived
from tradewind.store.channel import Channel, Numbered
from tradewind.store.metadata import SYNTHETIC, global_attributes
from tradewind.store.root import Root
from tradewind.urls import Location

STUDIES = ("enso", "pacemaker", "feedback")


class Release(Derived, Numbered):
    pointer_omits: ClassVar[set[str]] = {"settings", "inputs", "provenance"}

    headline: str
    provenance: dict[str, dict[str, JsonValue]]
    """Every dataset behind it with its files' hashes, and every job with its settings."""


def channel(root: Root, study: str) -> Channel[Release]:
    if study not in STUDIES:
        raise TradewindError(f"there is no study '{study}'. Choose {', '.join(STUDIES)}.")
    return Channel(root, f"results/{study}", Release)


def publish(
    root: Root, study: str, result: xr.Dataset, origin: Derived, provenance: dict[str, dict]
) -> Release:
    """Write a new release, read it back, and only then let `latest.json` point to it."""
    _refuse_copies(result, provenance.get("datasets", {}))
    releases = channel(root, study)
    number = releases.claim()
    headline = result.attrs["headline"]
    release = Release(
        **origin.model_dump(exclude={"created"}),
        release=number,
        zarr=f"releases/{number}.zarr",
        headline=f"[{SYNTHETIC}] {headline}" if origin.synthetic else headline,
        provenance=provenance,
    )
    result = result.assign_attrs(
        global_attributes(result.attrs["title"], origin.synthetic),
        id=f"{study}-{number}",
        date_created=release.created.isoformat(timespec="seconds"),
        headline=release.headline,
        provenance=f"{number}.json, beside this store",
    )
    zarrs.write(result, releases.url(release.zarr))
    with zarrs.open_store(releases.url(release.zarr)) as written:
        if not written.load().equals(result):
            raise TradewindError(f"release {number} of {study} did not read back. Run again.")
    releases.commit(release)
    return release


def _refuse_copies(result: xr.Dataset, datasets: dict[str, dict]) -> None:
    """`results/` may be public, so it takes only statistics of a non-commercial product."""
    restricted = [name for name, dataset in datasets.items() if not dataset["commercial_use"]]
    fields = [name for name, v in result.data_vars.items() if {"time", "lat"} <= set(v.coords)]
    if restricted and fields:
        raise TradewindError(
            f"'{fields[0]}' is a series of maps, and {restricted[0]} may not be passed on."
        )


def open_release(root: Location, study: str, as_of: str | date | None = None) -> xr.Dataset:
    """Open a study's newest release, or the one that was current at `as_of`.

    Parameters
    ----------
    study
        "enso", "pacemaker" or "feedback".
    as_of
        A date, meaning its end, or a time. UTC unless it says otherwise.
    """
    releases = channel(Root(root), study)
    moment = _moment(as_of)
    for release in releases.history():
        if moment is None or release.created <= moment:
            return xr.open_zarr(releases.url(release.zarr), chunks=None)
    when = f" as of {as_of}" if as_of else ""
    raise TradewindError(f"{releases.root} has no {study} release{when}. Check the root.")


def _moment(as_of: str | date | None) -> datetime | None:
    if isinstance(as_of, str):
        try:
            as_of = (date if len(as_of) <= 10 else datetime).fromisoformat(as_of)
        except ValueError:
            raise TradewindError(f"'{as_of}' is no date. Write it as 2026-03-31.") from None
    if isinstance(as_of, datetime):
        return as_of if as_of.tzinfo else as_of.replace(tzinfo=UTC)
    return datetime.combine(as_of, time.max, UTC) if as_of else None
