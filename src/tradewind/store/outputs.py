"""Putting a command's Zarr output in place, without ever deleting a user's own data.

The output is written to a draft beside it and moved only when it is complete, so a command that
fails before then leaves the previous output intact.
"""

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
"""A draft's record of the old and the new output's MD5s, while one is replacing the other."""


class Draft(Root):
    """A temporary folder beside the output, which records the MD5 of each object `put` in it.

    Parameters
    ----------
    url
        The folder's path or URL.
    """

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.written: dict[str, str] = {}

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
    # Check before the work starts too, so that a refusal costs the user no time.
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
        # An interrupted move keeps its draft, whose record lets the next run identify the remains.
        if target.parent.read(f"{name}/{_MOVING}") is None:
            target.parent.delete(name)


class _Output:
    """The place where a command's output goes, and whatever is there now."""

    def __init__(self, url: str) -> None:
        self._label = redact(url)
        self._fs, path = filesystem(url, use_listings_cache=False)
        self._local = isinstance(self._fs, LocalFileSystem)
        self._path = _real_path(url)
        folder, _, self.name = (self._path if self._local else url.rstrip("/")).rpartition("/")
        if not self.name or "/" not in path.rstrip("/"):
            raise TradewindError(f"{self._label} has no store name. Add one, such as out.zarr.")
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

    def replaceable(self) -> dict[str, str]:
        """Return the MD5s of the present output. Raise unless it is absent or unchanged."""
        if not self._fs.isfile(self._path) and not self.parent.list(self.name):
            return {}
        cause = "is not the output of a Tradewind command"
        if self._has_command_attribute():
            try:
                expected = checksums.recorded(self._read(CONSOLIDATED))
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
        # Objects are missing if another command removed this draft, taking it for abandoned.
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

    def _has_command_attribute(self) -> bool:
        return not self._fs.isfile(self._path) and f'"{MARK}"'.encode() in self._read(".zattrs")

    def _read(self, name: str) -> bytes:
        return self.parent.read(f"{self.name}/{name}") or b""


def _real_path(url: str) -> str:
    fs, path = filesystem(url)
    return str(Path(path).resolve()) if isinstance(fs, LocalFileSystem) else path.rstrip("/")


def _chunks_then_metadata(objects: dict[str, str]) -> list[list[str]]:
    metadata = {name for name in objects if name.rpartition("/")[2].startswith(".z")}
    return [sorted(objects.keys() - metadata), sorted(metadata)]
