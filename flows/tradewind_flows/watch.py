"""The daily check, which notices an update that never ran."""

from tradewind.errors import TradewindError
from tradewind_flows.executors.prefect_runs import redacting_flow
from tradewind_flows.notifications import notify
from tradewind_flows.project import open_project
from tradewind_flows.status import status


@redacting_flow("tradewind-watch", on_failure=[notify], on_crashed=[notify])
def watch(config: str) -> None:
    """Fail if a source or a result is overdue.

    Parameters
    ----------
    config
        The path of the YAML file, or the reference to a deployed one.
    """
    if overdue := status(*open_project(config, None)).overdue:
        lines = (f"{name}: {why}" for name, why in overdue.items())
        raise TradewindError("\n  ".join(["overdue:", *lines]))
