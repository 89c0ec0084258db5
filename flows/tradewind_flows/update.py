"""The monthly update as a Prefect flow."""

import math
import traceback
from contextlib import nullcontext
from typing import Any

from prefect.states import Completed, Crashed

from tradewind.engine.job import Start
from tradewind.errors import TradewindError, explain
from tradewind.progress import log
from tradewind.redaction import conceal
from tradewind_flows.deploy import heartbeats
from tradewind_flows.deploy.attendance import attend, deployed_run
from tradewind_flows.deploy.outages import patiently
from tradewind_flows.deploy.updates import wait_for_turn
from tradewind_flows.executors.back_ends import run_steps
from tradewind_flows.executors.containers import ContainerExecutor
from tradewind_flows.executors.prefect_runs import PrefectTasks, redacting_flow
from tradewind_flows.notifications import OVERDUE, create_summary_artifact, notify
from tradewind_flows.scheduler.scheduler import Scheduler, manual_start
from tradewind_flows.summaries import UpdateFailed


@redacting_flow(
    "tradewind-update", on_completion=[notify], on_failure=[notify], on_crashed=[notify]
)
def update(
    config: str,
    root: str | None = None,
    simulate: bool = False,
    steps: str | None = None,
    scheduled: bool = False,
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
    scheduled
        Start only what a scheduled run would. The watch sets it when it repeats such a run.
    """
    if steps and root:
        raise TradewindError("containers use the deployed root. Run `tradewind deploy --root`.")
    run = deployed_run()
    may_start: Start = (
        "always" if scheduled or (run and run.auto_scheduled) else manual_start(simulate)
    )
    try:
        with attend(config, root) as (settings, store):
            if run:
                wait_for_turn(run, store, settings.deploy)
                heartbeats.sweep(store)
            tasks = PrefectTasks()
            pool = ContainerExecutor(steps, config, settings, store, tasks) if steps else None
            with pool or nullcontext():
                scheduler = run_steps(config, settings, store, tasks, may_start, pool)
            summary = settings, store, scheduler.steps.values(), scheduler.late
            patiently(lambda: create_summary_artifact(*summary), math.inf if run else 0)
    except Exception as error:
        if not run:
            raise
        # No step has failed, as when the store is out of reach. The watch repeats a crashed run.
        log.error(conceal(traceback.format_exc()))
        return Crashed(message=explain(error))
    return _outcome(scheduler)


def _outcome(scheduler: Scheduler) -> Any:
    outcome = [step.model_dump() for step in scheduler.steps.values()]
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
