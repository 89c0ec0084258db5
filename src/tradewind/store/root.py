"""The folder or bucket that holds everything, and the few operations that it must do atomically."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError
from tradewind.urls import Location, redact


class Root:
    """Any fsspec URL. Paths are relative to it, so a root that is copied elsewhere still works."""

    def __init__(self, url: Location) -> None:
        try:
            self._fs, self._path = url_to_fs(str(url), use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise TradewindError(
                f"{redact(url)}: {error}. Give a folder, s3:// or gs://."
            ) from None
        self._local = isinstance(self._fs, LocalFileSystem)
        self._url = self._path if self._local else str(url).rstrip("/")

    def __str__(self) -> str:
        return redact(self._url)

    def url(self, path: str) -> str:
        return f"{self._url}/{path}"

    def check(self) -> None:
        """Refuse a root that cannot be reached. A folder that does not exist yet is fine."""
        try:
            if not self._local:
                bucket = self._path.strip("/").partition("/")[0]
                if not self.list("") and not self._fs.exists(bucket):
                    raise FileNotFoundError(f"there is no bucket {bucket}")
            elif Path(self._path).is_file():
                raise NotADirectoryError("it is a file")
        except Exception as error:  # each cloud's client has errors of its own
            raise TradewindError(
                f"the root {self} cannot be used ({type(error).__name__}: {redact(str(error))}). "
                "Check the address, that the bucket exists, and your credentials."
            ) from None

    def read(self, path: str) -> bytes | None:
        """An object's bytes, or None if there is none."""
        try:
            return bytes(self._fs.cat_file(self._at(path)))
        except FileNotFoundError:
            return None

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

    def delete(self, path: str) -> None:
        """Remove an object or a folder, if it exists."""
        self._fs.invalidate_cache()
        with suppress(FileNotFoundError):
            self._fs.rm(self._at(path), recursive=True)

    def _at(self, path: str) -> str:
        return f"{self._path.rstrip('/')}/{path}"

    def _draft(self, path: str, data: bytes) -> Path:
        draft = Path(self._at(path)).with_name(f".{uuid.uuid4().hex}.draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        return draft
