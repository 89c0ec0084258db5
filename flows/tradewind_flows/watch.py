"""The regular check, which notices an update that died or never ran."""

from prefect.exceptions import ObjectNotFound

from tradewind.config import Config
from tradewind.errors import TradewindError
from tradewind.store.root import Root
from tradewind_flows.deploy import updates
from tradewind_flows.deploy.outages import ask
from tradewind_flows.executors.prefect_runs import redacting_flow
from tradewind_flows.notifications import notify
from tradewind_flows.project import open_project
from tradewind_flows.scheduler import journal
from tradewind_flows.status import status


@redacting_flow("tradewind-watch", on_failure=[notify], on_crashed=[notify])
def watch(config: str) -> None:
    """Start another update if the last has died. Fail if so, or if anything is overdue.

    Parameters
    ----------
    config
        The path of the YAML file, or the reference to a deployed one.
    """
    settings, root = open_project(config, None)
    unended = journal.running(root)
    failure = unended.failure() if unended else None
    death, is_in_hand = _repeat_dead_update(settings, root, failure)
    overdue = status(settings, root).overdue
    lines = [f"{name}: {why}" for name, why in overdue.items() if not is_in_hand or why != failure]
    problems = [death, "\n  ".join(["overdue:", *lines]) if lines else None]
    if any(problems):
        raise TradewindError("\n".join(filter(None, problems)))


def _repeat_dead_update(config: Config, root: Root, failure: str | None) -> tuple[str | None, bool]:
    """Return a sentence on the update that died, if one did, and whether one is now under way.

    `failure` is what the store says of an update that left no end. That is no death if its pod is
    only being replaced, or if someone has cancelled it.
    """
    name = f"tradewind-update/{config.deploy.name}"
    try:
        deployment = ask(lambda client: client.read_deployment_by_name(name))
    except ObjectNotFound:
        return None, False
    runs = updates.recent(deployment.id, root, config.deploy)
    states = [run.state for run in runs if run.state]
    is_under_way = not all(state.is_final() for state in states)
    if dead := updates.to_repeat(runs):
        assert dead.state
        death = f"the update {dead.name} crashed: {dead.state.message or 'no cause is known'}"
    elif failure and not is_under_way and not (states and states[0].is_cancelled()):
        death = failure.removesuffix("Run it again")
    else:
        return None, is_under_way
    again = updates.start_again(deployment.id, dead)
    return f"{death.rstrip('. ')}. The update {again.name} was started in its place.", True
