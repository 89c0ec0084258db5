"""Opening a study's current release, or an earlier one."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

import xarray as xr

from tradewind.errors import TradewindError
from tradewind.store.channel import Pointer
from tradewind.store.releases import Release, StudyReleases
from tradewind.store.root import Root
from tradewind.urls import Location


def open_release(
    root: Location,
    study: str,
    as_of: str | date | None = None,
    storage_options: Mapping[str, Any] | None = None,
    *,
    release: int | str | None = None,
) -> xr.Dataset:
    """Open a study's current release, an earlier one by its number, or that of a date.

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
    storage_options
        fsspec's options for the bucket, such as `{"anon": True}` or an `endpoint_url`. If you have
        no credentials, it is read anonymously.
    release
        The number of a release, such as 7, "000007" or "enso-000007". It never changes, so a paper
        can cite it. A withdrawn one opens as for `as_of`.

    Returns
    -------
    xarray.Dataset
        The result, loaded lazily. Reading a lost or changed chunk raises an error.

    Raises
    ------
    TradewindError
        If there is no such release, or it is damaged.

    Examples
    --------
    >>> feedback = tradewind.open("demo", "feedback", release=1)
    >>> feedback.id, feedback.feedback.units
    ('feedback-000001', 'W m-2 K-1')
    """
    if as_of is None and release is None:
        releases, pointer = find_study(root, study, storage_options)
        if pointer and pointer.zarr:  # this saves listing the releases and reading a manifest
            return releases.open(pointer.zarr)
    releases, manifest = find_release(root, study, as_of, release, storage_options)
    return releases.open(manifest.zarr).assign_attrs(withdrawal(releases, manifest))


def find_release(
    root: Location,
    study: str,
    as_of: str | date | None = None,
    release: int | str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> tuple[StudyReleases, Release]:
    """Return a study's releases, and the manifest of the one that `open_release` would open.

    Parameters
    ----------
    root, study, as_of, release, storage_options
        As for `open_release`.
    """
    if as_of is not None and release is not None:
        raise TradewindError("give a release's number or a date, not both.")
    moment, releases = _moment(as_of), find_study(root, study, storage_options)[0]
    return releases, releases.require(moment) if release is None else releases.numbered(release)


def withdrawal(releases: StudyReleases, release: Release) -> dict[str, str]:
    """Warn if a release was withdrawn, and return the attribute `withdrawn` with the reason.

    Parameters
    ----------
    releases, release
        What `find_release` returned.
    """
    if not (found := releases.withdrawals(releases.listing()).get(release.release)):
        return {}
    note = f"withdrawn on {found.created:%Y-%m-%d}: {found.reason}"
    warnings.warn(f"release {release.release} of {releases.name} was {note}", stacklevel=3)
    return {"withdrawn": found.reason}


def find_study(
    root: Location, study: str, storage_options: Mapping[str, Any] | None = None
) -> tuple[StudyReleases, Pointer | None]:
    """Reach a study's releases as a reader, anonymously if there are no credentials.

    Parameters
    ----------
    root, study, storage_options
        As for `open_release`.

    Returns
    -------
    tuple
        The releases, and `latest.json`. If that cannot be read it is None, and the caller falls
        back on the manifests, which give the better error message.
    """
    options = dict(storage_options or {})
    releases = StudyReleases(Root(root, **options), study)
    try:
        return releases, releases.pointer()
    except Exception as error:  # each cloud's client has errors of its own
        # gcsfs turns anonymous by itself, and s3fs does not.
        if type(error).__name__ == "NoCredentialsError" and not options.get("anon"):
            return find_study(root, study, options | {"anon": True})
        return releases, None


def _moment(as_of: str | date | None) -> datetime | None:
    if isinstance(as_of, str):
        with suppress(ValueError):  # it stays a string, which is refused below
            as_of = (date if len(as_of) <= 10 else datetime).fromisoformat(as_of)
    if isinstance(as_of, datetime):
        return as_of if as_of.tzinfo else as_of.replace(tzinfo=UTC)
    if as_of is not None and not isinstance(as_of, date):
        raise TradewindError(f"{as_of!r} is not a date. Write it as '2026-03-31'.")
    return datetime.combine(as_of, time.max, UTC) if as_of else None
