"""A channel: the numbered, immutable releases of one study or dataset, and its `latest.json`.

All state is in files that are created once under `releases/`: `<number>.claim` reserves a number,
`<number>.json` commits the release, and `<number>.withdrawn` withdraws it. A release is active if
it is committed and not withdrawn. The newest active release is the current one.
"""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel

from tradewind.errors import TradewindError
from tradewind.store.manifests import FORMAT, Manifest
from tradewind.store.root import Root, concurrently


class NumberedManifest(Manifest):
    """The manifest of a release in a channel. `release` is its number, as six digits."""

    pointer_omits: ClassVar[set[str]] = set()
    """The fields that are left out of `latest.json`, to keep it short."""

    release: str
    zarr: str
    """The path of its data, relative to the folder of `latest.json`."""


class Withdrawal(Manifest):
    """The record that a release is no longer active, from `created` on. Its data are kept."""

    release: str
    reason: str


class Pointer(BaseModel):
    """The fields of `latest.json` that say which release is current."""

    format: int = FORMAT
    release: str | None
    """None if every release was withdrawn."""
    zarr: str | None
    withdrawn: list[str] = []


M = TypeVar("M", bound=NumberedManifest)
Listing = dict[str, list[str]]
"""The files in `releases/`: for each suffix, the numbers that have it, in ascending order."""


class Channel(Generic[M]):
    """The releases of one study or dataset.

    Writers need no lock. Each claims its own number with an atomic create-only write, and
    `latest.json` is derived from the manifests.

    Parameters
    ----------
    root
        The store.
    folder
        The folder that holds `latest.json` and `releases/`, relative to the root.
    kind
        The class of the releases' manifests.
    """

    def __init__(self, root: Root, folder: str, kind: type[M]) -> None:
        self.root, self.folder, self._kind = root, folder, kind

    def url(self, path: str) -> str:
        """Return the full address of an object in the channel.

        Parameters
        ----------
        path
            Relative to the channel's folder, like a manifest's `zarr`.
        """
        return self.root.url(f"{self.folder}/{path}")

    def path(self, number: str, suffix: str) -> str:
        """Return the path of one of a release's files, relative to the root.

        Parameters
        ----------
        number
            The release, as six digits.
        suffix
            The kind of file, such as "claim", "json" or "withdrawn".
        """
        return f"{self.folder}/releases/{number}.{suffix}"

    def listing(self) -> Listing:
        """List `releases/`.

        Pass the listing to other methods to save requests and to give them one consistent view.
        """
        found: Listing = defaultdict(list)
        for name in self.root.list(f"{self.folder}/releases"):
            if match := re.fullmatch(r"(\d+)\.(\w+)", name):
                found[match[2]].append(match[1])
        return found

    def manifest(self, number: str) -> M | None:
        """Return a release's manifest, even if it was withdrawn, or None if it has none.

        Parameters
        ----------
        number
            The release, as six digits.
        """
        data = self.root.read(path := self.path(number, "json"))
        return None if data is None else self._kind.parse(data, f"{self.root}/{path}")

    def manifests(self, numbers: Iterable[str]) -> list[M]:
        """Read several manifests concurrently, and return them in order.

        Parameters
        ----------
        numbers
            The releases. Any that were never committed are left out.
        """
        return [found for found in concurrently(self.manifest, numbers) if found]

    def history(self, listing: Listing | None = None) -> Iterator[M]:
        """Iterate over the active releases, newest first, reading each manifest on demand.

        Parameters
        ----------
        listing
            A listing of the channel. By default a new one is made.
        """
        return filter(None, map(self.manifest, reversed(active_numbers(listing or self.listing()))))

    def latest(self, listing: Listing | None = None) -> M | None:
        """Return the current release, or None. It comes from the manifests, not `latest.json`.

        Parameters
        ----------
        listing
            A listing of the channel. By default a new one is made.
        """
        return next(self.history(listing), None)

    def withdrawals(self, listing: Listing) -> dict[str, Withdrawal]:
        """Return the record of each withdrawn release, by its number.

        Parameters
        ----------
        listing
            A listing of the channel.
        """
        paths = [self.path(number, "withdrawn") for number in listing["withdrawn"]]
        stored = zip(self.root.read_all(paths), paths, strict=True)
        found = (Withdrawal.parse(data or b"", f"{self.root}/{path}") for data, path in stored)
        return {withdrawal.release: withdrawal for withdrawal in found}

    def claim(self, listing: Listing | None = None) -> str:
        """Reserve and return a number that no other writer has or will get.

        A failed writer's number is never reused, so its partial data cannot mix with another's.

        Parameters
        ----------
        listing
            A listing of the channel, which says where to start. It may be out of date.
        """
        listing = listing or self.listing()
        number = int(max(listing["claim"] + listing["json"], default=0)) + 1
        # The claim holds random bytes, so that `create` can tell our own write from another
        # writer's if the reply is lost.
        while not self.root.create(self.path(f"{number:06d}", "claim"), uuid.uuid4().hex.encode()):
            number += 1
        return f"{number:06d}"

    def commit(self, manifest: M) -> None:
        """Commit a claimed release, and update `latest.json`. This is idempotent.

        Parameters
        ----------
        manifest
            The release. All its data must already be written.
        """
        # The manifest comes first. `latest.json` is derived from the manifests, so any later run
        # can repair it after a crash between the two writes.
        self.root.create(self.path(manifest.release, "json"), manifest.to_bytes())
        self.repair()

    def withdraw(self, number: str, reason: str) -> None:
        """Withdraw a release for good. This is idempotent.

        It is the only way that `latest.json` moves to an older release.

        Parameters
        ----------
        number
            The release, as six digits.
        reason
            The explanation that readers see. If it was already withdrawn, the first one is kept.

        Raises
        ------
        TradewindError
            If there is no such release.
        """
        if (release := self.manifest(number)) is None:
            known = ", ".join(self.listing()["json"][-5:]) or "none"
            raise TradewindError(
                f"{self.root}/{self.folder} has no release {number}. Its newest are: {known}."
            )
        withdrawal = Withdrawal(release=number, reason=reason, synthetic=release.synthetic)
        self.root.create(self.path(number, "withdrawn"), withdrawal.to_bytes())
        self.repair()

    def repair(self) -> None:
        """Point `latest.json` to the current release. This is idempotent."""
        self.root.update_derived(f"{self.folder}/latest.json", self._wanted_pointer)

    def pointer(self) -> Pointer | None:
        """Read `latest.json`. Return None if it is lost, damaged or of a newer format."""
        data = self.root.read(f"{self.folder}/latest.json")
        try:
            pointer = Pointer.model_validate_json(data or b"")
        except ValueError:
            return None
        return pointer if pointer.format <= FORMAT else None

    def points_to(self, manifest: M) -> bool:
        """Check in one request that `latest.json` names a release and lists no withdrawals.

        Parameters
        ----------
        manifest
            The release that it should name.
        """
        return self.root.read(f"{self.folder}/latest.json") == _pointer(manifest, [])

    def _wanted_pointer(self) -> bytes | None:
        listing = self.listing()
        newest = self.latest(listing)
        return _pointer(newest, listing["withdrawn"]) if newest or listing["withdrawn"] else None


def _pointer(newest: NumberedManifest | None, withdrawn: list[str]) -> bytes:
    """Return the content of `latest.json`.

    Listing the withdrawals makes it differ from every earlier content even when it goes back to an
    older release, as `Root.update_derived` requires.
    """
    fields = {"format": FORMAT, "release": None, "zarr": None}
    if newest:
        fields = newest.model_dump(mode="json", exclude=newest.pointer_omits)
    return json.dumps(fields | {"withdrawn": withdrawn}, indent=1).encode()


def active_numbers(listing: Listing) -> list[str]:
    """Return the numbers of the releases that are committed and not withdrawn, oldest first.

    Parameters
    ----------
    listing
        A listing of a channel.
    """
    return [number for number in listing["json"] if number not in listing["withdrawn"]]
