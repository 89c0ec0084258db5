"""How realistic each model's ENSO physics is, and whether its network's skill depends on that."""

import numpy as np
import xarray as xr
from scipy import stats


def nonlinearity_bias(
    modelled: xr.DataArray, observed: xr.DataArray, skill: xr.DataArray
) -> xr.Dataset:
    """Measure each model's error in ENSO nonlinearity, and correlate it with skill.

    Parameters
    ----------
    modelled
        Each model's nonlinearity (model).
    observed
        Each product's nonlinearity (product).
    skill
        The correlation of each model's network with the observed amplitude (model).

    Returns
    -------
    `nonlinearity_bias` (model), the absolute difference from the products' mean, and its Pearson
    correlation with skill, with a two-sided p-value. These two need three models, and the p-value
    takes the models as independent.
    """
    return _against_skill("nonlinearity", abs(modelled - observed.mean("product")), skill)


def bjerknes_bias(
    modelled: xr.DataArray, observed: xr.DataArray, skill: xr.DataArray
) -> xr.Dataset:
    """Measure each model's error in the Bjerknes terms, and correlate it with skill.

    Parameters
    ----------
    modelled
        Each model's terms (model, term) in yr-1, missing for a model without ocean fields.
    observed
        The reanalysis's terms (term), in yr-1.
    skill
        The correlation of each model's network with the observed amplitude (model).

    Returns
    -------
    `bjerknes_bias` (model), the root-mean-square error of the six terms in yr-1, and its
    correlation with skill and p-value, as in `nonlinearity_bias`.
    """
    bias = ((modelled - observed) ** 2).mean("term", skipna=False) ** 0.5
    return _against_skill("bjerknes", bias, skill)


def coupling_and_warming(change: xr.DataArray, warming: xr.DataArray) -> xr.Dataset:
    """Regress the change in thermocline-wind coupling on the warming of the two boxes.

    Parameters
    ----------
    change
        Each model's change in coupling (model), in m Pa-1. Missing models are skipped.
    warming
        Each model's mixed-layer warming (model, box), in K.

    Returns
    -------
    The slopes (box) in m Pa-1 K-1, the multiple correlation, and the p-value of the F-test, which
    takes the models as independent. All are missing for fewer than four models.
    """
    change = change.dropna("model")
    x, y = warming.sel(model=change.model).transpose("model", "box").values, change.values
    slopes, explained, p_value = np.full(2, np.nan), np.nan, np.nan
    if (freedom := y.size - 3) > 0:
        x, y = x - x.mean(axis=0), y - y.mean()
        slopes = np.linalg.lstsq(x, y)[0]
        explained = min(np.var(x @ slopes) / y.var(), 1)
        # Without a relation, R^2 of two predictors follows this beta distribution.
        p_value = stats.beta.sf(explained, 1, freedom / 2)
    return xr.Dataset(
        {
            "coupling_warming_slope": ("box", slopes),
            "coupling_warming_correlation": np.sqrt(explained),
            "coupling_warming_p_value": p_value,
        },
        {"box": warming.box},
    )


def _against_skill(name: str, bias: xr.DataArray, skill: xr.DataArray) -> xr.Dataset:
    """Return the bias, and its correlation with skill over the models that have one."""
    known = bias.dropna("model")
    correlation, p_value = np.nan, np.nan
    if known.size > 2:
        correlation, p_value = stats.pearsonr(known.values, skill.sel(model=known.model).values)
    return xr.Dataset(
        {
            f"{name}_bias": bias,
            f"{name}_skill_correlation": correlation,
            f"{name}_skill_p_value": p_value,
        }
    )
