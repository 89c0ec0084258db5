"""The folder or bucket that holds the store, and the atomic operations that the store relies on."""

import base64
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError
from tradewind.redaction import conceal, redact
from tradewind.urls import Location, refuse_bucket_login

T = TypeVar("T")
_CONCURRENCY = 32
_MEDIA_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".zip": "application/zip",
}
"""Without its media type, a browser downloads a file instead of showing it."""


class ObjectInfo(NamedTuple):
    """What a listing says about one object. Its `size` is in bytes."""

    size: int
    written: float
    """When it was last written, in seconds since 1970 by the store's clock."""
    md5: str | None = None
    """The checksum that a bucket lists. With some kinds of encryption it is not a true MD5."""


class Version(NamedTuple):
    """The state of an object, for a compare-and-swap."""

    token: str | bytes | None
    """Its ETag, its generation or its content. None if it does not exist."""
    md5: str | None = None
    """As in `ObjectInfo`."""
    mislabelled: bool = False
    """Whether a bucket serves it with the wrong media type."""


def md5(data: bytes) -> str:
    """Return the hexadecimal MD5, which S3 and GCS list, so an object there need not be read.

    Parameters
    ----------
    data
        The content of an object.
    """
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def digest(value: Any) -> str:
    """Return the hexadecimal SHA-256 of a value.

    Parameters
    ----------
    value
        Bytes, or anything that JSON can hold. The order of a mapping's keys does not matter.
    """
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


def concurrently(request: Callable[[Any], T], items: Iterable) -> list[T]:
    """Call a function on each item in a pool of threads, and return the results in order.

    Parameters
    ----------
    request
        A function that mostly waits for the network. Its errors reach the caller.
    items
        The argument of each call.
    """
    with ThreadPoolExecutor(_CONCURRENCY) as pool:
        return list(pool.map(request, items))


class Root:
    """A folder or bucket, addressed by relative paths so that a copy of it still works.

    There are four ways to write. `create` is atomic and never overwrites, `replace` is atomic and
    overwrites, `update_derived` is a compare-and-swap, and `put` promises nothing.

    A path is never treated as a pattern. That rules out fsspec's `rm`, `copy` and `open`, which
    expand patterns.

    Parameters
    ----------
    url
        A local path or any fsspec URL.
    **options
        fsspec's storage options, such as `anon=True`.
    """

    def __init__(self, url: Location, **options: Any) -> None:
        try:
            self._fs, self._path = url_to_fs(str(url), **options | {"use_listings_cache": False})
        except (ValueError, ImportError) as error:
            raise TradewindError(
                f"{redact(url)}: {conceal(str(error))}. Use a folder, or an s3:// or gs:// URL."
            ) from None
        self._local = isinstance(self._fs, LocalFileSystem)
        self._s3, self._gcs = "s3" in self._fs.protocol, "gcs" in self._fs.protocol
        if self._s3:  # its client would otherwise keep only ten requests in flight
            self._fs.config_kwargs.setdefault("max_pool_connections", 2 * _CONCURRENCY)
        self._url = self._path if self._local else str(url).rstrip("/")

    def __str__(self) -> str:
        return redact(self._url)

    def url(self, path: str) -> str:
        """Return the full address of an object. It keeps any credentials, so do not print it.

        Parameters
        ----------
        path
            The object, relative to the root.
        """
        return f"{self._url}/{path}"

    def check(self, folder: str = "") -> None:
        """Raise an error if the root cannot be reached. A folder need not exist yet.

        Parameters
        ----------
        folder
            The part of a bucket that the caller must be allowed to list.
        """
        refuse_bucket_login(self._url)
        try:
            if not self._local:
                bucket = self._path.strip("/").partition("/")[0]
                if not self.list(folder) and not self._fs.exists(bucket):
                    raise FileNotFoundError(f"there is no bucket {bucket}")
            elif Path(self._path).is_file():
                raise NotADirectoryError("it is a file")
        except Exception as error:  # each cloud's client has errors of its own
            raise TradewindError(
                f"the root {self} cannot be used ({type(error).__name__}: {conceal(str(error))}). "
                "Check the address, that the bucket exists, and your credentials."
            ) from None

    def read(self, path: str) -> bytes | None:
        """Return an object's bytes, or None if it does not exist.

        Parameters
        ----------
        path
            The object, relative to the root.
        """
        # Otherwise s3fs asks for the size first, which doubles the round trips.
        options = {"max_concurrency": 1} if self._s3 else {}
        try:
            return bytes(self._fs.cat_file(self._at(path), **options))
        except FileNotFoundError:
            return None

    def read_all(self, paths: Iterable[str]) -> Sequence[bytes | None]:
        """Read objects concurrently, and return them in order, with None for each missing one.

        Parameters
        ----------
        paths
            The objects, relative to the root.
        """
        return concurrently(self.read, paths)

    def md5s(self, paths: Iterable[str]) -> Sequence[str | None]:
        """Read objects and return the MD5 of each, or None for a missing one.

        Parameters
        ----------
        paths
            The objects, relative to the root. Only a few are in memory at once.
        """
        return concurrently(lambda path: None if (d := self.read(path)) is None else md5(d), paths)

    def objects(self, folder: str) -> dict[str, ObjectInfo]:
        """List all objects below a folder, at any depth, keyed by their path from the root.

        Parameters
        ----------
        folder
            Relative to the root. A missing folder is empty.
        """
        self._fs.invalidate_cache()
        found = {}
        for name, info in self._fs.find(self._at(folder).rstrip("/"), detail=True).items():
            # S3, GCS and local folders each list the time under another name.
            modified = info.get("LastModified") or info.get("mtime") or info["created"]
            seconds = modified if isinstance(modified, int | float) else modified.timestamp()
            found[name.removeprefix(self._at(""))] = ObjectInfo(info["size"], seconds, _md5(info))
        return found

    def list(self, folder: str) -> list[str]:
        """Return the sorted names of a folder's direct entries, bypassing fsspec's cache.

        Parameters
        ----------
        folder
            Relative to the root. A missing folder is empty.
        """
        self._fs.invalidate_cache()
        try:
            paths = self._fs.ls(self._at(folder), detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def create(self, path: str, data: bytes) -> bool:
        """Write an object atomically, unless it exists.

        Parameters
        ----------
        path
            The object, relative to the root.
        data
            Its content.

        Returns
        -------
        bool
            Whether this call wrote it. Of several racing writers with different data, exactly one
            gets True.
        """
        if self._local:
            draft = self._draft(path, data)
            try:
                # Unlike a rename, a hard link fails if the target exists. The file is complete
                # before it gets its name, so nobody reads a part of it.
                os.link(draft, self._at(path))
            except FileExistsError:
                return False
            finally:
                draft.unlink()
            return True
        # Reading first also protects the object on a server that ignores the precondition.
        if self.read(path) is not None:
            return False
        try:
            self._upload(path, data, mode="create")
        except OSError:  # servers report a failed precondition in different ways
            if (found := self.read(path)) is None:
                raise
            return found == data  # equal if only the reply to our own write was lost
        return True

    def replace(self, path: str, data: bytes) -> None:
        """Write or overwrite an object atomically: a reader sees the old bytes or the new.

        Parameters
        ----------
        path
            The object, relative to the root.
        data
            Its content.
        """
        if self._local:
            self._draft(path, data).replace(self._at(path))
        else:
            self._upload(path, data)

    def replace_all(self, objects: Mapping[str, bytes]) -> None:
        """Call `replace` for several objects concurrently. Each is atomic, but the set is not.

        Parameters
        ----------
        objects
            The content of each, by its path from the root.
        """
        concurrently(lambda path: self.replace(path, objects[path]), objects)

    def put(self, path: str, data: bytes) -> None:
        """Write an object that nobody reads until it is committed.

        In a local folder this is faster than `replace`, and it is not atomic.

        Parameters
        ----------
        path
            The object, relative to the root.
        data
            Its content.
        """
        if self._local:
            Path(self._at(path)).parent.mkdir(parents=True, exist_ok=True)
        self._upload(path, data)

    def put_all(self, folder: str, objects: Mapping[str, bytes]) -> None:
        """Call `put` for several objects concurrently.

        Parameters
        ----------
        folder
            Where they go, relative to the root.
        objects
            The content of each, by its path within `folder`.
        """
        concurrently(lambda name: self.put(f"{folder}/{name}", objects[name]), objects)

    def update_derived(self, path: str, compute: Callable[[], bytes | None]) -> None:
        """Bring an object that is computed from the store up to date, by compare-and-swap.

        The write succeeds only if nobody has written the object since before `compute` began, and
        is otherwise retried. So a slow writer cannot restore an older state. The call is
        idempotent: it writes nothing if the object is already right.

        Parameters
        ----------
        path
            The object, relative to the root.
        compute
            Reads the store and returns the content that the object should have, or None to leave it
            alone. An earlier content must never recur, since a version may be identified by its
            content alone.
        """
        while True:
            # The version is read before `compute` runs, so a write made during it is noticed.
            version = self.version(path)
            if (wanted := compute()) is None or self.holds(path, version, md5(wanted)):
                return
            if self._swap(path, version, wanted):
                return

    def version(self, path: str) -> Version:
        """Return an object's present state. In a bucket this does not read the object.

        Parameters
        ----------
        path
            The object, relative to the root.
        """
        if not (self._s3 or self._gcs):
            data = self.read(path)
            return Version(data, None if data is None else md5(data))
        self._fs.invalidate_cache()
        try:
            info = self._fs.info(self._at(path))
        except FileNotFoundError:
            return Version(None)
        # Ceph refuses an ETag in quotes in the `If-Match` of a write. S3 and MinIO take both forms.
        token = info["ETag"].strip('"') if self._s3 else str(info["generation"])
        served = (info.get("ContentType") or info.get("contentType") or "").partition(";")[0]
        wanted = (_media_type(path) or served).partition(";")[0]
        return Version(token, _md5(info), served != wanted)

    def holds(self, path: str, version: Version, checksum: str) -> bool:
        """Check an object's content and media type. It is read only if its MD5 seems to differ.

        Parameters
        ----------
        path
            The object, relative to the root.
        version
            Its state.
        checksum
            The MD5 that it should have.
        """
        if version.token is None or version.mislabelled:
            return False
        return version.md5 == checksum or self.md5s([path]) == [checksum]

    def swap_all(self, objects: Mapping[str, tuple[Version, bytes]]) -> bool:
        """Replace derived objects concurrently, each only if nobody else has written it.

        Parameters
        ----------
        objects
            For each path from the root, the state that it must still be in, and its new content.

        Returns
        -------
        bool
            Whether all now have their content. If not, compute them again.
        """

        def swap(path: str) -> bool:
            version, data = objects[path]
            right = version.md5 == md5(data) and not version.mislabelled
            return right or self._swap(path, version, data)

        return all(concurrently(swap, objects))

    def relabel(self, path: str) -> None:
        """Give an immutable object its media type, by writing the same bytes again if it lacks it.

        Parameters
        ----------
        path
            The object, relative to the root. It need not exist.
        """
        if not self._local and self.version(path).mislabelled and (data := self.read(path)):
            self.replace(path, data)

    def delete(self, path: str) -> None:
        """Delete an object, or a folder with all that is in it. This is idempotent.

        Parameters
        ----------
        path
            Relative to the root. If it is a symbolic link, only the link is deleted.
        """
        self._fs.invalidate_cache()
        with suppress(FileNotFoundError):
            if self._local and not Path(self._at(path)).is_symlink():
                self._fs.rm(self._at(path), recursive=True)  # safe on a disk: no globbing
            elif self._local:
                self.remove(path)
            else:
                names = self._fs.find(self._at(path))
                concurrently(self.remove, (name.removeprefix(self._at("")) for name in names))

    def copy(self, source: str, target: str) -> None:
        """Copy one object, without downloading it if the server can copy.

        Parameters
        ----------
        source, target
            Relative to the root.
        """
        self._fs.cp_file(self._at(source), self._at(target))

    def remove(self, path: str) -> None:
        """Delete one object in one request, without the listing that `delete` needs.

        Parameters
        ----------
        path
            The object, relative to the root. It need not exist.
        """
        with suppress(FileNotFoundError):
            self._fs.rm_file(self._at(path))

    def _at(self, path: str) -> str:
        """Return the path as the file system knows it."""
        refuse_bucket_login(self._url)
        return f"{self._path.rstrip('/')}/{path}"

    def _upload(self, path: str, data: bytes, **options: Any) -> None:
        """Write an object, in a bucket with its media type."""
        if (self._s3 or self._gcs) and (media := _media_type(path)):
            options["ContentType" if self._s3 else "content_type"] = media
        self._fs.pipe_file(self._at(path), data, **options)

    def _swap(self, path: str, version: Version, data: bytes) -> bool:
        """Replace an object if it is still at `version`. False tells the caller to try again."""
        if self._local:
            return self._swap_file(path, version.token, data)
        if not (self._s3 or self._gcs):
            # This store has no conditional write. False makes the caller compute the object again,
            # and correct it if it is already out of date.
            self.replace(path, data)
            return False
        condition = {"IfMatch" if self._s3 else "if_generation_match": version.token}
        # By default GCS lets caches serve a public object for an hour, even after a withdrawal.
        uncached: dict[str, Any] = {"fixed_key_metadata": {"cache_control": "no-cache"}}
        try:
            self._upload(
                path,
                data,
                chunksize=len(data) + 1,  # an upload in parts cannot take the condition on S3
                **({"CacheControl": "no-cache"} if self._s3 else uncached),
                **(condition if version.token else {"mode": "create"}),
            )
        except Exception:  # servers report a failed precondition in different ways
            # If nobody else has written, the failure was not a lost race.
            if self.version(path) == version:
                raise
            return False
        return True

    def _swap_file(self, path: str, version: str | bytes | None, data: bytes) -> bool:
        """Compare and swap a local file without a lock.

        Each writer writes its draft, deletes the other writers' drafts, compares, and only then
        renames. If two overlap, at least one has lost its draft or sees the other's write, and
        tries again.
        """
        target = Path(self._at(path))
        draft = self._draft(path, data, f".{target.name}")
        for other in set(target.parent.glob(f".{target.name}.*.draft")) - {draft}:
            other.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            if self.read(path) == version:
                draft.replace(target)
                return True
            draft.unlink()
        return False

    def _draft(self, path: str, data: bytes, prefix: str = "") -> Path:
        """Write a temporary file beside the target, so that an atomic rename is possible."""
        draft = Path(self._at(path)).with_name(f"{prefix}.{uuid.uuid4().hex}.draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            # Without this, a crash could leave the final name on a file whose data are not on disk.
            os.fsync(file.fileno())
        return draft


def _md5(info: Mapping[str, Any]) -> str | None:
    """Return the checksum in what S3 or GCS says about an object."""
    listed = info.get("ETag", "").strip('"') or base64.b64decode(info.get("md5Hash", "")).hex()
    return listed or None


def _media_type(path: str) -> str | None:
    return _MEDIA_TYPES.get(PurePosixPath(path).suffix)
