"""The components of a model's radiation, and the comparison of an ensemble with its control."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

ALL_SKY = ("rsdt", "rsut", "rlut")
CLEAR_SKY = ("rsutcs", "rlutcs")
COMPONENTS = ("net", "shortwave-clear", "longwave-clear", "shortwave-cloud", "longwave-cloud")

_DRAWS = 1000


def components(fluxes: Mapping[str, xr.DataArray]) -> xr.DataArray:
    """Compute the net downward flux at the top of the atmosphere and, if possible, its four parts.

    Parameters
    ----------
    fluxes
        Fluxes in W m-2 by CMIP6 name: those of `ALL_SKY`, and optionally those of `CLEAR_SKY`.

    Returns
    -------
    xr.DataArray
        The fluxes along `component`, in the order of `COMPONENTS`. The four parts sum to `net`, and
        are present only with clear-sky fluxes. A cloud part is all sky minus clear sky.
    """
    incoming, reflected, emitted = (fluxes[name].astype(float) for name in ALL_SKY)
    parts = [incoming - reflected - emitted]
    if all(name in fluxes for name in CLEAR_SKY):
        clear_reflected, clear_emitted = (fluxes[name].astype(float) for name in CLEAR_SKY)
        parts += [incoming - clear_reflected, -clear_emitted]
        parts += [clear_reflected - reflected, clear_emitted - emitted]
    labels = xr.DataArray(list(COMPONENTS[: len(parts)]), dims="component")
    return xr.concat([part.drop_attrs(deep=False) for part in parts], labels, join="exact")


def compare(perturbed: xr.DataArray, control: xr.DataArray, seed: int) -> xr.Dataset:
    """Test whether the mean of a perturbed ensemble differs from that of its control.

    Parameters
    ----------
    perturbed, control
        Feedbacks (member, ...) in W m-2 K-1. Only the coordinates that both have are compared, and
        the numbers of members may differ.
    seed
        The random seed of the bootstrap and the permutations.

    Returns
    -------
    xr.Dataset
        `perturbation_effect`, the perturbed mean minus the control's; `perturbation_p_value`, from
        a two-sided permutation test; and `control_quantiles`, the median and 95% band of
        bootstrapped means of as many control members as the perturbed ensemble has.

    Notes
    -----
    The band is the one that Van Loon et al. use. It treats the control's own mean as exact, so it
    flags far more than 5% of unperturbed ensembles. The permutation test does not.
    """
    perturbed, control = xr.align(perturbed, control, exclude="member")
    mean = perturbed.mean("member")
    members, controls = (e.transpose("member", *mean.dims).values for e in (perturbed, control))
    random = np.random.default_rng(seed)
    means = controls[random.integers(len(controls), size=(_DRAWS, len(members)))].mean(axis=1)
    levels = [0.025, 0.5, 0.975]
    band = mean.expand_dims(quantile=levels).copy(data=np.quantile(means, levels, axis=0))

    # The difference of the two means is a weighted sum of the pooled members, so permuting the
    # weights is the same as permuting the members.
    contrast = np.repeat([1 / len(members), -1 / len(controls)], [len(members), len(controls)])
    pooled = np.concatenate([members, controls])
    effect = np.tensordot(contrast, pooled, 1)
    shuffled = np.tensordot(random.permuted(np.tile(contrast, (_DRAWS, 1)), axis=1), pooled, 1)
    # The observed split counts as one draw, so p is never 0. The tolerance keeps exact ties.
    p_value = (1 + (abs(shuffled) >= abs(effect) - 1e-12).sum(axis=0)) / (1 + _DRAWS)
    result = {
        "control_quantiles": band,
        "perturbation_effect": mean.copy(data=effect),
        "perturbation_p_value": mean.copy(data=p_value),
    }
    return xr.Dataset(result).where(np.isfinite(result["perturbation_effect"]))
