"""What became of one step of an update."""

from dataclasses import dataclass
from typing import Literal

State = Literal["current", "todo", "done", "stale", "waiting", "failed", "blocked"]


@dataclass(frozen=True)
class Step:
    name: str
    kind: Literal["ingest", "job", "release"]
    state: State
    reason: str = ""
    seconds: float = 0
    """Taken if it is done, and roughly expected if it has yet to run."""
    download_bytes: int | None = 0
    """Expected of an ingest that is to do. None if the provider does not say."""
    gpu: bool = False
    stored_bytes: int = 0
    """Roughly what a job that has yet to run will add to the store."""
