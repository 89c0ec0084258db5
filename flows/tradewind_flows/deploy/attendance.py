"""What every flow run of a pool does around its work, so that an outage of the API is harmless."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext

from tradewind.config import Config
from tradewind.store.root import Root
from tradewind_flows.deploy.heartbeats import heartbeat
from tradewind_flows.deploy.outages import ask, patiently
from tradewind_flows.project import open_project


def deployed_run() -> FlowRun | None:
    """Return the flow run of this process, if it is one of a deployment."""
    context = FlowRunContext.get()
    run = context.flow_run if context else None
    return run if run and run.deployment_id else None


@contextmanager
def attend(
    config: str, root: str | None, seconds: float = math.inf
) -> Iterator[tuple[Config, Root]]:
    """Open a project. A deployed run also keeps a heartbeat, and ends only when the API is up.

    Prefect would otherwise fail to report the end, and the run would stay `Running` for ever.

    Parameters
    ----------
    config, root
        As for `open_project`.
    seconds
        How long to wait for the API, at the start and at the end.
    """
    if not (run := deployed_run()):
        yield open_project(config, root)
        return
    settings, store = patiently(lambda: open_project(config, root), seconds)
    with heartbeat(store, settings.deploy, run):
        try:
            yield settings, store
        except Exception:  # but a signal must not wait
            ask(lambda client: client.hello(), seconds)
            raise
        ask(lambda client: client.hello(), seconds)
