"""Opening a study's current release, or the one that was current on a date."""

import json
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, time

import xarray as xr

from tradewind.errors import TradewindError
from tradewind.store.manifests import FORMAT
from tradewind.store.releases import StudyReleases
from tradewind.store.root import Root
from tradewind.urls import Location


def open_release(root: Location, study: str, as_of: str | date | None = None) -> xr.Dataset:
    """Open a study's current release, or the one that was current at `as_of`.

    Parameters
    ----------
    root
        The folder or bucket that holds the store.
    study
        "enso", "pacemaker" or "feedback".
    as_of
        A date, meaning the end of that day, or a time, in UTC unless it has a time zone. A release
        that has been withdrawn since opens with a warning, and has the reason in its attribute
        `withdrawn`.

    Returns
    -------
    xarray.Dataset
        The result, loaded lazily. Reading a lost or changed chunk raises an error.

    Raises
    ------
    TradewindError
        If there is no such release, or it is damaged.
    """
    releases, moment = StudyReleases(Root(root), study), _moment(as_of)
    # `latest.json` saves listing the releases and reading a manifest.
    if moment is None and (zarr := _pointed_to(releases)):
        return releases.open(zarr)
    release = releases.require(moment)
    result = releases.open(release.zarr)
    if withdrawal := releases.withdrawals(releases.listing()).get(release.release):
        note = f"withdrawn on {withdrawal.created:%Y-%m-%d}: {withdrawal.reason}"
        warnings.warn(f"release {release.release} of {study} was {note}", stacklevel=2)
        result.attrs["withdrawn"] = withdrawal.reason
    return result


def _pointed_to(releases: StudyReleases) -> str | None:
    """Return the store that `latest.json` names, or None if that cannot be read.

    The caller then falls back on the manifests, which give the better error message.
    """
    try:
        pointer = json.loads(releases.root.read(f"{releases.folder}/latest.json") or b"")
        return pointer["zarr"] if pointer["format"] <= FORMAT else None
    except Exception:
        return None


def _moment(as_of: str | date | None) -> datetime | None:
    if isinstance(as_of, str):
        with suppress(ValueError):  # it stays a string, which is refused below
            as_of = (date if len(as_of) <= 10 else datetime).fromisoformat(as_of)
    if isinstance(as_of, datetime):
        return as_of if as_of.tzinfo else as_of.replace(tzinfo=UTC)
    if as_of is not None and not isinstance(as_of, date):
        raise TradewindError(f"{as_of!r} is not a date. Write it as '2026-03-31'.")
    return datetime.combine(as_of, time.max, UTC) if as_of else None
