"""The outcome of one step of an update."""

from typing import Literal

from pydantic import BaseModel, Field

State = Literal["current", "todo", "done", "stale", "waiting", "failed", "blocked"]
"""docs/updates.md explains each."""
FINISHED: tuple[State, ...] = ("current", "done")
STOPPED: tuple[State, ...] = ("failed", "blocked")
HELD: tuple[State, ...] = ("waiting", "stale")
"""The states of a simulation that only `run --simulate` or a manual run would start."""


class Step(BaseModel, frozen=True):
    """One ingest, job or release, as `plan` and `run` report it."""

    name: str
    kind: Literal["ingest", "job", "release"]
    state: State = "todo"
    reason: str = ""
    """For people. No decision may depend on its text."""
    seconds: float = 0
    """The time that it took if it is done, or a rough estimate if it has yet to run."""
    download_bytes: int | None = 0
    """What an ingest is expected to download. None if the provider does not say."""
    gpu: bool = False
    stored_bytes: int = 0
    """Roughly what a job that has yet to run will add to the store."""
    depends_on: tuple[str, ...] = Field((), exclude=True)
    """The steps whose results it reads."""
    is_new: bool = Field(False, exclude=True)
    """Whether it, or an input, has never run, so that it is certain to run."""
