"""What the last update left undone, and on which day each source and result was last in order."""

from collections.abc import Iterable
from datetime import UTC, date, datetime

from pydantic import BaseModel, ValidationError

from tradewind.store.root import Root
from tradewind_flows.states import State, Step

_PATH = "updates/latest.json"


class Journal(BaseModel):
    checked: dict[str, date] = {}
    """When each ingest and release last ended without a fault."""
    unfinished: dict[str, tuple[State, str]] = {}
    """The state and reason of each step that ended as neither current nor done."""


def today() -> date:
    return datetime.now(UTC).date()


def read(root: Root) -> Journal:
    """Empty if it is lost or damaged: the next update writes it again."""
    try:
        return Journal.model_validate_json(root.read(_PATH) or b"{}")
    except ValidationError:
        return Journal()


def record(root: Root, steps: Iterable[Step]) -> None:
    last = read(root)
    now = Journal(checked=dict(last.checked))
    for step in steps:
        if step.state not in ("current", "done"):
            now.unfinished[step.name] = step.state, step.reason
        if step.kind != "job" and step.state not in ("failed", "blocked"):
            now.checked[step.name] = today()
    if now != last:
        root.replace(_PATH, now.model_dump_json(indent=1).encode())
