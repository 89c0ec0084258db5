"""The flow runs of one deployed update: whose turn it is, which have died, and starting another."""

import time
from datetime import UTC, datetime, timedelta
from typing import get_args
from uuid import UUID

from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Crashed

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Start
from tradewind.progress import log
from tradewind.store.root import Root
from tradewind_flows.deploy.heartbeats import why_lost
from tradewind_flows.deploy.outages import ask
from tradewind_flows.scheduler.scheduler import manual_start

_TURN_POLL_SECONDS = 15
_REMEMBERED = timedelta(days=31)
"""An update that died longer ago is not started again: the next month's has taken its place."""


def _may_start(run: FlowRun) -> Start:
    if run.auto_scheduled or run.parameters.get("scheduled"):
        return "always"
    return manual_start(bool(run.parameters.get("simulate")))


def recent(deployment: UUID, root: Root, deploy: Deploy) -> list[FlowRun]:
    """Return the updates that were due by now, newest first, with the lost ones marked `Crashed`.

    Parameters
    ----------
    deployment
        The update's deployment.
    root, deploy
        The store and the `deploy` section.
    """
    own = filters.FlowRunFilter(deployment_id={"any_": [deployment]})
    newest_first = FlowRunSort.EXPECTED_START_TIME_DESC
    runs = ask(lambda client: client.read_flow_runs(flow_run_filter=own, sort=newest_first))
    now = datetime.now(UTC)

    def settled(run: FlowRun) -> FlowRun:
        assert run.state
        # One that is still scheduled is not lost: a worker takes it as soon as there is one.
        if run.state.is_final() or run.state.is_scheduled():
            return run
        if reason := why_lost(root, deploy, run):
            ask(lambda client: client.set_flow_run_state(run.id, Crashed(message=reason)))
            return ask(lambda client: client.read_flow_run(run.id))
        return run

    due = (settled(run) for run in runs if _began(run) <= now)
    return sorted(due, key=_began, reverse=True)


def _began(run: FlowRun) -> datetime:
    """When it was due, unless someone has brought it forward."""
    assert run.state and run.expected_start_time
    if run.state.is_scheduled() and not run.start_time:
        return run.expected_start_time
    return min(run.expected_start_time, run.start_time or run.state.timestamp)


def wait_for_turn(run: FlowRun, root: Root, deploy: Deploy) -> None:
    """Return once no update is running that started before this one.

    Racing updates are safe in the store, so this only saves work. Prefect's concurrency limit
    would do the same, but it kills a run that cannot renew its lease.

    Parameters
    ----------
    run
        The flow run of this process. Its start time is that of its first container.
    root, deploy
        The store and the `deploy` section.
    """
    assert run.deployment_id
    awaited = None
    while True:
        runs = recent(run.deployment_id, root, deploy)
        started = [r for r in runs if r.start_time and r.state and not r.state.is_final()]
        first = min(started, key=lambda r: (r.start_time, r.id), default=run)
        if first.id == run.id or run.id not in {r.id for r in started}:
            return
        if first.id != awaited:
            log.info("waiting for the update %s to end", first.name)
        awaited = first.id
        time.sleep(_TURN_POLL_SECONDS)


def to_repeat(runs: list[FlowRun]) -> FlowRun | None:
    """Return the crashed update whose work no later one has taken over, if there is one.

    A scheduled update starts no simulation, so it does not stand in for one that may.

    Parameters
    ----------
    runs
        What `recent` returned.
    """
    found, covered = None, -1
    for run in runs:
        assert run.state
        rank = get_args(Start).index(_may_start(run))
        if rank > covered:
            is_recent = datetime.now(UTC) - run.state.timestamp < _REMEMBERED
            found = run if run.state.is_crashed() and is_recent else found
            covered = rank
    return found


def start_again(deployment: UUID, dead: FlowRun | None) -> FlowRun:
    """Start an update that may do as much as one that died, and no more.

    Parameters
    ----------
    deployment
        The update's deployment.
    dead
        The update that died, if Prefect knows of it.
    """
    start = _may_start(dead) if dead else "always"
    parameters = {"scheduled": start == "always", "simulate": start == "on request"}
    # With one key, a repeated request or a second watch starts no second update.
    key = f"after-{dead.id if dead else f'{deployment}-{datetime.now(UTC):%F-%H}'}"
    return ask(
        lambda client: client.create_flow_run_from_deployment(
            deployment, parameters=parameters, idempotency_key=key
        )
    )
