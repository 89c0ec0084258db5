"""The content of the files that a user names, so that a run is keyed by it."""

import hashlib

from fsspec.core import url_to_fs

from tradewind.climate.files import reading
from tradewind.errors import TradewindError
from tradewind.urls import redact

_LIMIT_GB = 8


def sha256(location: str, expected: str | None = None) -> str:
    """A hash of a file, or of a folder's files but for hidden folders such as `.git`."""
    with reading(redact(location)):
        fs, root = url_to_fs(location)
        fs.invalidate_cache()
        names = {path: path[len(root.rstrip("/")) :] for path in sorted(fs.find(root))}
        paths = [
            path
            for path, name in names.items()
            if not any(part.startswith(".") for part in name.split("/")[:-1])
        ]
        if not paths:
            raise TradewindError("not found, or empty. Check the path.")
        if sum(fs.sizes(paths)) > _LIMIT_GB * 1e9:
            raise TradewindError(f"holds over {_LIMIT_GB} GB. Name only what DLESyM reads.")
        whole = hashlib.sha256()
        for path in paths:
            with fs.open(path) as file:
                whole.update(names[path].encode() + hashlib.file_digest(file, "sha256").digest())
        if expected not in (None, found := whole.hexdigest()):
            raise TradewindError(
                f"has changed: its hash is {found}, not {expected}. "
                "Restore its files, or plan again without that hash."
            )
        return found
