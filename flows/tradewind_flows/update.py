"""The monthly update as a Prefect flow."""

from contextlib import nullcontext
from typing import Any

from prefect.context import FlowRunContext
from prefect.states import Completed

from tradewind.engine.job import Start
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind_flows.executors.containers import container_executor
from tradewind_flows.executors.prefect_runs import as_task, redacting_flow
from tradewind_flows.notifications import OVERDUE, leave_artifact, notify
from tradewind_flows.project import open_project
from tradewind_flows.scheduler.scheduler import Scheduler, by_hand


class UpdateFailed(TradewindError):
    """Some steps failed. `steps` holds all of them, as the flow would have returned them."""

    steps: list[dict[str, Any]]


@redacting_flow(
    "tradewind-update", on_completion=[notify], on_failure=[notify], on_crashed=[notify]
)
def update(
    config: str, root: str | None = None, simulate: bool = False, steps: str | None = None
) -> Any:
    """Ingest what changed, run the jobs that depend on it, and publish. Returns the steps.

    Parameters
    ----------
    config
        The path of the YAML file, or the reference to a deployed one.
    root
        Overrides the file's root.
    simulate
        Also start the simulations that wait for a request, and redo the stale ones. A scheduled
        run starts none.
    steps
        The deployment that gives each heavy step a container. Without it all run here.
    """
    if steps and root:
        raise TradewindError("containers use the deployed root. Run `tradewind deploy --root`.")
    settings, store = open_project(config, root)
    with container_executor(steps, config, settings, store) if steps else nullcontext() as children:
        walk = Scheduler(settings, store, as_task, _may_start(simulate), children).go()
    leave_artifact(settings, store, walk.steps.values(), walk.late)
    for note in walk.late:
        log.warning(note)
    if walk.failures:
        causes = [*(f"{step.name}: {step.reason}" for step in walk.failures), *walk.late]
        error = UpdateFailed("\n  ".join(["the update failed. Mend this and run again:", *causes]))
        error.steps = walk.outcome
        raise error
    if walk.late:
        return Completed(name=OVERDUE, message="\n".join(walk.late), data=walk.outcome)
    return walk.outcome


def _may_start(simulate: bool) -> Start:
    context = FlowRunContext.get()
    if context and context.flow_run and context.flow_run.auto_scheduled:
        return "always"
    return by_hand(simulate)
