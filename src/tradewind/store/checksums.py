"""Checksums of a Zarr store's objects, which show whether it is still exactly as it was written.

They are kept in `.zmetadata`, beside the metadata and not in it. So they arrive with the first
request that opens a store, and a copy that xarray saves does not inherit them.
"""

import json
from collections.abc import Mapping
from typing import Literal

from tradewind.store.root import Root, digest, md5

CONSOLIDATED = ".zmetadata"
_FIELD = "tradewind_checksums"

Difference = Literal["lost", "changed", "added"]


def add(consolidated: bytes, checksums: Mapping[str, str]) -> bytes:
    """Return the content of `.zmetadata` with the checksums added.

    Parameters
    ----------
    consolidated
        The content of `.zmetadata` as Zarr wrote it.
    checksums
        The MD5 of each object, by its path in the store.
    """
    document = json.loads(consolidated)
    # The file cannot hold a hash of its own bytes, so its entry is a hash of the metadata in it.
    listed = dict(sorted(checksums.items())) | {CONSOLIDATED: digest(document["metadata"])}
    return json.dumps(document | {_FIELD: listed}).encode()


def recorded(consolidated: bytes) -> dict[str, str] | None:
    """Return the MD5 of every object, `.zmetadata` included, or None if the store records none.

    Parameters
    ----------
    consolidated
        The content of `.zmetadata`.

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


def differences(root: Root, folder: str, expected: Mapping[str, str]) -> dict[str, Difference]:
    """Compare a folder with the checksums that it should have.

    Parameters
    ----------
    root
        The store.
    folder
        The folder to check, relative to the root.
    expected
        The MD5 of each object, by its path in the folder.

    Returns
    -------
    dict
        How each object differs, by its path in the folder. Intact objects are left out.
    """
    listed = {path.removeprefix(f"{folder}/"): info for path, info in root.objects(folder).items()}
    # A bucket's listing usually gives each MD5. Other objects have to be read.
    unsure = [name for name in expected if name in listed and listed[name].md5 != expected[name]]
    read = root.md5s(f"{folder}/{name}" for name in unsure)
    found: dict[str, Difference] = {name: "lost" for name in expected if name not in listed}
    found |= {name: "changed" for name, h in zip(unsure, read, strict=True) if h != expected[name]}
    return found | {name: "added" for name in listed if name not in expected}
