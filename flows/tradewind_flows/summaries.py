"""The latest release of each study in brief, and what `run` reports."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from tradewind.config import Config
from tradewind.errors import TradewindError
from tradewind.store import releases
from tradewind.store.root import Root, concurrently
from tradewind_flows.scheduler.steps import HELD, Step


class ReleaseSummary(BaseModel, from_attributes=True):
    """The fields of a release's manifest that the commands print."""

    release: str
    created: datetime
    headline: str
    zarr: str
    companions: dict[str, str]
    synthetic: bool


def latest_releases(config: Config, root: Root) -> dict[str, ReleaseSummary | None]:
    """Return the current release of each configured study, or None if it has none.

    Parameters
    ----------
    config, root
        The configuration and its store.
    """
    found = concurrently(lambda study: releases.channel(root, study).latest(), config.studies)
    summaries = (ReleaseSummary.model_validate(latest) if latest else None for latest in found)
    return dict(zip(config.studies, summaries, strict=True))


def release_lines(found: Mapping[str, ReleaseSummary | None]) -> list[str]:
    """Return each study's headline as text for people.

    Parameters
    ----------
    found
        What `latest_releases` returned.
    """
    return [
        f"{study}, release {latest.release} of {latest.created:%Y-%m-%d}:\n  {latest.headline}"
        if latest
        else f"{study}: no release yet"
        for study, latest in found.items()
    ]


class UpdateFailed(TradewindError):
    """Some steps failed. `steps` holds all of them, as the flow would have returned them."""

    steps: list[dict[str, Any]]


class RunSummary(BaseModel):
    """What an update did. Its fields are the keys of `run --json`."""

    steps: list[Step]
    results: dict[str, ReleaseSummary | None]

    def lines(self) -> list[str]:
        """Return the summary as text for people."""
        done = Counter(step.kind for step in self.steps if step.state == "done")
        work = f"Ingested {done['ingest']}, ran {done['job']} job(s), published {done['release']}."
        held = [f"{s.name} is {s.state}: {s.reason}" for s in self.steps if s.state in HELD]
        return [work if done else "Nothing changed.", *held, *release_lines(self.results)]
