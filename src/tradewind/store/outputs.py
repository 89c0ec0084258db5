"""Putting a command's output in place, without ever deleting a user's own data.

The output is written to a draft beside it and moved only when it is complete, so a command that
fails before then leaves the previous output intact. An output is replaced only if its checksum
shows that it is still as a command wrote it. No copy that another program saves has that checksum.
"""

import hashlib
import json
import re
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, NoReturn

import xarray as xr
from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError
from tradewind.phrases import some
from tradewind.redaction import redact
from tradewind.store import checksums
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.provenance import ATTRIBUTES
from tradewind.store.root import Root, concurrently, md5
from tradewind.urls import expand, file_name, filesystem

MARK = "tradewind_command"
"""The global attribute that names the command behind an output."""
STORE = "store"
"""The folder of a `Draft` that becomes the output."""

_MOVING = "moving.json"
"""A draft's record of the old and the new output's MD5s, while one is replacing the other."""
_SEAL = b"\ntradewind_md5="
"""Ends a NetCDF file, followed by the MD5 of all before it. HDF5 ignores what follows its data."""
_SEAL_BYTES = len(_SEAL) + 32
_DESCRIPTION = "-metadata.json"
"""Added to a CSV file's name, to name its description as the W3C's CSV on the Web does."""
_NOT_OURS = "is not the output of a Tradewind command"
_CHANGED = "has changed since a Tradewind command wrote it"

Format = Literal["zarr", "netcdf", "csv"]


def format_of(output: str) -> Format:
    """Return the format that an output's suffix asks for. Any unknown suffix gives Zarr.

    Parameters
    ----------
    output
        A path or URL.
    """
    name = file_name(output).lower()
    if name.endswith((".nc", ".nc4", ".netcdf", ".cdf")):
        return "netcdf"
    return "csv" if name.endswith(".csv") else "zarr"


class Draft(Root):
    """A temporary folder beside the output, which records the MD5 of each object `put` in it.

    Parameters
    ----------
    url
        The folder's path or URL.
    format
        The output's format. Zarr is `put` in `STORE`, and any other is written to `file`.
    file
        A local path.
    """

    def __init__(self, url: str, format: Format, file: str) -> None:
        super().__init__(url)
        self.format, self.file = format, file
        self.written: dict[str, str] = {}
        self.description: dict[str, Any] = {}

    def describe_table(self, result: xr.Dataset, columns: Sequence[str]) -> None:
        """Note what a CSV file cannot hold, for the JSON file beside it.

        Parameters
        ----------
        result
            Gives the global attributes, and the meaning and units of the columns.
        columns
            The table's headings.
        """
        attrs = {k: json.loads(v) if k in ATTRIBUTES else v for k, v in result.attrs.items()}
        meanings = {name: values.attrs for name, values in result.variables.items()}
        self.description = {
            "dc:title": attrs.get("title", ""),
            "notes": [attrs],
            "tableSchema": {
                "columns": [{"titles": c, "dc:description": meanings.get(c, {})} for c in columns]
            },
        }

    def put(self, path: str, data: bytes) -> None:
        """Write an object of the output, and record its MD5.

        Parameters
        ----------
        path
            Relative to the draft, and inside `STORE`.
        data
            Its content.
        """
        super().put(path, data)
        self.written[path.removeprefix(f"{STORE}/")] = md5(data)


@contextmanager
def replacing(output: str, inputs: Sequence[str]) -> Iterator[Draft]:
    """Yield a draft to write in, and make it the output once it is complete.

    Parameters
    ----------
    output
        A path or URL, which is never a pattern. If something is there, it must be an output that
        is still exactly as a command wrote it.
    inputs
        The paths, URLs and patterns that the command reads.
    """
    kind = format_of(output)
    target = (_Store if kind == "zarr" else _NetCdf if kind == "netcdf" else _Table)(output)
    target.refuse_inputs(inputs)
    target.remove_old_drafts()
    # Check before the work starts too, so that a refusal costs the user no time.
    target.replaceable()
    name = f"{target.name}.{uuid.uuid4().hex[:8]}.draft"
    try:
        with target.local_folder(name) as folder:
            yield (draft := Draft(target.parent.url(name), kind, f"{folder}/{STORE}"))
            target.replace_by(draft, name)
    finally:
        # An interrupted move keeps its draft, whose record lets the next run identify the remains.
        if target.parent.read(f"{name}/{_MOVING}") is None:
            target.parent.delete(name)


class _Output(ABC):
    """The place where a command's output goes, and whatever is there now."""

    def __init__(self, url: str) -> None:
        self._label = redact(url)
        self._fs, path = filesystem(url, use_listings_cache=False)
        self._local = isinstance(self._fs, LocalFileSystem)
        self._path = _real_path(url)
        folder, _, self.name = (self._path if self._local else url.rstrip("/")).rpartition("/")
        if not self.name or "/" not in path.rstrip("/"):
            raise TradewindError(f"{self._label} has no file name. Add one, such as out.zarr.")
        self.parent = Root(folder or "/")

    def refuse_inputs(self, inputs: Sequence[str]) -> None:
        """Raise an error if the output is an input, or one lies in the other, following links."""
        own = f"{self._path}/"
        urls: list[str] = []
        for pattern in inputs:
            with suppress(TradewindError):  # the reader reports a bad input later
                urls += expand(pattern)
        for other in (f"{_real_path(url)}/" for url in urls):
            if own.startswith(other) or (other.startswith(own) and self._has_command_attribute()):
                raise TradewindError(f"{self._label} is also an input. Choose another output.")

    def remove_old_drafts(self) -> None:
        """Delete a killed command's drafts, and the output too if it was half replaced."""
        pattern = re.compile(rf"{re.escape(self.name)}\.[0-9a-f]{{8}}\.draft")
        for draft in filter(pattern.fullmatch, self.parent.list("")):
            if moving := self.parent.read(f"{draft}/{_MOVING}"):
                old, new = (
                    checksums.differences(self.parent, self.name, expected)
                    for expected in json.loads(moving)
                )
                # An object that matches neither the old nor the new output was put there by someone
                # else. The output is deleted only if it is incomplete and has no such object.
                foreign = [name for name in old.keys() & new.keys() if old[name] != "lost"]
                if old and new and not foreign:
                    self.parent.delete(self.name)
            self.parent.delete(draft)

    @contextmanager
    def local_folder(self, draft: str) -> Iterator[str]:
        """Yield the draft's folder if it is local, and otherwise a temporary one."""
        if self._local:
            Path(self.parent.url(draft)).mkdir(parents=True)
            yield self.parent.url(draft)
        else:
            with tempfile.TemporaryDirectory(prefix="tradewind-") as folder:
                yield folder

    @abstractmethod
    def replaceable(self) -> object:
        """Raise an error unless the present output is absent or unchanged."""

    @abstractmethod
    def replace_by(self, draft: Draft, name: str) -> None:
        """Record the draft's checksums, and move it to the output."""

    def _refusal(self, cause: str, suffix: str = "") -> TradewindError:
        return TradewindError(
            f"{self._label}{suffix} exists and {cause}. Remove it, or choose another name."
        )

    def _refuse_rival(self) -> NoReturn:
        """Another command has removed this one's draft, taking it for abandoned."""
        raise TradewindError(f"another command is writing {self._label}. Run one at a time.")

    def _has_command_attribute(self) -> bool:
        return not self._fs.isfile(self._path) and f'"{MARK}"'.encode() in self._read(".zattrs")

    def _read(self, name: str) -> bytes:
        return self.parent.read(f"{self.name}/{name}") or b""


class _File(_Output):
    """An output of one file, which both a disk and a bucket replace atomically."""

    def _exists(self) -> bool:
        if not (found := self._fs.isfile(self._path)) and self._fs.exists(self._path):
            raise self._refusal("is a folder")
        return bool(found)

    def _finished(self, draft: Draft) -> Path:
        if not Path(draft.file).exists():
            self._refuse_rival()
        return Path(draft.file)

    def _move(self, file: Path) -> None:
        self.replaceable()  # again, since the work may have taken hours
        if self._local:
            file.replace(self._path)
        else:
            self._fs.put_file(str(file), self._path)


class _NetCdf(_File):
    """A NetCDF file, which ends in its own checksum."""

    def replaceable(self) -> None:
        if not self._exists():
            return
        length = max(self._fs.size(self._path) - _SEAL_BYTES, 0)
        with self._fs.open(self._path) as file:
            file.seek(length)
            if not (seal := file.read()).startswith(_SEAL):
                raise self._refusal(f"{_NOT_OURS}, or has changed since")
            if seal != _seal(file, length):
                raise self._refusal(_CHANGED)

    def replace_by(self, draft: Draft, name: str) -> None:
        with (path := self._finished(draft)).open("r+b") as file:
            file.write(_seal(file, path.stat().st_size))
        self._move(path)


class _Table(_File):
    """A plain CSV file. Its checksum, inputs and options are in a JSON file beside it."""

    def replaceable(self) -> None:
        described = self.parent.read(self.name + _DESCRIPTION)
        if described is not None and f'"{MARK}"'.encode() not in described:
            raise self._refusal(_NOT_OURS, _DESCRIPTION)
        if self._exists():
            if described is None:
                raise self._refusal(_NOT_OURS)
            if md5(self.parent.read(self.name) or b"").encode() not in described:
                raise self._refusal(_CHANGED)

    def replace_by(self, draft: Draft, name: str) -> None:
        path = self._finished(draft)
        described = {"@context": "http://www.w3.org/ns/csvw", "url": self.name}
        described |= draft.description | {"dc:identifier": f"md5:{md5(path.read_bytes())}"}
        text = json.dumps(described, indent=1, default=lambda array: array.tolist())
        self._move(path)
        self.parent.replace(self.name + _DESCRIPTION, text.encode())


class _Store(_Output):
    """A Zarr store, whose consolidated metadata hold the checksum of each object."""

    def replaceable(self) -> dict[str, str]:
        """Return the MD5s of the present output. Raise unless it is absent or unchanged."""
        if not self._fs.isfile(self._path) and not self.parent.list(self.name):
            return {}
        cause = _NOT_OURS
        if self._has_command_attribute():
            try:
                expected = checksums.recorded(self._read(CONSOLIDATED))
            except ValueError:
                expected = None
            if expected is None:
                cause = "cannot be shown to be unchanged since a Tradewind command wrote it"
            elif found := checksums.differences(self.parent, self.name, expected):
                changes = some([f"{name} {change}" for name, change in sorted(found.items())], 3)
                cause = f"{_CHANGED} ({changes})"
            else:
                return expected
        raise self._refusal(cause)

    def replace_by(self, draft: Draft, name: str) -> None:
        if not (consolidated := draft.read(f"{STORE}/{CONSOLIDATED}")) or (
            len(draft.objects(STORE)) != len(draft.written)
        ):
            self._refuse_rival()
        draft.put(f"{STORE}/{CONSOLIDATED}", checksums.add(consolidated, draft.written))
        old = self.replaceable()  # again, since the work may have taken hours
        if self._local:
            if Path(self._path).exists():
                Path(self._path).rename(draft.url("replaced"))
            Path(draft.url(STORE)).rename(self._path)
            return
        # A bucket has no atomic rename. Metadata are deleted first and copied last, because a store
        # that has metadata without all its chunks would read as missing values.
        draft.replace(_MOVING, json.dumps([old, draft.written]).encode())
        for names in reversed(_chunks_then_metadata(old)):
            concurrently(self.parent.remove, (f"{self.name}/{each}" for each in names))
        for names in _chunks_then_metadata(draft.written):
            concurrently(
                lambda n: self.parent.copy(f"{name}/{STORE}/{n}", f"{self.name}/{n}"), names
            )
        draft.remove(_MOVING)


def _seal(file: IO[bytes], length: int) -> bytes:
    """Return the seal of a file's first bytes, and leave the file positioned after them."""
    digest = hashlib.md5(usedforsecurity=False)
    file.seek(0)
    while part := file.read(min(length - file.tell(), 2**23)):
        digest.update(part)
    return _SEAL + digest.hexdigest().encode()


def _real_path(url: str) -> str:
    fs, path = filesystem(url)
    return str(Path(path).resolve()) if isinstance(fs, LocalFileSystem) else path.rstrip("/")


def _chunks_then_metadata(objects: dict[str, str]) -> list[list[str]]:
    metadata = {name for name in objects if name.rpartition("/")[2].startswith(".z")}
    return [sorted(objects.keys() - metadata), sorted(metadata)]
