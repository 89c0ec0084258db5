"""Numbered, immutable releases of one thing, and the `latest.json` that points to the newest."""

import re
import uuid
from collections.abc import Iterator
from typing import ClassVar, Generic, TypeVar

from tradewind.store.manifests import Manifest
from tradewind.store.root import Root


class Numbered(Manifest):
    pointer_omits: ClassVar[set[str]] = set()
    """Fields too long for `latest.json`."""

    release: str
    zarr: str
    """Relative to the folder of `latest.json`."""


M = TypeVar("M", bound=Numbered)


class Channel(Generic[M]):
    """Needs no lock: a number is claimed by a create-only write, and `latest.json` is derived."""

    def __init__(self, root: Root, folder: str, kind: type[M]) -> None:
        self.root, self.folder, self._kind = root, folder, kind

    def url(self, path: str) -> str:
        return self.root.url(f"{self.folder}/{path}")

    def history(self) -> Iterator[M]:
        """The committed releases, newest first."""
        for number in reversed(self._numbers("json")):
            path = f"{self.folder}/releases/{number}.json"
            yield self._kind.parse(self.root.read(path) or b"", f"{self.root}/{path}")

    def latest(self) -> M | None:
        return next(self.history(), None)

    def claim(self) -> str:
        """A number that no other writer has or will get. A failed writer's is not reused."""
        number = int(max(self._numbers("(?:claim|json)"), default=0)) + 1
        while not self.root.create(
            f"{self.folder}/releases/{number:06d}.claim", uuid.uuid4().hex.encode()
        ):
            number += 1
        return f"{number:06d}"

    def commit(self, manifest: M) -> None:
        """Make a claimed release exist, once its data are complete."""
        self.root.create(f"{self.folder}/releases/{manifest.release}.json", manifest.to_bytes())
        self.repair()

    def repair(self) -> None:
        """Point `latest.json` to the newest release, if it points elsewhere."""
        path = f"{self.folder}/latest.json"
        while newest := self.latest():
            pointer = newest.model_dump_json(indent=1, exclude=newest.pointer_omits).encode()
            if self.root.read(path) == pointer:
                return
            self.root.replace(path, pointer)

    def _numbers(self, suffix: str) -> list[str]:
        names = self.root.list(f"{self.folder}/releases")
        return [found[1] for name in names if (found := re.fullmatch(rf"(\d+)\.{suffix}", name))]
