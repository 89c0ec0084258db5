"""The networks on one temperature record."""

from collections.abc import Callable
from functools import partial

import xarray as xr

from tradewind.feedback import monitor
from tradewind.feedback.attribution import shap_values
from tradewind.feedback.network import ResponseEnsemble


def estimate(
    ensemble: ResponseEnsemble,
    anomalies: xr.Dataset,
    device: str = "cpu",
    progress: Callable[[int, int], None] | None = None,
) -> tuple[xr.Dataset, xr.Dataset]:
    """`monitor.feedback` of anomaly maps, and their usable years with the `response`."""
    annual = monitor.usable(anomalies)
    annual["response"] = monitor.respond(partial(ensemble.predict, device=device), annual.maps)
    shares = shap_values(ensemble.networks, annual.maps, progress)
    return monitor.feedback(annual, annual.response, shares), annual
