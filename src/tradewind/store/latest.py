"""A study's fixed addresses: `latest.zarr.zip`, `latest.csv` and `latest.html`.

They are derived from the release that `latest.json` names. `checksums.json` records their MD5s and
the state of `latest.json` that they were made for, so that checking them needs no download.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from html import escape

from tradewind.errors import TradewindError
from tradewind.store import headline_table, strict_zarr, zipped
from tradewind.store.channel import Channel, Pointer
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.release_manifest import Release
from tradewind.store.root import Version, concurrently, md5

ZIP, CSV, HTML = FILES = ("latest.zarr.zip", "latest.csv", "latest.html")
_RECORD = "checksums.json"
_EARLIER_RELEASES = 12
"""How many releases back a reader may have opened the zip file. See `zipped`."""


def update(study: Channel[Release], name: str, in_memory: Mapping[str, bytes]) -> None:
    """Bring a study's fixed addresses up to date with its `latest.json`. This is idempotent.

    Parameters
    ----------
    study
        The study's releases.
    name
        The study's name.
    in_memory
        The objects of a release that was just written, by their path in the study's folder.
    """
    while True:
        # The versions are read before the pointer, so that no later writer's file is overwritten.
        versions = _versions(study)
        pointer = study.pointer()
        if pointer is None or not (wrong := _outdated(study, pointer, versions)):
            return
        if versions[_RECORD].token is None:
            # Tradewind 0.1.0 stored its reports without a media type, so browsers download them.
            concurrently(study.root.relabel, _reports(study))
        files = _contents(study, name, pointer, in_memory)
        # A notice of damage does not replace a good copy.
        names = files if _RECORD in files else wrong
        swaps = {f"{study.folder}/{file}": (versions[file], files[file]) for file in names}
        # After a withdrawal a file's earlier content recurs, which a swap cannot notice. A writer
        # that was overtaken in that way finds out from the pointer, and corrects its files.
        if study.root.swap_all(swaps) and study.pointer() == pointer:
            return


def outdated(study: Channel[Release], pointer: Pointer) -> list[str] | None:
    """Return the fixed addresses that are lost, changed or of another release.

    Parameters
    ----------
    study
        The study's releases.
    pointer
        What they should show.

    Returns
    -------
    list or None
        Their file names, or None if the study has never had any.
    """
    versions = _versions(study)
    written = any(version.token is not None for version in versions.values())
    return _outdated(study, pointer, versions) if written else None


def _versions(study: Channel[Release]) -> dict[str, Version]:
    files = (*FILES, _RECORD)
    found = concurrently(study.root.version, (f"{study.folder}/{file}" for file in files))
    return dict(zip(files, found, strict=True))


def _outdated(study: Channel[Release], pointer: Pointer, versions: dict[str, Version]) -> list[str]:
    try:
        record = json.loads(study.root.read(f"{study.folder}/{_RECORD}") or b"")
        md5s = {file: record["md5s"][file] for file in FILES}
        if Pointer.model_validate(record) != pointer:
            return list(FILES)
    except (ValueError, KeyError, TypeError):
        return list(FILES)
    return [f for f in FILES if not study.root.holds(f"{study.folder}/{f}", versions[f], md5s[f])]


def _reports(study: Channel[Release]) -> list[str]:
    listing = study.listing()
    return [study.path(number, "html") for number in listing["html"] if number in listing["json"]]


def _contents(
    study: Channel[Release], name: str, pointer: Pointer, in_memory: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return each file's content, with the record of their checksums if they are final."""
    if pointer.release is None:
        files = _notices(f"Every release of {name} was withdrawn.", pointer)
    elif not (files := _copies(study, name, pointer, in_memory)):
        # Without a record, every run tries again, so a release restored from a backup returns.
        return _notices(f"Release {pointer.release} of {name} is damaged.", pointer)
    record = pointer.model_dump() | {"md5s": {file: md5(data) for file, data in files.items()}}
    return files | {_RECORD: json.dumps(record, indent=1).encode()}


def _copies(
    study: Channel[Release], name: str, pointer: Pointer, in_memory: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return the files of the release that the pointer names, or none if it is damaged."""
    if not (release := study.manifest(str(pointer.release))):
        return {}
    prefix = f"{release.zarr}/"
    store = {p.removeprefix(prefix): data for p, data in in_memory.items() if p.startswith(prefix)}
    try:
        store = store or strict_zarr.read_whole(study.root, f"{study.folder}/{release.zarr}")
    except TradewindError:
        return {}
    page = _page(release.headline)
    if report := release.companions.get("html"):
        data = in_memory.get(report) or study.root.read(f"{study.folder}/{report}")
        if data and release.md5s.get(report, md5(data)) == md5(data):
            page = data
    # With the withdrawals in its comment, no content of the zip file recurs.
    archive = zipped.pack(release, store, _other_chunks(study, release, pointer), _state(pointer))
    return {ZIP: archive, CSV: headline_table.to_csv(name, release, store), HTML: page}


def _other_chunks(study: Channel[Release], release: Release, pointer: Pointer) -> set[str]:
    """Return the chunks' paths in the releases that the zip file may have held lately."""
    numbers = [entry.release for entry in release.history[:-1][-_EARLIER_RELEASES:]]
    numbers += [number for number in pointer.withdrawn if number > release.release]
    names: set[str] = set()
    for data in study.root.read_all(study.path(n, f"zarr/{CONSOLIDATED}") for n in numbers):
        with suppress(ValueError, KeyError, TypeError):  # another release's damage is no obstacle
            names.update(strict_zarr.chunk_names(json.loads(data or b"")["metadata"]))
    return names


def _notices(text: str, pointer: Pointer) -> dict[str, bytes]:
    """Return files that say why there is no result.

    The zip file is replaced by plain text, which cannot be opened. If it were deleted or empty, a
    reader that had opened it before would take every chunk for missing values.
    """
    return {
        ZIP: f"{text}\n{_state(pointer)}\n".encode(),
        CSV: f"warning\n{text}\n".encode(),
        HTML: _page(text),
    }


def _state(pointer: Pointer) -> str:
    return pointer.model_dump_json(include={"release", "withdrawn"})


def _page(text: str) -> bytes:
    return f"<!doctype html><meta charset=utf-8><title>Tradewind</title><p>{escape(text)}".encode()
