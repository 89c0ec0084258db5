"""Hashing the files that a user names, so that a run is keyed by their content."""

import hashlib

from tradewind.climate.files import reading
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.urls import filesystem

_LIMIT_GB = 8


def sha256(location: str, expected: str | None = None) -> str:
    """Hash a file, or the names and content of a folder's files, skipping hidden folders.

    Parameters
    ----------
    location
        A path or a URL.
    expected
        The hash that it must have, if one is already known.

    Raises
    ------
    TradewindError
        If nothing is there, if it holds over 8 GB, or if its hash is not the expected one.
    """
    with reading(redact(location)):
        fs, root = filesystem(location)
        fs.invalidate_cache()  # a cached listing would hide a change
        # Listing a signed file on a web server would download it, and search it for links.
        is_web_file = "http" in fs.protocol and "?" in location
        listed = [root] if is_web_file else sorted(fs.find(root))
        names = {path: path[len(root.rstrip("/")) :] for path in listed}
        paths = [
            path
            for path, name in names.items()
            if not any(part.startswith(".") for part in name.split("/")[:-1])
        ]
        if not paths:
            raise TradewindError("not found, or empty. Check the path.")
        if sum(filter(None, fs.sizes(paths))) > _LIMIT_GB * 1e9:
            raise TradewindError(f"holds over {_LIMIT_GB} GB. Name only what the emulator reads.")
        combined = hashlib.sha256()
        for path in paths:
            # A block size of 0 streams from a web server, which may not take ranges.
            with fs.open(path, **{"block_size": 0} if "http" in fs.protocol else {}) as file:
                combined.update(names[path].encode() + hashlib.file_digest(file, "sha256").digest())
        if expected not in (None, found := combined.hexdigest()):
            raise TradewindError(
                f"has changed: its hash is {found}, not {expected}. "
                "Restore its files, or plan again without that hash."
            )
        return found
