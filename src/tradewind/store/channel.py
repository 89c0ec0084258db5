"""Numbered, immutable releases of one thing, and the `latest.json` that points to the newest."""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, TypeVar

from tradewind.errors import TradewindError
from tradewind.store.manifests import FORMAT, Manifest
from tradewind.store.root import Root, concurrently


class Numbered(Manifest):
    pointer_omits: ClassVar[set[str]] = set()
    """Fields too long for `latest.json`."""

    release: str
    zarr: str
    """Relative to the folder of `latest.json`."""


class Withdrawal(Manifest):
    """From its creation on, a release is no longer current. Its data stay."""

    release: str
    reason: str


M = TypeVar("M", bound=Numbered)
Marks = dict[str, list[str]]
"""For each suffix in `releases/`, the ascending numbers that have it."""


class Channel(Generic[M]):
    """Needs no lock: a number is claimed by a create-only write, and `latest.json` is derived."""

    def __init__(self, root: Root, folder: str, kind: type[M]) -> None:
        self.root, self.folder, self._kind = root, folder, kind

    def url(self, path: str) -> str:
        return self.root.url(f"{self.folder}/{path}")

    def path(self, number: str, suffix: str) -> str:
        return f"{self.folder}/releases/{number}.{suffix}"

    def marks(self) -> Marks:
        found: Marks = defaultdict(list)
        for name in self.root.list(f"{self.folder}/releases"):
            if match := re.fullmatch(r"(\d+)\.(\w+)", name):
                found[match[2]].append(match[1])
        return found

    def manifest(self, number: str) -> M | None:
        data = self.root.read(path := self.path(number, "json"))
        return None if data is None else self._kind.parse(data, f"{self.root}/{path}")

    def manifests(self, numbers: Iterable[str]) -> list[M]:
        return [found for found in concurrently(self.manifest, numbers) if found]

    def history(self, marks: Marks | None = None) -> Iterator[M]:
        """The standing releases, newest first: those committed and not withdrawn."""
        return filter(None, map(self.manifest, reversed(standing(marks or self.marks()))))

    def latest(self, marks: Marks | None = None) -> M | None:
        return next(self.history(marks), None)

    def withdrawals(self, marks: Marks) -> dict[str, Withdrawal]:
        paths = [self.path(number, "withdrawn") for number in marks["withdrawn"]]
        stored = zip(self.root.read_all(paths), paths, strict=True)
        found = (Withdrawal.parse(data or b"", f"{self.root}/{path}") for data, path in stored)
        return {withdrawal.release: withdrawal for withdrawal in found}

    def claim(self, marks: Marks | None = None) -> str:
        """A number that no other writer has or will get. A failed writer's is not reused."""
        marks = marks or self.marks()
        number = int(max(marks["claim"] + marks["json"], default=0)) + 1
        while not self.root.create(self.path(f"{number:06d}", "claim"), uuid.uuid4().hex.encode()):
            number += 1
        return f"{number:06d}"

    def commit(self, manifest: M) -> None:
        """Make a claimed release exist, once its data are complete."""
        self.root.create(self.path(manifest.release, "json"), manifest.to_bytes())
        self.repair()

    def withdraw(self, number: str, reason: str) -> None:
        """The one way that `latest.json` moves back. Repeating it changes nothing."""
        if (release := self.manifest(number)) is None:
            known = ", ".join(self.marks()["json"][-5:]) or "none"
            raise TradewindError(
                f"{self.root}/{self.folder} has no release {number}. Its newest are: {known}."
            )
        withdrawal = Withdrawal(release=number, reason=reason, synthetic=release.synthetic)
        self.root.create(self.path(number, "withdrawn"), withdrawal.to_bytes())
        self.repair()

    def repair(self) -> None:
        """Point `latest.json` to the newest standing release, if it points elsewhere."""
        self.root.derive(f"{self.folder}/latest.json", self._wanted_pointer)

    def points_to(self, manifest: M) -> bool:
        """Whether `latest.json` is as this release alone would leave it. One request."""
        return self.root.read(f"{self.folder}/latest.json") == _pointer(manifest, [])

    def _wanted_pointer(self) -> bytes | None:
        marks = self.marks()
        newest = self.latest(marks)
        return _pointer(newest, marks["withdrawn"]) if newest or marks["withdrawn"] else None


def _pointer(newest: Numbered | None, withdrawn: list[str]) -> bytes:
    fields = {"format": FORMAT, "release": None, "zarr": None}
    if newest:
        fields = newest.model_dump(mode="json", exclude=newest.pointer_omits)
    return json.dumps(fields | {"withdrawn": withdrawn}, indent=1).encode()


def standing(marks: Marks) -> list[str]:
    return [number for number in marks["json"] if number not in marks["withdrawn"]]
