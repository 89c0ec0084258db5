"""The monthly update as a Prefect flow."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from tradewind.errors import TradewindError
from tradewind.jobs.job import Start
from tradewind_flows.project import open_project
from tradewind_flows.steps import Walk


class UpdateFailed(TradewindError):
    """Some steps failed. `steps` holds all of them, as the flow would have returned them."""

    steps: list[dict[str, Any]]


def _as_task(name: str, work: Callable[[], Any]) -> Any:
    """The store is the only cache: Prefect keeps no result and sees no argument."""

    @task(name=name, cache_policy=NO_CACHE, persist_result=False)
    def step() -> Any:
        return work()

    return step()


@flow(name="tradewind-update", persist_result=False)
def update(config: str, root: str | None = None, simulate: bool = False) -> list[dict[str, Any]]:
    """Ingest what changed, run the jobs that depend on it, and publish new results.

    Parameters
    ----------
    config
        The path of the YAML file.
    root
        Overrides the file's root.
    simulate
        Also start the simulations that wait for a request, and redo the stale ones.
    """
    may_start: Start = "on request" if simulate else "by hand"
    walk = Walk(*open_project(config, root), _as_task, may_start).go()
    steps = [asdict(step) for step in walk.steps.values()]
    if walk.failures:
        causes = "".join(f"\n  {step.name}: {step.reason}" for step in walk.failures)
        error = UpdateFailed(f"the update failed. Mend this and run again:{causes}")
        error.steps = steps
        raise error
    return steps
