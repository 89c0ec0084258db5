"""SHAP values: each cell's share of the radiative response."""

from collections.abc import Callable, Sequence

import numpy as np
import shap
import torch
import xarray as xr

from tradewind.errors import TradewindError

_TOLERANCE = 1e-3
"""W m-2 by which a year's values may miss their sum."""


def shap_values(
    networks: Sequence[torch.nn.Module],
    maps: xr.DataArray,
    progress: Callable[[int, int], None] | None = None,
) -> xr.DataArray:
    """The mean over `networks` of DeepExplainer's values for `maps` (year, lat, lon).

    The background is one map of zeros, so a year's values sum to R less R of no anomaly.
    """
    inputs = torch.from_numpy(np.array(maps.values, np.float32))[:, None]
    background = torch.zeros_like(inputs[:1])
    total = np.zeros(maps.shape)
    for done, network in enumerate(networks, 1):
        with torch.no_grad():
            expected = torch.cat([network(b) for b in inputs.split(32)]) - network(background)
        explainer = shap.DeepExplainer(network, background)
        values = explainer.shap_values(inputs, check_additivity=False).reshape(maps.shape)
        # Stricter than shap's own check, which allows 0.01.
        if (error := np.abs(values.sum(axis=(1, 2)) - expected.numpy()[:, 0]).max()) > _TOLERANCE:
            raise TradewindError(
                f"the SHAP values miss the network's response by {error:.2g} W m-2. "
                "Install the versions of shap and torch in constraints.txt."
            )
        total += values
        if progress:
            progress(done, len(networks))
    return maps.copy(data=total / len(networks))
