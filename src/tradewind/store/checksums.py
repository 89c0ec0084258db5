"""Checksums of a Zarr store's objects, which show whether it is still exactly as it was written.

They stand in `.zmetadata`, beside the metadata and not in it. So they arrive with the first request
that opens a store, and a copy that xarray saves does not inherit them.
"""

import json
from collections.abc import Mapping

from tradewind.store.manifests import digest
from tradewind.store.root import Root, md5

CONSOLIDATED = ".zmetadata"
_FIELD = "tradewind_checksums"


def add(consolidated: bytes, checksums: Mapping[str, str]) -> bytes:
    """Return the content of `.zmetadata` with the MD5 of each other object, by name."""
    document = json.loads(consolidated)
    # The file cannot hold a hash of its own bytes, so its entry is a hash of the metadata in it.
    listed = dict(sorted(checksums.items())) | {CONSOLIDATED: digest(document["metadata"])}
    return json.dumps(document | {_FIELD: listed}).encode()


def recorded(consolidated: bytes) -> dict[str, str] | None:
    """Return the MD5 of every object, `.zmetadata` included, or None if it records none.

    Raises
    ------
    ValueError
        If `.zmetadata` itself is damaged or was edited.
    """
    document = json.loads(consolidated)
    if not isinstance(document, dict) or "metadata" not in document:
        raise ValueError("no consolidated metadata")
    if _FIELD not in document:
        return None
    if document[_FIELD].get(CONSOLIDATED) != digest(document["metadata"]):
        raise ValueError("the consolidated metadata were changed")
    return document[_FIELD] | {CONSOLIDATED: md5(consolidated)}


def differences(root: Root, folder: str, expected: Mapping[str, str]) -> dict[str, str]:
    """Compare a folder with the MD5s that it should have.

    Returns
    -------
    dict
        "lost", "changed" or "added" for each object that differs, by its name in the folder.
    """
    held = {
        path.removeprefix(f"{folder}/"): stored for path, stored in root.objects(folder).items()
    }
    # A bucket's listing usually gives each MD5. Other objects have to be read.
    unsure = [name for name in expected if name in held and held[name].md5 != expected[name]]
    read = root.md5s(f"{folder}/{name}" for name in unsure)
    found = {name: "lost" for name in expected if name not in held}
    found |= {name: "changed" for name, h in zip(unsure, read, strict=True) if h != expected[name]}
    return found | {name: "added" for name in held if name not in expected}
