"""How real each model's ENSO physics is, and whether its network's skill follows from that."""

import numpy as np
import xarray as xr
from scipy import stats


def nonlinearity_bias(
    modelled: xr.DataArray, observed: xr.DataArray, skill: xr.DataArray
) -> xr.Dataset:
    """Each model's distance from the products' mean, and its relation to `skill` (model)."""
    return _against_skill("nonlinearity", abs(modelled - observed.mean("product")), skill)


def bjerknes_bias(
    modelled: xr.DataArray, observed: xr.DataArray, skill: xr.DataArray
) -> xr.Dataset:
    """The root mean square error of each model's six terms, and its relation to `skill`."""
    bias = ((modelled - observed) ** 2).mean("term", skipna=False) ** 0.5
    return _against_skill("bjerknes", bias, skill)


def coupling_and_warming(change: xr.DataArray, warming: xr.DataArray) -> xr.Dataset:
    """Regress the coupling's `change` (model) on the `warming` (model, box) of the two boxes.

    The p-value is that of the F-test, for independent models. It takes four of them.
    """
    change = change.dropna("model")
    x, y = warming.sel(model=change.model).transpose("model", "box").values, change.values
    slopes, explained, p_value = np.full(2, np.nan), np.nan, np.nan
    if (freedom := y.size - 3) > 0:
        x, y = x - x.mean(axis=0), y - y.mean()
        slopes = np.linalg.lstsq(x, y)[0]
        explained = min(np.var(x @ slopes) / y.var(), 1)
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
    """With a two-sided p-value for independent models. It takes three of them."""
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
