"""The monthly update as a Prefect flow."""

from contextlib import nullcontext
from typing import Any

from prefect.context import FlowRunContext
from prefect.states import Completed

from tradewind.engine.job import Start
from tradewind.errors import TradewindError
from tradewind.progress import log
from tradewind_flows.executors.containers import ContainerExecutor
from tradewind_flows.executors.prefect_runs import PrefectTasks, redacting_flow
from tradewind_flows.notifications import OVERDUE, create_summary_artifact, notify
from tradewind_flows.project import open_project
from tradewind_flows.scheduler.scheduler import Scheduler, manual_start
from tradewind_flows.summaries import UpdateFailed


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
    tasks = PrefectTasks()
    containers = ContainerExecutor(steps, config, settings, store, tasks) if steps else None
    with containers or nullcontext():
        scheduler = Scheduler(settings, store, tasks, _may_start(simulate), containers).run()
    outcome = [step.model_dump() for step in scheduler.steps.values()]
    create_summary_artifact(settings, store, scheduler.steps.values(), scheduler.late)
    for note in scheduler.late:
        log.warning(note)
    if scheduler.failures:
        causes = [*(f"{step.name}: {step.reason}" for step in scheduler.failures), *scheduler.late]
        error = UpdateFailed("\n  ".join(["the update failed. Fix this and run again:", *causes]))
        error.steps = outcome
        raise error
    if scheduler.late:
        return Completed(name=OVERDUE, message="\n".join(scheduler.late), data=outcome)
    return outcome


def _may_start(simulate: bool) -> Start:
    context = FlowRunContext.get()
    if context and context.flow_run and context.flow_run.auto_scheduled:
        return "always"
    return manual_start(simulate)
