"""The components of a model's radiation, and a perturbed ensemble against its control."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

ALL_SKY = ("rsdt", "rsut", "rlut")
CLEAR_SKY = ("rsutcs", "rlutcs")
COMPONENTS = ("net", "shortwave-clear", "longwave-clear", "shortwave-cloud", "longwave-cloud")

_DRAWS = 1000


def components(fluxes: Mapping[str, xr.DataArray]) -> xr.DataArray:
    """The `net` downward flux along `component` and, given clear-sky fluxes, its four parts."""
    incoming, reflected, emitted = (fluxes[name].astype(float) for name in ALL_SKY)
    parts = [incoming - reflected - emitted]
    if all(name in fluxes for name in CLEAR_SKY):
        clear_reflected, clear_emitted = (fluxes[name].astype(float) for name in CLEAR_SKY)
        parts += [incoming - clear_reflected, -clear_emitted]
        parts += [clear_reflected - reflected, clear_emitted - emitted]
    labels = xr.DataArray(list(COMPONENTS[: len(parts)]), dims="component")
    return xr.concat([part.drop_attrs(deep=False) for part in parts], labels, join="exact")


def compare(perturbed: xr.DataArray, control: xr.DataArray, seed: int) -> xr.Dataset:
    """Set the mean of a perturbed ensemble against means of as many members of its control.

    `control_quantiles` are the paper's 95% band and median. That band takes the control's own mean
    as exact, so it flags far more than 5% of unperturbed ensembles. `perturbation_p_value` is from
    a two-sided permutation test, which does not.
    """
    perturbed, control = xr.align(perturbed, control, exclude="member")
    mean = perturbed.mean("member")
    ours, theirs = (e.transpose("member", *mean.dims).values for e in (perturbed, control))
    random = np.random.default_rng(seed)
    means = theirs[random.integers(len(theirs), size=(_DRAWS, len(ours)))].mean(axis=1)
    levels = [0.025, 0.5, 0.975]
    band = mean.expand_dims(quantile=levels).copy(data=np.quantile(means, levels, axis=0))

    contrast = np.r_[np.full(len(ours), 1 / len(ours)), np.full(len(theirs), -1 / len(theirs))]
    pooled = np.concatenate([ours, theirs])
    effect = np.tensordot(contrast, pooled, 1)
    shuffled = np.tensordot(random.permuted(np.tile(contrast, (_DRAWS, 1)), axis=1), pooled, 1)
    chance = (1 + (abs(shuffled) >= abs(effect) - 1e-12).sum(axis=0)) / (1 + _DRAWS)
    result = {
        "control_quantiles": band,
        "perturbation_effect": mean.copy(data=effect),
        "perturbation_p_value": mean.copy(data=chance),
    }
    return xr.Dataset(result).where(np.isfinite(result["perturbation_effect"]))
