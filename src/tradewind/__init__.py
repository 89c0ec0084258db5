"""Tradewind keeps three climate results current in a bucket.

The functions below load on first use, so that importing the package costs nothing.
"""

import os
from importlib import import_module
from typing import Any

from tradewind.errors import TradewindError

__version__ = "0.1.0"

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
__all__ = ["TradewindError", "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'tradewind' has no attribute '{name}'")
    module, _, attribute = _PUBLIC[name].partition(":")
    return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return [*__all__, *_PUBLIC]
