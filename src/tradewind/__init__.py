"""Tradewind keeps three climate results current in a bucket.

The functions below load on first use, so that importing the package costs nothing.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradewind.errors import TradewindError
from tradewind.version import __version__

# gcsfs reads this when it is imported, and would otherwise use an experimental client, with which
# the store's conditional writes are not tested.
os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")

_PUBLIC = {
    "open": "tradewind.store.opening:open_release",
    "convert": "tradewind.cli_support.conversion:convert",
    "enso_amplitude": "tradewind.enso.api.statistics:enso_amplitude",
    "enso_index": "tradewind.enso.api.statistics:enso_index",
    "enso_events": "tradewind.enso.api.statistics:enso_events",
    "feedback_estimate": "tradewind.feedback.api:feedback_estimate",
    "enso_project": "tradewind.enso.api.projection:enso_project",
    "teleconnection_composite": "tradewind.diagnostics.teleconnection.api:teleconnection_composite",
    "score": "tradewind.diagnostics.scorecard.api:score",
    "blocking": "tradewind.diagnostics.blocking.api:blocking",
    "blocking_events": "tradewind.diagnostics.blocking.api:blocking_events",
    "export_report": "tradewind.export:export_report",
    "figures": "tradewind.export:figures",
    "plot": "tradewind.plotting.results:plot",
}
__all__ = [
    "TradewindError",
    "__version__",
    "blocking",
    "blocking_events",
    "convert",
    "enso_amplitude",
    "enso_events",
    "enso_index",
    "enso_project",
    "export_report",
    "feedback_estimate",
    "figures",
    "open",
    "plot",
    "score",
    "teleconnection_composite",
]

# Type checkers read these imports. As they do not see `__getattr__`, they notice a wrong name.
if TYPE_CHECKING:
    from tradewind.cli_support.conversion import convert
    from tradewind.diagnostics.blocking.api import blocking, blocking_events
    from tradewind.diagnostics.scorecard.api import score
    from tradewind.diagnostics.teleconnection.api import teleconnection_composite
    from tradewind.enso.api.projection import enso_project
    from tradewind.enso.api.statistics import enso_amplitude, enso_events, enso_index
    from tradewind.export import export_report, figures
    from tradewind.feedback.api import feedback_estimate
    from tradewind.plotting.results import plot
    from tradewind.store.opening import open_release as open
else:

    def __getattr__(name: str) -> Any:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'tradewind' has no attribute '{name}'")
        module, _, attribute = _PUBLIC[name].partition(":")
        return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return [*__all__]
