"""The folder or bucket that holds everything, and the few operations that it must do atomically."""

import base64
import hashlib
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError
from tradewind.redaction import conceal, redact
from tradewind.urls import Location, refuse_bucket_login

T = TypeVar("T")
_AT_ONCE = 32


class Stored(NamedTuple):
    size: int
    written: float
    """In seconds since 1970, by the store's clock."""
    md5: str | None = None
    """What a bucket's listing gives for it. With some kinds of encryption it is no true MD5."""


def md5(data: bytes) -> str:
    """The checksum that S3 and GCS list for an object, so that a copy there need not be read."""
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def concurrently(request: Callable[[Any], T], subjects: Iterable) -> list[T]:
    """The reply for each subject, in order, with many requests in flight."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(request, subjects))


class Root:
    """Any fsspec URL. Paths are relative to it, so a root that is copied elsewhere still works.

    No path is ever a pattern. That rules out fsspec's `rm`, `copy` and `open`, which expand them.
    """

    def __init__(self, url: Location) -> None:
        try:
            self._fs, self._path = url_to_fs(str(url), use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise TradewindError(
                f"{redact(url)}: {conceal(str(error))}. Give a folder, s3:// or gs://."
            ) from None
        self._local = isinstance(self._fs, LocalFileSystem)
        self._s3, self._gcs = "s3" in self._fs.protocol, "gcs" in self._fs.protocol
        if self._s3:  # its client would otherwise keep only ten requests in flight
            self._fs.config_kwargs.setdefault("max_pool_connections", 2 * _AT_ONCE)
        self._url = self._path if self._local else str(url).rstrip("/")

    def __str__(self) -> str:
        return redact(self._url)

    def url(self, path: str) -> str:
        return f"{self._url}/{path}"

    def check(self) -> None:
        """Refuse a root that cannot be reached. A folder that does not exist yet is fine."""
        refuse_bucket_login(self._url)
        try:
            if not self._local:
                bucket = self._path.strip("/").partition("/")[0]
                if not self.list("") and not self._fs.exists(bucket):
                    raise FileNotFoundError(f"there is no bucket {bucket}")
            elif Path(self._path).is_file():
                raise NotADirectoryError("it is a file")
        except Exception as error:  # each cloud's client has errors of its own
            raise TradewindError(
                f"the root {self} cannot be used ({type(error).__name__}: {conceal(str(error))}). "
                "Check the address, that the bucket exists, and your credentials."
            ) from None

    def read(self, path: str) -> bytes | None:
        """An object's bytes, or None if there is none."""
        # Otherwise s3fs asks for the size first, which doubles the round trips.
        options = {"max_concurrency": 1} if self._s3 else {}
        try:
            return bytes(self._fs.cat_file(self._at(path), **options))
        except FileNotFoundError:
            return None

    def read_all(self, paths: Iterable[str]) -> Sequence[bytes | None]:
        return concurrently(self.read, paths)

    def md5s(self, paths: Iterable[str]) -> Sequence[str | None]:
        """The MD5 of each object, or None if there is none. Few objects are in memory at once."""
        return concurrently(lambda path: None if (d := self.read(path)) is None else md5(d), paths)

    def objects(self, folder: str) -> dict[str, Stored]:
        """All objects below a folder, by their path from the root."""
        self._fs.invalidate_cache()
        found = {}
        for name, info in self._fs.find(self._at(folder).rstrip("/"), detail=True).items():
            stamp = info.get("LastModified") or info.get("mtime") or info["created"]
            seconds = stamp if isinstance(stamp, int | float) else stamp.timestamp()
            listed = (
                info.get("ETag", "").strip('"') or base64.b64decode(info.get("md5Hash", "")).hex()
            )
            found[name.removeprefix(self._at(""))] = Stored(info["size"], seconds, listed or None)
        return found

    def list(self, folder: str) -> list[str]:
        """The sorted names in a folder, as they are now."""
        self._fs.invalidate_cache()
        try:
            paths = self._fs.ls(self._at(folder), detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def create(self, path: str, data: bytes) -> bool:
        """Write a whole object unless one exists. Of several racing writers, one gets True."""
        if self._local:
            draft = self._draft(path, data)
            try:
                os.link(draft, self._at(path))
            except FileExistsError:
                return False
            finally:
                draft.unlink()
            return True
        if self.read(path) is not None:
            return False
        try:
            self._fs.pipe_file(self._at(path), data, mode="create")
        except OSError:  # servers report a failed precondition in different ways
            if (found := self.read(path)) is None:
                raise
            return found == data  # equal if only the reply to our own write was lost
        return True

    def replace(self, path: str, data: bytes) -> None:
        """Write a whole object. A reader sees the old bytes or the new."""
        if self._local:
            self._draft(path, data).replace(self._at(path))
        else:
            self._fs.pipe_file(self._at(path), data)

    def replace_all(self, objects: Mapping[str, bytes]) -> None:
        concurrently(lambda path: self.replace(path, objects[path]), objects)

    def put(self, path: str, data: bytes) -> None:
        """Write an object that nobody reads until it is committed. In a folder this is quicker."""
        if self._local:
            Path(self._at(path)).parent.mkdir(parents=True, exist_ok=True)
        self._fs.pipe_file(self._at(path), data)

    def put_all(self, folder: str, objects: Mapping[str, bytes]) -> None:
        concurrently(lambda name: self.put(f"{folder}/{name}", objects[name]), objects)

    def derive(self, path: str, compute: Callable[[], bytes | None]) -> None:
        """Keep an object equal to what `compute` makes of the store; None leaves it alone.

        The write succeeds only if nobody has written since before `compute` began, so a slow
        writer cannot put back an older state. The states must never repeat.
        """
        while True:
            version = self._version(path)
            wanted = compute()
            if wanted is None or wanted == self.read(path) or self._swap(path, version, wanted):
                return

    def delete(self, path: str) -> None:
        """Remove an object or a folder, if it exists."""
        self._fs.invalidate_cache()
        with suppress(FileNotFoundError):
            if self._local and not Path(self._at(path)).is_symlink():
                self._fs.rm(self._at(path), recursive=True)  # the local one expands no pattern
            elif self._local:
                self.remove(path)
            else:
                names = self._fs.find(self._at(path))
                concurrently(self.remove, (name.removeprefix(self._at("")) for name in names))

    def copy(self, source: str, target: str) -> None:
        """Copy one object, within the server if it can."""
        self._fs.cp_file(self._at(source), self._at(target))

    def remove(self, path: str) -> None:
        """Remove one object, if it exists, in one request."""
        with suppress(FileNotFoundError):
            self._fs.rm_file(self._at(path))

    def _at(self, path: str) -> str:
        refuse_bucket_login(self._url)
        return f"{self._path.rstrip('/')}/{path}"

    def _version(self, path: str) -> str | bytes | None:
        if not (self._s3 or self._gcs):
            return self.read(path)
        self._fs.invalidate_cache()
        try:
            return str(self._fs.info(self._at(path))["ETag" if self._s3 else "generation"])
        except FileNotFoundError:
            return None

    def _swap(self, path: str, version: str | bytes | None, data: bytes) -> bool:
        """Replace an object if it is still at `version`. False asks for another look."""
        if self._local:
            return self._swap_file(path, version, data)
        if not (self._s3 or self._gcs):
            self.replace(path, data)
            return False
        condition = {"IfMatch" if self._s3 else "if_generation_match": version}
        try:
            self._fs.pipe_file(
                self._at(path), data, **(condition if version else {"mode": "create"})
            )
        except Exception:  # servers report a failed precondition in different ways
            if self._version(path) == version:
                raise
            return False
        return True

    def _swap_file(self, path: str, version: str | bytes | None, data: bytes) -> bool:
        """Needs no lock: each writer removes its rivals' drafts, so their renaming fails."""
        target = Path(self._at(path))
        draft = self._draft(path, data, f".{target.name}")
        for rival in set(target.parent.glob(f".{target.name}.*.draft")) - {draft}:
            rival.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            if self.read(path) == version:
                draft.replace(target)
                return True
            draft.unlink()
        return False

    def _draft(self, path: str, data: bytes, prefix: str = "") -> Path:
        draft = Path(self._at(path)).with_name(f"{prefix}.{uuid.uuid4().hex}.draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        return draft
