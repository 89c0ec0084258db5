"""What `plan` reports: the steps that an update would run, and what they would cost."""

from collections import Counter
from typing import Self

from pydantic import BaseModel

from tradewind.engine.graph import Graph
from tradewind_flows.scheduler.graph import build_graph
from tradewind_flows.scheduler.scheduler import Scheduler
from tradewind_flows.scheduler.steps import HELD, Step
from tradewind_recipes.cmip6.archive import ignored

_MOST_NAMED = 20
"""The ignored files that the text names for each reason. An archive may have thousands."""


class HeldCost(BaseModel):
    """What `run --simulate` would add."""

    seconds: float
    gpu_jobs: int
    stored_bytes: int


class Plan(BaseModel):
    """The result of a dry run. Its fields are the keys of `plan --json`."""

    steps: list[Step]
    left_out: list[str]
    ignored: dict[str, str]
    """Each file under `cmip6` that no step reads, and why."""
    download_bytes: int
    downloads_of_unknown_size: int
    seconds: float
    """A rough time on two cores for the steps that are to do."""
    stored_bytes: int
    on_request: HeldCost

    @classmethod
    def of(cls, scheduler: Scheduler) -> Self:
        """Sum up a dry run.

        Parameters
        ----------
        scheduler
            One that has run without `launch`.
        """
        steps = list(scheduler.steps.values())
        todo = [step for step in steps if step.state == "todo"]
        # The search has just stored its choice of runs, so it need not be repeated.
        places = scheduler.config.cmip6.files or scheduler.config.cmip6.runs
        graph = build_graph(scheduler.config, scheduler.root, recall=True) if places else Graph()
        held = [step for step in steps if step.state in HELD]
        return cls(
            steps=steps,
            left_out=scheduler.left_out,
            ignored=ignored(scheduler.config.cmip6, graph.ingests.values()),
            download_bytes=sum(step.download_bytes or 0 for step in todo),
            downloads_of_unknown_size=sum(step.download_bytes is None for step in todo),
            seconds=sum(step.seconds for step in todo),
            stored_bytes=sum(step.stored_bytes for step in todo),
            on_request=HeldCost(
                seconds=sum(step.seconds for step in held),
                gpu_jobs=sum(step.gpu for step in held),
                stored_bytes=sum(step.stored_bytes for step in held),
            ),
        )

    def lines(self) -> list[str]:
        """Return the plan as text for people."""
        width = max((len(step.name) for step in self.steps), default=0)
        lines = [f"{s.state:8} {s.name:{width}}  {_reason(s)}".rstrip() for s in self.steps]
        lines += [f"note: {note}" for note in self.left_out]
        for reason in dict.fromkeys(self.ignored.values()):
            files = [file for file, why in self.ignored.items() if why == reason]
            lines += [f"ignored  {file}: {reason}" for file in files[:_MOST_NAMED]]
            if more := len(files[_MOST_NAMED:]):
                lines.append(f"ignored  {more:,} more for that reason, which --json names")
        count = Counter(step.state for step in self.steps)
        lines += ["", ", ".join(f"{number} {state}" for state, number in count.items()) + "."]
        lines += [f"{s.name} failed: {s.reason}" for s in self.steps if s.state == "failed"]
        if count["todo"]:
            unknown = self.downloads_of_unknown_size
            lines.append(
                f"To download: {self.download_bytes / 1e6:,.0f} MB"
                + (f", and {unknown} dataset(s) of unknown size" if unknown else "")
                + f". To compute on two cores: roughly {_duration(self.seconds)}."
                + (f" To store: {_size(self.stored_bytes)}." if self.stored_bytes else "")
            )
        if count["waiting"] or count["stale"]:
            held = self.on_request
            lines.append(
                f"`run --simulate` would add roughly {_duration(held.seconds)} on two cores, "
                f"with {held.gpu_jobs} GPU job(s), and store {_size(held.stored_bytes)}."
            )
        return lines


def _reason(step: Step) -> str:
    if step.state not in HELD or not (step.gpu or step.stored_bytes):
        return step.reason
    cost = [_duration(step.seconds), *["GPU"] * step.gpu, _size(step.stored_bytes)]
    return f"{step.reason} ({', '.join(cost)})"


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.0f} h" if seconds > 7200 else f"{max(seconds / 60, 1):.0f} min"


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
