"""`tradewind prune`: what neither a release nor an update with this configuration needs."""

import time
from datetime import UTC, datetime

from pydantic import BaseModel

from tradewind.config import Config
from tradewind.store import pruning
from tradewind.store.pruning import PruneCandidate
from tradewind.store.root import Root
from tradewind_flows.scheduler.scheduler import Scheduler


class Entry(BaseModel):
    """An object or a folder that nothing needs."""

    path: str
    bytes: int
    reason: str
    due: str
    """The ISO time from which it may be deleted."""


class PruneSummary(BaseModel):
    """What `prune` found. Its fields are the keys of `prune --json`."""

    deleted: bool
    unneeded: list[Entry]
    spared: list[Entry]
    """Those that are too recent to delete."""

    def lines(self) -> list[str]:
        """Return the summary as text for people."""
        lines = [f"{_megabytes(e.bytes):>12}  {e.path} ({e.reason})" for e in self.unneeded]
        for e in self.spared:
            until = f"spared until {e.due[:10]}"
            lines.append(f"{_megabytes(e.bytes):>12}  {e.path} ({e.reason}; {until})")
        total = f"{len(self.unneeded)} item(s), {_megabytes(sum(e.bytes for e in self.unneeded))}"
        if not self.unneeded:
            return [*lines, "Nothing to delete yet." if self.spared else "Nothing to delete."]
        hint = f"{total}, can go. Nothing was deleted: add --delete."
        return [*lines, f"Deleted {total}." if self.deleted else hint]


def prune(config: Config, root: Root, keep_days: float, delete: bool) -> PruneSummary:
    """Find what is no longer needed, and delete it if asked. An update may be running.

    Parameters
    ----------
    config, root
        The configuration and its store.
    keep_days
        How long an object stays after it was last written or used.
    delete
        If False, nothing changes.
    """
    plan = Scheduler(config, root).run()
    in_use = {job: artifact.key for job, artifact in plan.results.artifacts.items()}
    unfinished = {step.name for step in plan.steps.values() if step.state != "current"}
    found, now = pruning.find(root, in_use, unfinished, keep_days), time.time()
    due = [item for item in found if item.due <= now]
    if delete:
        pruning.delete(root, due)
    spared = [_entry(item) for item in found if item.due > now]
    return PruneSummary(deleted=delete, unneeded=list(map(_entry, due)), spared=spared)


def _entry(item: PruneCandidate) -> Entry:
    due = datetime.fromtimestamp(item.due, UTC).isoformat(timespec="seconds")
    return Entry(path=item.path, bytes=item.size, reason=item.reason, due=due)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.2f} MB"
