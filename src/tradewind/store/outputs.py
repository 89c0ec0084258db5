"""Putting a command's Zarr output in place, without ever deleting anything of the user's."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from tradewind.errors import TradewindError
from tradewind.phrases import some
from tradewind.redaction import redact
from tradewind.store import checksums
from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.root import Root, concurrently, md5
from tradewind.urls import expand, filesystem

MARK = "tradewind_command"
"""The global attribute that names the command behind an output."""
STORE = "store"
"""The folder of a `Draft` that becomes the output."""

_MOVING = "moving.json"
"""In a draft, the MD5s of the old and the new output, once one is about to replace the other."""


class Draft(Root):
    """A temporary folder beside the output, which notes the checksum of all that is `put` in it."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.written: dict[str, str] = {}

    def put(self, path: str, data: bytes) -> None:
        """Write an object under `STORE`."""
        super().put(path, data)
        self.written[path.removeprefix(f"{STORE}/")] = md5(data)


@contextmanager
def replacing(output: str, inputs: Sequence[str]) -> Iterator[Draft]:
    """Yield a draft to write a store in, and make that store the output once it is complete.

    Parameters
    ----------
    output
        A path or URL, which is never a pattern. If something is there, it must be an output that
        is still exactly as a command wrote it.
    inputs
        The paths, URLs and patterns that the command reads.
    """
    target = _Output(output)
    target.refuse_inputs(inputs)
    target.remove_old_drafts()
    target.replaceable()
    if target.name.lower().endswith((".nc", ".nc4", ".csv")):
        raise TradewindError(
            f"{redact(output)}: outputs are Zarr. End the name in .zarr; "
            "xarray's to_netcdf can convert the result."
        )
    name = f"{target.name}.{uuid.uuid4().hex[:8]}.draft"
    try:
        yield (draft := Draft(target.parent.url(name)))
        target.replace_by(draft, name)
    finally:
        # A move that was cut short leaves its record, by which the next run knows the remains.
        if target.parent.read(f"{name}/{_MOVING}") is None:
            target.parent.delete(name)


class _Output:
    def __init__(self, url: str) -> None:
        self._label = redact(url)
        self._fs, path = filesystem(url, use_listings_cache=False)
        self._local = isinstance(self._fs, LocalFileSystem)
        self._path = _real_path(url)
        folder, _, self.name = (self._path if self._local else url.rstrip("/")).rpartition("/")
        if not self.name or "/" not in path.rstrip("/"):
            raise TradewindError(f"{self._label} names no store. Add a name, such as out.zarr.")
        self.parent = Root(folder or "/")

    def refuse_inputs(self, inputs: Sequence[str]) -> None:
        """Links are followed, and neither may lie inside the other."""
        own = f"{self._path}/"
        urls: list[str] = []
        for pattern in inputs:
            with suppress(TradewindError):  # reading it will say what is wrong, if it is a file
                urls += expand(pattern)
        for other in (f"{_real_path(url)}/" for url in urls):
            if own.startswith(other) or (other.startswith(own) and self._seems_ours()):
                raise TradewindError(f"{self._label} is also an input. Choose another output.")

    def remove_old_drafts(self) -> None:
        """Clear away what a killed command left, and the output too if it was half replaced."""
        pattern = re.compile(rf"{re.escape(self.name)}\.[0-9a-f]{{8}}\.draft")
        for draft in filter(pattern.fullmatch, self.parent.list("")):
            if moving := self.parent.read(f"{draft}/{_MOVING}"):
                old, new = (
                    checksums.differences(self.parent, self.name, expected)
                    for expected in json.loads(moving)
                )
                foreign = [name for name in old.keys() & new.keys() if old[name] != "lost"]
                if old and new and not foreign:
                    self.parent.delete(self.name)
            self.parent.delete(draft)

    def replaceable(self) -> dict[str, str]:
        """The MD5s of what is there now. Raises unless that is nothing, or an unchanged output."""
        if not self._fs.isfile(self._path) and not self.parent.list(self.name):
            return {}
        cause = "is not the output of a Tradewind command"
        if self._seems_ours():
            try:
                expected = checksums.recorded(
                    self.parent.read(f"{self.name}/{CONSOLIDATED}") or b""
                )
            except ValueError:
                expected = None
            if expected is None:
                cause = "cannot be shown to be unchanged since a Tradewind command wrote it"
            elif found := checksums.differences(self.parent, self.name, expected):
                changes = some([f"{name} {change}" for name, change in sorted(found.items())], 3)
                cause = f"has changed since a Tradewind command wrote it ({changes})"
            else:
                return expected
        raise TradewindError(
            f"{self._label} exists and {cause}. Remove it, or choose another name."
        )

    def replace_by(self, draft: Draft, name: str) -> None:
        """Record the checksums in the draft's store, and move it to the output."""
        if not (consolidated := draft.read(f"{STORE}/{CONSOLIDATED}")) or (
            len(draft.objects(STORE)) != len(draft.written)
        ):
            raise TradewindError(f"another command is writing {self._label}. Run one at a time.")
        draft.put(f"{STORE}/{CONSOLIDATED}", checksums.add(consolidated, draft.written))
        old = self.replaceable()  # again, since the work may have taken hours
        if self._local:
            if Path(self._path).exists():
                Path(self._path).rename(draft.url("replaced"))
            Path(draft.url(STORE)).rename(self._path)
            return
        # A bucket cannot rename. Metadata go first and come last, because a store that has them
        # without all its chunks would read as missing values.
        draft.replace(_MOVING, json.dumps([old, draft.written]).encode())
        for names in reversed(_chunks_then_metadata(old)):
            concurrently(self.parent.remove, (f"{self.name}/{each}" for each in names))
        for names in _chunks_then_metadata(draft.written):
            concurrently(
                lambda n: self.parent.copy(f"{name}/{STORE}/{n}", f"{self.name}/{n}"), names
            )
        draft.remove(_MOVING)

    def _seems_ours(self) -> bool:
        attributes = (
            None if self._fs.isfile(self._path) else self.parent.read(f"{self.name}/.zattrs")
        )
        return f'"{MARK}"'.encode() in (attributes or b"")


def _real_path(url: str) -> str:
    fs, path = filesystem(url)
    return str(Path(path).resolve()) if isinstance(fs, LocalFileSystem) else path.rstrip("/")


def _chunks_then_metadata(objects: dict[str, str]) -> list[list[str]]:
    metadata = {name for name in objects if name.rpartition("/")[2].startswith(".z")}
    return [sorted(objects.keys() - metadata), sorted(metadata)]
